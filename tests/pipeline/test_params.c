/* Params structs of other releases, and reserved fields. */
#include "probe.h"

#define REMEDY "leave it zero, or upgrade libframeweir"

/* A message left by the call before must not pass for this one's. */
#define assert_refused(failed)                     \
    do {                                           \
        fwr_pipeline_create(NULL, NULL);           \
        assert_true(failed);                       \
        assert_contains(fwr_last_error(), REMEDY); \
    } while (0)

/* A pipeline keeps its first error, so each `call` gets a new `p`, with the input `in`. */
#define assert_not_added(call)                                      \
    do {                                                            \
        fwr_pipeline *p = fwr_pipeline_create(test_device(), NULL); \
        fwr_port *in = add_grey_input(p, );                         \
                                                                    \
        assert_non_null(in);                                        \
        assert_refused(!(call));                                    \
        fwr_pipeline_destroy(p);                                    \
    } while (0)

static void structs_of_older_and_newer_releases_are_understood(void **state) {
    fwr_input_params older =
        *fwr_input_params(.width = WIDTH, .height = HEIGHT, .format = FWR_GRAY8, .max_held = -1);
    struct {
        fwr_input_params known;
        int64_t added;
    } newer = {*fwr_input_params(.width = WIDTH, .height = HEIGHT, .format = FWR_GRAY8), 0};
    fwr_port_info info = {.struct_size = offsetof(fwr_port_info, format), .frame_count = 77};
    fwr_pipeline *p = fwr_pipeline_create(test_device(), NULL);
    (void)state;

    older.struct_size = offsetof(fwr_input_params, max_held);
    assert_ok(fwr_port_describe(fwr_add_input(p, &older), &info));
    assert_int_equal(info.height, HEIGHT);
    assert_int_equal(info.frame_count, 77);

    newer.known.struct_size = sizeof newer;
    assert_non_null(fwr_add_input(p, &newer.known));
    newer.added = 1;
    assert_null(fwr_add_input(p, &newer.known));
    assert_status(fwr_pipeline_start(p), FWR_ERR_UNSUPPORTED);
    assert_contains(fwr_pipeline_error(p), REMEDY);
    fwr_pipeline_destroy(p);
}

static void no_stage_takes_a_reserved_field(void **state) {
    (void)state;
    assert_not_added(add_grey_input(p, .reserved = 1));
    assert_not_added(fwr_add_output(p, in, fwr_output_params(.reserved[6] = 1)));
    assert_not_added(fwr_add_decoder(p, fwr_decoder_params(.reserved_1[1] = 1)));
    assert_not_added(fwr_add_decoder(p, fwr_decoder_params(.reserved_2 = 1)));
    assert_not_added(fwr_add_flip(p, in, fwr_flip_params(.reserved = 1)));
    assert_not_added(fwr_add_rotate(p, in, fwr_rotate_params(.reserved = 1)));
    assert_not_added(fwr_add_kernel(p, in, fwr_kernel_params(.reserved[0] = 1)));
    assert_not_added(fwr_add_host_stage(p, in, fwr_host_stage_params(.reserved[0] = 1)));
    assert_not_added(fwr_add_stitch(p, &in, 1, fwr_stitch_params(.reserved[0] = 1)));
}

static void pipelines_rigs_and_joins_refuse_reserved_fields(void **state) {
    fwr_rig *rig;
    (void)state;

    assert_refused(!fwr_pipeline_create(test_device(), fwr_pipeline_params(.reserved[0] = 1)));
    assert_refused(fwr_rig_dual_fisheye(fwr_dual_fisheye_params(.reserved = 1), &rig) != FWR_OK);
    assert_refused(fwr_rig_calibrate(fwr_calibrate_params(.reserved = 1), &rig, NULL) != FWR_OK);
    assert_refused(fwr_rig_save(NULL, fwr_rig_save_params(.reserved[0] = 1)) != FWR_OK);
    assert_refused(fwr_join(fwr_join_params(.reserved[0] = 1)) != FWR_OK);
}

static void timelines_refuse_reserved_fields(void **state) {
    fwr_timeline *timeline = fwr_timeline_create(test_device(), NULL);
    (void)state;

    assert_refused(!fwr_timeline_create(test_device(), fwr_timeline_params(.reserved = 1)));
    assert_refused(fwr_timeline_wait(timeline, 0, fwr_wait_params(.reserved = 1), 0) != FWR_OK);
    assert_refused(fwr_timeline_defer(timeline, 1, fwr_defer_params(.reserved = 1)) != FWR_OK);
    assert_ok(fwr_timeline_destroy(timeline));
}

static void jobs_and_images_refuse_reserved_fields_and_the_pipeline_goes_on(void **state) {
    fwr_pipeline *p = fwr_pipeline_create(test_device(), NULL);
    fwr_port *in = add_grey_input(p, ), *out = fwr_add_output(p, in, NULL);
    uint8_t pixels[WIDTH * HEIGHT] = {0};
    fwr_image image = {.data = {pixels}, .reserved = 1};
    (void)state;

    assert_ok(fwr_pipeline_start(p));
    assert_refused(fwr_push(in, &image, TIMEOUT) != FWR_OK);
    assert_refused(fwr_pull_into(out, &image, TIMEOUT) != FWR_OK);
    assert_refused(push_numbered(in, 1, fwr_job_params(.reserved[0] = 1), TIMEOUT, NULL) != FWR_OK);
    must_push(in, 2, NULL);
    assert_int_equal(must_pull(out), 2);
    fwr_pipeline_destroy(p);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(structs_of_older_and_newer_releases_are_understood),
        cmocka_unit_test(no_stage_takes_a_reserved_field),
        cmocka_unit_test(pipelines_rigs_and_joins_refuse_reserved_fields),
        cmocka_unit_test(timelines_refuse_reserved_fields),
        cmocka_unit_test(jobs_and_images_refuse_reserved_fields_and_the_pipeline_goes_on),
    };

    test_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
