/* What h264_cuda asks of the driver. The fake one also aborts on any breach of rule 1. */
#include "support/driver.h"

#include <stdlib.h>

enum {
    WIDTH = 1280,
    HEIGHT = 720,
    FRAMES = 60
};

static fwr_pipeline *build(size_t memory, fwr_port **input) {
    fwr_pipeline *p = fwr_pipeline_create(test_device(), fwr_pipeline_params(.memory = memory));

    *input =
        fwr_add_input(p, fwr_input_params(.width = WIDTH, .height = HEIGHT, .format = FWR_NV12));
    fwr_add_encoder(p, *input,
                    fwr_encoder_params(.url = test_scratch("out.mkv"), .codec = "h264_cuda",
                                       .overwrite = true));
    return p;
}

static void nothing_is_allocated_loaded_or_downloaded_after_the_start(void **state) {
    uint8_t *pixels = calloc(1, fwr_image_size(FWR_NV12, WIDTH, HEIGHT));
    fwr_port *input;
    fwr_pipeline *p = build(0, &input);
    (void)state;

    assert_ok(fwr_pipeline_start(p));
    test_driver_seal();

    const int64_t downloads = test_driver_calls("copy_dtoh"),
                  waits = test_driver_calls("stream_wait_event");
    for (int i = 0; i < FRAMES; i++)
        assert_ok(fwr_push(input, &(fwr_image){.data = {pixels}}, FWR_SECONDS(20)));
    assert_ok(fwr_pipeline_finish(p, FWR_SECONDS(20)));
    test_driver_unseal();
    assert_int_equal(test_driver_calls("copy_dtoh"), downloads);
    assert_true(test_driver_calls("stream_wait_event") - waits >= FRAMES - 1);
    fwr_pipeline_destroy(p);
    free(pixels);
}

/* One GOP in flight takes about 75 MB at this size, and all six take 320. */
static void fewer_gops_fit_a_small_cap_and_none_is_refused_with_the_amount(void **state) {
    fwr_port *input;
    fwr_pipeline *p = build(100 << 20, &input);
    (void)state;

    assert_ok(fwr_pipeline_start(p));
    fwr_pipeline_destroy(p);

    p = build(50 << 20, &input);
    assert_status(fwr_pipeline_start(p), FWR_ERR_MEMORY);
    assert_in_range(test_number_after(fwr_last_error(), "needs at least "), 60, 100);
    fwr_pipeline_destroy(p);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nothing_is_allocated_loaded_or_downloaded_after_the_start),
        cmocka_unit_test(fewer_gops_fit_a_small_cap_and_none_is_refused_with_the_amount),
    };

    test_driver_watch();
    test_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
