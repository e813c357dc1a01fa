/* What the stitcher makes of its params and of a rig's panorama line, before any frame. */
#include "api/graph.h"
#include "base/arith.h"
#include "stitch/fixture.h"

#include <math.h>
#include <string.h>

/* It resolves 1000 pixels around the equator. */
static const char lens_line[] = "i w500 h500 f2 v180 y0 p0 r0\n";

typedef struct outcome {
    fwr_video video;
    int kernels;
    const char *log; /* the log, or the error */
} outcome;

static void collect(void *user, fwr_log_level level, const char *line) {
    outcome *result = user;

    if (level <= FWR_LOG_NOTICE)
        result->log = test_text("%s%s\n", result->log, line);
}

static outcome add(const char *panorama, const fwr_format *source, int count,
                   fwr_stitch_params params) {
    outcome result = {.log = ""};
    fwr_pipeline *pipeline =
        fwr_pipeline_create(test_device(), fwr_pipeline_params(.log = {collect, &result}));
    fwr_rig *rig = panorama ? rig_from(test_text("%s\n%s", panorama, lens_line)) : NULL;
    fwr_port *input = add_input_like(pipeline, source);

    params.struct_size = sizeof params;
    params.rig = rig;

    const fwr_port *port = fwr_add_stitch(pipeline, (fwr_port *[]){input, input}, count, &params);
    if (port)
        result.video = *fwr_port_video(port);
    else
        result.log = test_text("error: %s", fwr_pipeline_error(pipeline));
    for (int i = 0; fwr_graph_stage(pipeline, i); i++)
        result.kernels += fwr_graph_stage(pipeline, i)->kind == FWR_STAGE_KERNEL;
    fwr_pipeline_destroy(pipeline);
    fwr_rig_destroy(rig);
    return result;
}

static const fwr_format square = {.width = 500, .height = 500, .pixel = FWR_NV12};

static void size_and_sphere_follow_the_rig_and_the_params(void **state) {
    static const struct {
        const char *panorama;
        int asked[2], size[2];
        fwr_sphere sphere;
        const char *log;
    } cases[] = {
        {"p f2 w1000 h500 v360", {0, 0}, {1000, 500}, {1000, 500, 0, 0}, ""},
        {"p f2 w999 h500 v360", {0, 0}, {1000, 500}, {1000, 500, 0, 0}, ""},
        {"p f2 w1000 h700 v360", {0, 0}, {1000, 500}, {1000, 500, 0, 0}, ""},
        {"p f2 w1000 h500 v360", {400, 0}, {400, 200}, {400, 200, 0, 0}, ""},
        {"p f2 w1000 h500 v360", {0, 300}, {600, 300}, {600, 300, 0, 0}, ""},
        {"p f2 w1000 h500 v360", {640, 480}, {640, 480}, {640, 480, 0, 0}, ""},
        {"p f2 w600 h300 v360", {0, 0}, {600, 300}, {600, 300, 0, 0}, "set the size to 1000x500"},
        {"p f2 w600 h300 v360", {600, 300}, {600, 300}, {600, 300, 0, 0}, ""},
        {"p f2 w1000 h300 v360", {0, 0}, {1000, 300}, {1000, 500, 0, 100}, "360° by 108°"},
        {"p f2 w500 h250 v180", {0, 0}, {500, 250}, {1000, 500, 250, 125}, "180° by 90°"},
        {"p f2 w1000 h500 v360 S100,900,0,440", {0, 0}, {800, 440}, {1000, 500, 100, 0}, "line 1"},
        {"p f2 w1000 h500 v360 S100,900,0,440", {400, 0}, {400, 220}, {500, 250, 50, 0}, "288°"},
        {"p f2 w1000 h500 v360 S0,1000,0,440", {800, 400}, {800, 400}, {800, 400, 0, 0}, ""},
        {"p f0 w1200 h900 v90", {0, 0}, {1200, 600}, {1200, 600, 0, 0}, "is rectilinear"},
    };
    (void)state;

    for (int i = 0; i < FWR_COUNT(cases); i++) {
        const outcome got =
            add(cases[i].panorama, &square, 1,
                (fwr_stitch_params){.width = cases[i].asked[0], .height = cases[i].asked[1]});
        const fwr_sphere *sphere = &got.video.sphere;

        if (got.video.format.width != cases[i].size[0] ||
            got.video.format.height != cases[i].size[1] ||
            memcmp(sphere, &cases[i].sphere, sizeof *sphere) != 0 || !*got.log != !*cases[i].log)
            fail_msg("case %d: %dx%d at %d, %d of %dx%d; %s", i, got.video.format.width,
                     got.video.format.height, sphere->left, sphere->top, sphere->full_width,
                     sphere->full_height, got.log);
        assert_contains(got.log, cases[i].log);
    }
}

static void fast_formats_need_no_conversion(void **state) {
    (void)state;
    for (int i = 0; i < 4; i++) {
        const fwr_format source = {
            500, 500, i & 1 ? FWR_NV12 : FWR_I420, {.range = FWR_RANGE_FULL}};
        const outcome got = add("p f2 w1000 h500 v360", &source, 1,
                                (fwr_stitch_params){.format = i & 2 ? FWR_NV12 : FWR_I420});

        assert_int_equal(got.kernels, 1);
        assert_int_equal(got.video.format.color.range, FWR_RANGE_FULL);
    }
}

static void ten_bit_input_gets_a_notice(void **state) {
    const fwr_format source = {.width = 500, .height = 500, .pixel = FWR_P010};
    (void)state;

    assert_contains(add("p f2 w1000 h500 v360", &source, 1, (fwr_stitch_params){0}).log,
                    "stitching it at 8");
}

static void misuse_is_refused_with_its_cause(void **state) {
    static const char sphere[] = "p f2 w1000 h500 v360";
    static const struct {
        const char *panorama;
        int count;
        fwr_stitch_params params;
        const char *log;
    } cases[] = {
        {NULL, 1, {0}, "has no rig"},
        {sphere, 2, {0}, "is 1 and not 2"},
        {sphere, 0, {0}, "is 1 and not 0"},
        {sphere, 1, {.width = -2}, "out of range"},
        {sphere, 1, {.height = FWR_MAX_SIDE}, "65536x32768 is out of range"},
        {sphere, 1, {.width = INT32_MAX, .height = INT32_MAX}, "out of range"},
        {sphere, 1, {.format = 99}, "99 is no pixel format"},
        {sphere, 1, {.blend = 7}, "7 is no blend"},
        {sphere, 1, {.exposure = 3}, "3 is no exposure"},
        {sphere, 1, {.pitch = NAN}, "finite"},
        {"p f2 w1000 h900 v360 S0,1000,0,100", 1, {0}, "leaves nothing"},
    };
    const fwr_format wide = {.width = 640, .height = 480, .pixel = FWR_NV12};
    (void)state;

    for (int i = 0; i < FWR_COUNT(cases); i++) {
        const char *log = add(cases[i].panorama, &square, cases[i].count, cases[i].params).log;

        assert_contains(log, "error: ");
        assert_contains(log, cases[i].log);
    }
    assert_contains(add(sphere, &wide, 1, (fwr_stitch_params){0}).log, "is 640x480, but image 1");
    assert_null(fwr_add_stitch(NULL, NULL, 1, NULL));
}

static void file_of_another_shape_is_named(void **state) {
    const char *path = test_scratch("front lens.pgm");
    fwr_pipeline *pipeline = fwr_pipeline_create(test_device(), NULL);
    fwr_rig *rig = rig_from(test_text("p f2 w1000 h500 v360\n%s", lens_line));
    (void)state;

    test_must_run("{ echo P5 64 48 255; head -c 3072 /dev/zero; } >'%s'", path);
    fwr_port *lens = fwr_add_decoder(pipeline, fwr_decoder_params(.url = path));
    assert_null(fwr_add_stitch(pipeline, &lens, 1, fwr_stitch_params(.rig = rig)));
    assert_contains(fwr_pipeline_error(pipeline), "front lens.pgm is 64x48, but image 1");
    fwr_pipeline_destroy(pipeline);
    fwr_rig_destroy(rig);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(size_and_sphere_follow_the_rig_and_the_params),
        cmocka_unit_test(fast_formats_need_no_conversion),
        cmocka_unit_test(ten_bit_input_gets_a_notice),
        cmocka_unit_test(misuse_is_refused_with_its_cause),
        cmocka_unit_test(file_of_another_shape_is_named),
    };

    test_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
