/* What the stitcher asks of the CUDA driver: all at the start, and nothing left behind. */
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
    };

    test_driver_watch();
    test_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
