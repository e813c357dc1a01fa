/* What stabilisation by the pictures asks of the CUDA driver: all at the start, and nothing left
 * behind. */
#include "motion/handheld.h"
#include "support/driver.h"

enum {
    FRAMES = 20
};

static int film(void **state) {
    (void)state;
    handheld_write("a.y4m", &(handheld){.shake = 3}, 128, FRAMES);
    return 0;
}

static fwr_pipeline *build(fwr_port **output) {
    fwr_pipeline *pipeline = fwr_pipeline_create(test_device(), NULL);
    fwr_camera *camera;

    assert_ok(fwr_camera_open(
        fwr_camera_params(.inputs = (const char *[]){test_scratch("a.y4m"), NULL}, .fov = 200),
        &camera));

    fwr_port *sphere = fwr_add_camera(
        pipeline, camera,
        fwr_camera_stitch_params(.align = FWR_ALIGN_OFF, .stabilize = FWR_STABILIZE_FOLLOW));
    *output = fwr_add_output(pipeline, sphere, NULL);
    fwr_camera_close(camera);
    return pipeline;
}

static void frames_need_nothing_made_or_loaded(void **state) {
    const fake_controls *fake = test_fake();
    const int before = fake ? fake->live_objects() : 0;
    fwr_port *output;
    fwr_pipeline *pipeline = build(&output);

    (void)state;
    assert_ok(fwr_pipeline_start(pipeline));
    test_driver_seal();
    for (int i = 0; i < FRAMES; i++) {
        fwr_frame *frame;

        assert_ok(fwr_pull(output, FWR_SECONDS(100), &frame));
        fwr_release(frame);
    }
    test_driver_unseal();
    fwr_pipeline_destroy(pipeline);
    assert_int_equal(fake ? fake->live_objects() : 0, before);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(frames_need_nothing_made_or_loaded)};

    test_driver_watch();
    test_device();
    return cmocka_run_group_tests(tests, film, NULL);
}
