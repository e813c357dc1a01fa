/* The examples of cancelling and of signalling, run as their users would. */
#include "support/test.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    FRAMES = 200,
    SIDE = 256,
};

/* H.264 whose frame N is an even grey of 16 + N, in limited range. */
static const char *write_counter(void) {
    const char *path = test_scratch("counter.mp4");
    fwr_pipeline *p = fwr_pipeline_create(test_device(), NULL);
    fwr_port *in =
        fwr_add_input(p, fwr_input_params(.width = SIDE, .height = SIDE, .format = FWR_I420));
    const char *const options[] = {"qp=4", "g=25", NULL};
    static uint8_t pixels[SIDE * SIDE * 3 / 2];

    fwr_add_encoder(p, in, fwr_encoder_params(.url = path, .codec = "libx264", .options = options));
    assert_ok(fwr_pipeline_start(p));
    memset(pixels, 128, sizeof pixels);
    for (int i = 0; i < FRAMES; i++) {
        memset(pixels, 16 + i, SIDE * SIDE);
        assert_ok(fwr_push(in, &(fwr_image){.data = {pixels}}, FWR_SECONDS(60)));
    }
    assert_ok(fwr_pipeline_finish(p, FWR_SECONDS(60)));
    fwr_pipeline_destroy(p);
    return path;
}

static void viewer_gets_only_the_frames_that_it_did_not_cancel(void **state) {
    const char *output = test_must_run("%s %s %s", test_built("examples/cancel"), write_counter(),
                                       test_device_name());
    bool seen[FRAMES] = {false};
    (void)state;

    assert_contains(output, "200 requested: 21 delivered, 179 cancelled");
    for (const char *line = output; strstr(line, " s: red "); line = strchr(line, '\n') + 1) {
        const int frame = (int)(strtod(line, NULL) * 30 + 0.5);
        const long red = strtol(strstr(line, "red ") + 4, NULL, 10);

        assert_in_range(frame, 0, FRAMES - 1);
        assert_true(labs(red - (frame * 255 + 109) / 219) <= 1);
        seen[frame] = true;
    }
    for (int i = 0; i < FRAMES; i++)
        assert_int_equal(seen[i], i % 10 == 0 || i == FRAMES - 1);
}

static void a_receiver_may_be_queued_before_its_sender_was_ever_loaded(void **state) {
    (void)state;

    if (!test_on_cuda())
        test_skip("the example is a CUDA program");
    assert_contains(test_must_run("CUDA_MODULE_LOADING=LAZY %s", test_built("examples/signal")),
                    "1000 of 1000 messages arrived whole");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(viewer_gets_only_the_frames_that_it_did_not_cancel),
        cmocka_unit_test(a_receiver_may_be_queued_before_its_sender_was_ever_loaded),
    };

    test_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
