/* Stitches a known panorama into each projection, and into views that move. */
#include "api/graph.h"
#include "base/arith.h"
#include "stitch/globe.h"

#include <math.h>

static fwr_rig *rig;
static picture images[2];

static int photograph(void **state) {
    (void)state;
    rig = rig_from("p f2 w768 h384 v360\n"
                   "i w400 h400 f2 v200 y0 p0 r0 S0,400,0,400\n"
                   "i w400 h400 f2 v200 y178 p3 r-5 S0,400,0,400\n");
    for (int i = 0; i < 2; i++) {
        images[i] = picture_create(400, 400, FWR_NV12, NULL);
        globe_photograph(&images[i], true, 200, i ? (pose){178, 3, -5} : (pose){0, 0, 0});
    }
    return 0;
}

static int clear_up(void **state) {
    (void)state;
    pictures_destroy(images, 2);
    fwr_rig_destroy(rig);
    return 0;
}

/* For the geometry alone, with nothing that evens out the lenses. */
#define plain_params(...) fwr_stitch_params(.rig = rig, FEATHERED, __VA_ARGS__)

/* Every sample counts, so a line along a face or a tile fails this too. Destroys the picture. */
static void assert_shows(picture stitched, fwr_projection projection, fwr_view view) {
    const pose camera = {view.yaw, view.pitch, view.roll};
    const fwr_format *format = &stitched.format;
    picture globe = globe_view(&stitched, projection, view.fov, camera);
    const int worst = picture_distance(&stitched, &globe);
    const double psnr = test_psnr(stitched.data, globe.data, globe.size);
    if (worst > 3 || psnr < 49)
        fail_msg("projection %d, %dx%d, yaw %g, fov %g: off by %d, %.1f dB", (int)projection,
                 format->width, format->height, view.yaw, view.fov, worst, psnr);
    picture_destroy(&stitched);
    picture_destroy(&globe);
}

static void each_projection_shows_the_panorama(void **state) {
    static const struct {
        fwr_projection projection;
        int width, height;
        fwr_view view;
    } cases[] = {
        /* Faces that are whole tiles, and faces that end inside tiles. */
        {FWR_PROJECTION_CUBEMAP, 384, 256, {0, 0, 0, 0}},
        {FWR_PROJECTION_CUBEMAP, 510, 340, {40, -20, 10, 0}},
        {FWR_PROJECTION_RECTILINEAR, 320, 180, {80, 15, -10, 90}},
        {FWR_PROJECTION_RECTILINEAR, 131, 257, {-90, 85, 0, 5}},
        {FWR_PROJECTION_RECTILINEAR, 640, 200, {180, 0, 0, 150}},
        {FWR_PROJECTION_STEREOGRAPHIC, 400, 400, {30, -90, 0, 250}},
        {FWR_PROJECTION_STEREOGRAPHIC, 300, 200, {-100, 10, 45, 120}},
    };
    (void)state;

    for (int i = 0; i < 2 * FWR_COUNT(cases); i++) {
        const fwr_view view = cases[i / 2].view;

        assert_shows(
            stitch_on(test_device(), images, 2,
                      plain_params(.projection = cases[i / 2].projection,
                                   .width = cases[i / 2].width, .height = cases[i / 2].height,
                                   .yaw = view.yaw, .pitch = view.pitch, .roll = view.roll,
                                   .fov = view.fov, .format = i % 4 < 2 ? FWR_NV12 : FWR_I420,
                                   .interpolation =
                                       i % 2 ? FWR_INTERPOLATION_CUBIC : FWR_INTERPOLATION_LINEAR)),
            cases[i / 2].projection, view);
    }
}

typedef struct graph {
    fwr_pipeline *pipeline;
    fwr_port *lenses[2], *stitcher, *output;
} graph;

static graph build_graph(const fwr_stitch_params *params) {
    graph g = {.pipeline = fwr_pipeline_create(test_device(), NULL)};

    for (int i = 0; i < 2; i++)
        g.lenses[i] = add_input_like(g.pipeline, &images[i].format);
    g.stitcher = fwr_add_stitch(g.pipeline, g.lenses, 2, params);
    g.output = fwr_add_output(g.pipeline, g.stitcher, NULL);
    return g;
}

static void push_pair(const graph *g, const fwr_view *view) {
    for (int i = 0; i < 2; i++) {
        fwr_frame *frame;

        assert_ok(fwr_borrow(g->lenses[i], FWR_SECONDS(100), &frame));
        assert_ok(fwr_frame_fill(frame, &(fwr_image){.data = {images[i].data}}));
        if (view && i == 0)
            assert_ok(fwr_frame_set_view(frame, g->stitcher, view));
        assert_ok(fwr_submit(frame));
    }
}

static void sizes_and_metadata_follow_the_projection(void **state) {
    static const struct {
        fwr_projection projection;
        double fov;
        int given[2], size[2];
        fwr_sphere sphere;
    } cases[] = {
        {FWR_PROJECTION_CUBEMAP, 0, {0, 0}, {576, 384}, {0}},
        {FWR_PROJECTION_CUBEMAP, 0, {0, 200}, {300, 200}, {0}},
        {FWR_PROJECTION_CUBEMAP, 0, {32766, 0}, {32766, 21844}, {0}},
        {FWR_PROJECTION_RECTILINEAR, 0, {0, 0}, {256, 144}, {0}},
        {FWR_PROJECTION_RECTILINEAR, 170, {0, 0}, {384, 216}, {0}},
        {FWR_PROJECTION_RECTILINEAR, 10, {0, 360}, {640, 360}, {0}},
        {FWR_PROJECTION_STEREOGRAPHIC, 0, {0, 0}, {384, 384}, {0}},
        {FWR_PROJECTION_EQUIRECT, 180, {0, 0}, {384, 384}, {768, 384, 192, 0}},
        {FWR_PROJECTION_EQUIRECT, 120, {400, 200}, {400, 200}, {1200, 600, 400, 200}},
    };
    (void)state;

    for (int i = 0; i < FWR_COUNT(cases); i++) {
        const graph g =
            build_graph(plain_params(.projection = cases[i].projection, .fov = cases[i].fov,
                                     .width = cases[i].given[0], .height = cases[i].given[1]));
        const fwr_video *video = fwr_port_video(g.stitcher);

        assert_int_equal(video->format.width, cases[i].size[0]);
        assert_int_equal(video->format.height, cases[i].size[1]);
        assert_memory_equal(&video->sphere, &cases[i].sphere, sizeof video->sphere);
        assert_int_equal(video->cubemap, cases[i].projection == FWR_PROJECTION_CUBEMAP);
        fwr_pipeline_destroy(g.pipeline);
    }
}

static void assert_refused(const fwr_stitch_params *params, const char *words) {
    const graph g = build_graph(params);

    assert_null(g.stitcher);
    assert_contains(fwr_pipeline_error(g.pipeline), words);
    fwr_pipeline_destroy(g.pipeline);
}

static void impossible_pictures_are_refused(void **state) {
    (void)state;
    assert_refused(plain_params(.projection = FWR_PROJECTION_RECTILINEAR, .fov = 180), "1 to 179");
    assert_refused(plain_params(.projection = FWR_PROJECTION_STEREOGRAPHIC, .fov = NAN),
                   "1 to 359");
    assert_refused(plain_params(.fov = -90), "1 to 360");
    assert_refused(plain_params(.projection = FWR_PROJECTION_CUBEMAP, .fov = 90), "whole sphere");
    assert_refused(plain_params(.projection = FWR_PROJECTION_CUBEMAP, .width = 1000, .height = 500),
                   "1002x668");
    assert_refused(plain_params(.projection = FWR_PROJECTION_CUBEMAP, .height = 30000),
                   "45000x30000 is out of range");
    assert_refused(plain_params(.projection = FWR_PROJECTION_STEREOGRAPHIC + 1), "no projection");
    assert_refused(plain_params(.interpolation = FWR_INTERPOLATION_CUBIC + 1), "no interpolation");
}

static fwr_view view_of(int64_t index, bool flat) {
    const double n = (double)index;

    return (fwr_view){47 * n, 90 - 45 * n, 11 * n, flat ? 110 - 20 * n : 0};
}

/* Two frames are under way at a time. The last has no view of its own. */
static void each_frame_may_have_its_own_view(void **state) {
    enum {
        FRAMES = 5
    };
    (void)state;

    for (fwr_projection kind = 0; kind <= FWR_PROJECTION_STEREOGRAPHIC; kind++) {
        const bool flat = kind >= FWR_PROJECTION_RECTILINEAR;
        const fwr_view usual = {5, 0, 0, flat ? 80 : 0};
        const graph g =
            build_graph(plain_params(.projection = kind, .width = flat ? 256 : 384,
                                     .yaw = usual.yaw, .fov = usual.fov, .moving = true));

        start_pipeline(g.pipeline);
        for (int i = 0; i <= FRAMES; i++) {
            const fwr_view next = view_of(i, flat);

            if (i < FRAMES)
                push_pair(&g, i < FRAMES - 1 ? &next : NULL);
            if (i > 0)
                assert_shows(pull_picture(g.output), kind,
                             i < FRAMES ? view_of(i - 1, flat) : usual);
        }
        assert_ok(fwr_pipeline_finish(g.pipeline, FWR_SECONDS(100)));
        fwr_pipeline_destroy(g.pipeline);
    }
}

static void bands_and_exposure_work_with_a_view_that_moves(void **state) {
    const graph g = build_graph(
        fwr_stitch_params(.rig = rig, .projection = FWR_PROJECTION_RECTILINEAR, .moving = true,
                          .blend = FWR_BLEND_MULTIBAND, .exposure = FWR_EXPOSURE_AUTO));
    (void)state;

    start_pipeline(g.pipeline);
    for (int i = 0; i < 3; i++) {
        const fwr_view view = view_of(i, true);

        push_pair(&g, &view);
        assert_shows(pull_picture(g.output), FWR_PROJECTION_RECTILINEAR, view);
    }
    fwr_pipeline_destroy(g.pipeline);
}

static int steer(void *user, const fwr_image *frame, int64_t index, fwr_view *view) {
    (void)frame;
    *view = view_of(index, true);
    return index == *(const int *)user;
}

static void a_function_may_steer_the_view_or_fail_the_pipeline(void **state) {
    int failing = 3;
    const graph g = build_graph(
        fwr_stitch_params(.rig = rig, .projection = FWR_PROJECTION_RECTILINEAR,
                          .blend = FWR_BLEND_MULTIBAND, .steer = steer, .user = &failing));
    (void)state;

    start_pipeline(g.pipeline);
    for (int i = 0; i < failing; i++) {
        push_pair(&g, NULL);
        assert_shows(pull_picture(g.output), FWR_PROJECTION_RECTILINEAR, view_of(i, true));
    }
    push_pair(&g, NULL);
    assert_int_equal(fwr_pipeline_finish(g.pipeline, FWR_SECONDS(100)), FWR_ERR_CALLBACK);
    assert_contains(fwr_pipeline_error(g.pipeline), "steer function returned 1 for frame 3");
    fwr_pipeline_destroy(g.pipeline);
}

static void a_view_is_checked_when_it_is_set(void **state) {
    (void)state;

    for (int moving = 0; moving < 2; moving++) {
        /* The port that the caller has is then a conversion's. */
        const graph g =
            build_graph(fwr_stitch_params(.rig = rig, .format = FWR_RGB24, .moving = moving));
        fwr_frame *frame;

        start_pipeline(g.pipeline);
        assert_ok(fwr_borrow(g.lenses[0], FWR_SECONDS(100), &frame));
        assert_int_equal(fwr_frame_set_view(frame, g.stitcher, &(fwr_view){.yaw = 1}),
                         moving ? FWR_OK : FWR_ERR_USAGE);
        assert_int_equal(fwr_frame_set_view(frame, g.stitcher, &(fwr_view){.yaw = NAN}),
                         FWR_ERR_USAGE);
        assert_int_equal(fwr_frame_set_view(frame, g.stitcher, &(fwr_view){.fov = 90}),
                         FWR_ERR_USAGE);
        assert_int_equal(fwr_frame_set_view(frame, g.lenses[0], &(fwr_view){0}), FWR_ERR_USAGE);
        assert_int_equal(fwr_frame_set_view(frame, g.stitcher, NULL), FWR_ERR_USAGE);
        fwr_release(frame);
        fwr_pipeline_destroy(g.pipeline);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_projection_shows_the_panorama),
        cmocka_unit_test(sizes_and_metadata_follow_the_projection),
        cmocka_unit_test(impossible_pictures_are_refused),
        cmocka_unit_test(each_frame_may_have_its_own_view),
        cmocka_unit_test(bands_and_exposure_work_with_a_view_that_moves),
        cmocka_unit_test(a_function_may_steer_the_view_or_fail_the_pipeline),
        cmocka_unit_test(a_view_is_checked_when_it_is_set),
    };

    test_device();
    return cmocka_run_group_tests(tests, photograph, clear_up);
}
