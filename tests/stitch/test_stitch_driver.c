/* What the stitcher asks of the CUDA driver: all at the start, nothing left behind, and frames that
 * overlap. */
#include "device/device.h"
#include "stitch/fixture.h"
#include "support/driver.h"

static const char masked_pair[] = "p f2 w256 h128 v360\n"
                                  "i w128 h128 f2 v200 y0 p0 r0 S0,128,0,128\n"
                                  "i w128 h128 f2 v200 y180 p0 r0 S0,128,0,128\n"
                                  "k i0 t0 p\"0 0 30 60 0 120\"\n";

typedef struct graph {
    fwr_pipeline *pipeline;
    fwr_port *lenses[2], *output;
} graph;

/* The defaults, with a cubic, and with a moving view; and a mesh that is built once. */
static const fwr_stitch_params kinds[] = {
    {.struct_size = sizeof(fwr_stitch_params)},
    {.struct_size = sizeof(fwr_stitch_params), .interpolation = FWR_INTERPOLATION_CUBIC},
    {.struct_size = sizeof(fwr_stitch_params), .moving = true},
    {.struct_size = sizeof(fwr_stitch_params), FEATHERED}};

static graph build_graph(const picture *image, fwr_stitch_params params) {
    fwr_rig *rig = rig_from(masked_pair);
    graph g = {.pipeline = fwr_pipeline_create(test_device(), NULL)};

    params.rig = rig;
    for (int i = 0; i < 2; i++)
        g.lenses[i] = add_input_like(g.pipeline, &image->format);
    g.output = fwr_add_output(g.pipeline, fwr_add_stitch(g.pipeline, g.lenses, 2, &params), NULL);
    fwr_rig_destroy(rig);
    return g;
}

static void frames_need_nothing_made_or_loaded(void **state) {
    picture image = picture_create(128, 128, FWR_I420, NULL);
    const graph g = build_graph(&image, *(const fwr_stitch_params *)*state);

    start_pipeline(g.pipeline);
    test_driver_seal();
    for (int frame = 0; frame < 30; frame++) {
        for (int i = 0; i < 2; i++)
            assert_ok(fwr_push(g.lenses[i], &(fwr_image){.data = {image.data}}, FWR_SECONDS(100)));

        picture stitched = pull_picture(g.output);
        picture_destroy(&stitched);
    }
    test_driver_unseal();
    fwr_pipeline_destroy(g.pipeline);
    picture_destroy(&image);
}

static void failed_start_leaves_nothing_on_the_gpu(void **state) {
    const fake_controls *fake = test_fake();

    if (!fake) {
        test_skip("only the fake driver can be made to fail");
        return;
    }

    picture image = picture_create(128, 128, FWR_NV12, NULL);
    const int before = fake->live_objects();
    int failures = 0;
    for (bool failed = true; failed; failures += failed) {
        const graph g = build_graph(&image, *(const fwr_stitch_params *)*state);

        fake->fail_creation(failures + 1);
        const fwr_status status = fwr_pipeline_start(g.pipeline);
        failed = fake->fail_creation(0);
        assert_int_equal(status != FWR_OK, failed);
        fwr_pipeline_destroy(g.pipeline);
        assert_int_equal(fake->live_objects(), before);
    }
    assert_true(failures > 20);
    picture_destroy(&image);
}

enum {
    OVERLAPPING_FRAMES = 24
};

static int keep_view(void *user, const fwr_image *frame, int64_t index, fwr_view *view) {
    (void)user, (void)frame, (void)index, (void)view;
    return 0;
}

/* By another pipeline, so that the stitcher's stays on the device. */
static void download(fwr_port *from, const fwr_input_params *like, picture *results) {
    fwr_pipeline *p = fwr_pipeline_create(test_device(), NULL);
    fwr_port *input = fwr_add_input(p, like), *output = fwr_add_output(p, input, NULL);

    start_pipeline(p);
    for (int i = 0; i < OVERLAPPING_FRAMES; i++) {
        fwr_frame *frame;

        assert_ok(fwr_pull(from, FWR_SECONDS(100), &frame));

        fwr_image image = *fwr_frame_image(frame);
        image.pts = image.duration = 0;
        assert_ok(fwr_push(input, &image, FWR_SECONDS(100)));
        results[i] = pull_picture(output);
        fwr_release(frame);
    }
    fwr_pipeline_destroy(p);
}

/* Each frame has its own noise and the lenses their own exposure, so all of the state moves. */
static void stitch_on_device_memory(fwr_stitch_params params, picture *results) {
    fwr_device *device = test_device();
    fwr_pipeline *p = fwr_pipeline_create(device, fwr_pipeline_params(.depth = OVERLAPPING_FRAMES));
    const fwr_input_params *like = fwr_input_params(.width = 512, .height = 256, .format = FWR_NV12,
                                                    .memory = FWR_MEMORY_DEVICE);
    fwr_port *input = fwr_add_input(p, like);
    fwr_port *output =
        fwr_add_output(p, fwr_add_stitch(p, (fwr_port *[]){input, input}, 2, &params),
                       fwr_output_params(.memory = FWR_MEMORY_DEVICE));
    picture image = picture_create(512, 256, FWR_NV12, NULL);
    void *frames[OVERLAPPING_FRAMES];

    start_pipeline(p);
    for (int i = 0; i < OVERLAPPING_FRAMES; i++) {
        picture_fill_noise(&image, (uint64_t)i / 3 + 1);
        for (size_t at = 0; at < image.size; at++)
            image.data[at] = (uint8_t)(image.data[at] / 8 + (at >= 512 * 256  ? 112
                                                             : at % 512 < 256 ? 100
                                                                              : 60 + 3 * i));
        assert_ok(fwr_device_upload(device, image.data, image.size, &frames[i]));
    }
    for (int i = 0; i < OVERLAPPING_FRAMES; i++)
        assert_ok(fwr_push(input, &(fwr_image){.data = {frames[i]}}, FWR_SECONDS(100)));
    download(output, like, results);
    fwr_pipeline_destroy(p);
    for (int i = 0; i < OVERLAPPING_FRAMES; i++)
        device->ops->free(device, FWR_MEMORY_DEVICE, frames[i]);
    picture_destroy(&image);
}

/* A stitcher that is steered runs one frame after the other, on one copy of its state. */
static void overlapping_frames_are_stitched_as_successive_ones_are(void **state) {
    picture overlapping[OVERLAPPING_FRAMES], successive[OVERLAPPING_FRAMES];
    fwr_rig *rig;
    (void)state;

    assert_ok(fwr_rig_dual_fisheye(fwr_dual_fisheye_params(.fov = 200, .width = 512, .height = 256),
                                   &rig));
    stitch_on_device_memory(*fwr_stitch_params(.rig = rig, .width = 512, .moving = true),
                            overlapping);
    stitch_on_device_memory(*fwr_stitch_params(.rig = rig, .width = 512, .steer = keep_view),
                            successive);
    for (int i = 1; !test_fake() && i < OVERLAPPING_FRAMES; i++) {
        assert_int_equal(picture_distance(&overlapping[i], &successive[i]), 0);
        assert_true(picture_distance(&overlapping[i], &overlapping[i - 1]) > 0);
    }
    pictures_destroy(overlapping, OVERLAPPING_FRAMES);
    pictures_destroy(successive, OVERLAPPING_FRAMES);
    fwr_rig_destroy(rig);
    if (test_fake())
        test_skip("the fake driver has checked the calls, but runs no kernel");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(frames_need_nothing_made_or_loaded, (void *)&kinds[0]),
        cmocka_unit_test_prestate(frames_need_nothing_made_or_loaded, (void *)&kinds[1]),
        cmocka_unit_test_prestate(frames_need_nothing_made_or_loaded, (void *)&kinds[2]),
        cmocka_unit_test_prestate(frames_need_nothing_made_or_loaded, (void *)&kinds[3]),
        cmocka_unit_test_prestate(failed_start_leaves_nothing_on_the_gpu, (void *)&kinds[0]),
        cmocka_unit_test_prestate(failed_start_leaves_nothing_on_the_gpu, (void *)&kinds[1]),
        cmocka_unit_test_prestate(failed_start_leaves_nothing_on_the_gpu, (void *)&kinds[2]),
        cmocka_unit_test_prestate(failed_start_leaves_nothing_on_the_gpu, (void *)&kinds[3]),
        cmocka_unit_test(overlapping_frames_are_stitched_as_successive_ones_are),
    };

    test_driver_watch();
    test_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
