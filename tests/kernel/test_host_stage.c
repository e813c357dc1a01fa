/* Ordinary code as a filter or a sink. */
#include "fixture.h"

static uint8_t *pixel_at(const fwr_image *image, int x, int y) {
    return (uint8_t *)image->data[0] + y * image->stride[0] + x;
}

static int subtract(void *user, const fwr_host_step *step) {
    (void)user;
    for (int y = 0; y < step->output->height; y++) {
        for (int x = 0; x < step->output->width; x++)
            *pixel_at(step->output, x, y) =
                *pixel_at(&step->inputs[0], x, y) - *pixel_at(&step->inputs[1], x, y);
    }
    step->output->pts += 5;
    return step->input_count != 2;
}

static int difference_plus_indices(int frame, int x, int y) {
    return fixture_pixel(0, frame, x, y) - fixture_pixel(1, frame, x, y) + 2 * frame;
}

static fwr_port *add_index(fwr_port *source) {
    return fixture_add_combine(source, fwr_kernel_params(.name = "index"));
}

static void filter_between_kernels_has_two_inputs_and_its_own_size_and_time(void **state) {
    (void)state;
    fixture_open(2);
    fwr_port *port =
        fwr_add_host_stage(fixture.pipeline, add_index(fixture.inputs[0]),
                           fwr_host_stage_params(.run = subtract, .more_inputs = &fixture.inputs[1],
                                                 .more_input_count = 1, .width = 21, .height = 9));

    assert_ok(fixture_start(add_index(port)));
    assert_ok(fixture_run());
    fixture_check("subtract", 21, 9, difference_plus_indices);
    assert_int_equal(fixture.metadata[3].pts, 35);
    assert_int_equal(fixture.metadata[3].tag, 1003);
}

typedef struct sink_record {
    int frames, failing_frame, finishes, finish_result;
    bool complete;
    const char *error; /* of its pipeline */
} sink_record;

static int count_frame(void *user, const fwr_host_step *step) {
    sink_record *w = user;

    return step->output || w->finishes || ++w->frames == w->failing_frame ? 7 : 0;
}

static int count_finish(void *user, bool complete) {
    sink_record *w = user;

    w->finishes++;
    w->complete = complete;
    return w->finish_result;
}

static fwr_status run_sink(sink_record *w) {
    fixture_open(1);
    fwr_add_host_stage(fixture.pipeline, fixture.inputs[0],
                       fwr_host_stage_params(.name = "counter", .run = count_frame,
                                             .finish = count_finish, .user = w, .sink = true));
    assert_ok(fwr_pipeline_start(fixture.pipeline));

    const fwr_status status = fixture_run();
    w->error = test_text("%s", fwr_pipeline_error(fixture.pipeline));
    fixture_close(NULL);
    return status;
}

static void sink_is_finished_once_and_told_how_it_went(void **state) {
    sink_record whole = {0}, cut = {.failing_frame = 5}, unsaved = {.finish_result = 28};
    (void)state;

    assert_ok(run_sink(&whole));
    assert_true(whole.frames == FRAMES && whole.finishes == 1 && whole.complete);

    assert_status(run_sink(&cut), FWR_ERR_CALLBACK);
    assert_contains(cut.error, "counter: its .run function returned 7 for frame 4");
    assert_true(cut.frames == 5 && cut.finishes == 1 && !cut.complete);

    assert_status(run_sink(&unsaved), FWR_ERR_CALLBACK);
    assert_contains(unsaved.error, ".finish function returned 28");
}

static int take_blue(void *user, const fwr_host_step *step) {
    (void)user;
    for (int y = 0; y < HEIGHT; y++) {
        for (int x = 0; x < WIDTH; x++)
            *pixel_at(step->output, x, y) = *pixel_at(&step->inputs[0], 3 * x + 2, y);
    }
    return step->inputs[0].format != FWR_RGB24;
}

static void input_is_converted_to_the_wanted_format(void **state) {
    (void)state;
    test_need_real_kernels();
    fixture_open(1);
    assert_ok(fixture_start(fwr_add_host_stage(
        fixture.pipeline, fixture.inputs[0],
        fwr_host_stage_params(.run = take_blue, .format = FWR_RGB24, .output_format = FWR_GRAY8))));
    assert_ok(fixture_run());
    fixture_check("blue", WIDTH, HEIGHT, fixture_unchanged);
}

static int call_the_library(void *user, const fwr_host_step *step) {
    fwr_counts *counts = fwr_counts(.admitted = 0);

    ++*(int *)user;
    if (fwr_pipeline_counts(fixture.pipeline, NULL, counts) != FWR_OK ||
        counts->admitted <= step->index)
        return 1;
    return fwr_pipeline_wait(fixture.pipeline, FWR_FOREVER) == FWR_ERR_DEADLOCK ? 0 : 2;
}

static void function_may_call_the_library_but_not_wait_for_itself(void **state) {
    static int calls;
    (void)state;

    fixture_open(1);
    fwr_add_host_stage(
        fixture.pipeline, fixture.inputs[0],
        fwr_host_stage_params(.run = call_the_library, .user = &calls, .sink = true));
    assert_ok(fwr_pipeline_start(fixture.pipeline));
    assert_ok(fixture_run());
    assert_int_equal(calls, FRAMES);
}

static void misuse_is_refused_with_its_remedy(void **state) {
    (void)state;
    fixture_open(1);
    assert_refused(fwr_add_host_stage(fixture.pipeline, fixture.inputs[0], NULL), FWR_ERR_USAGE,
                   "set .run");
    fixture_open(1);
    assert_refused(
        fwr_add_host_stage(
            fixture.pipeline, fixture.inputs[0],
            fwr_host_stage_params(.run = count_frame, .output_format = FWR_NV12, .sink = true)),
        FWR_ERR_USAGE, "a sink has no output");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        fixture_test(filter_between_kernels_has_two_inputs_and_its_own_size_and_time),
        fixture_test(sink_is_finished_once_and_told_how_it_went),
        fixture_test(input_is_converted_to_the_wanted_format),
        fixture_test(function_may_call_the_library_but_not_wait_for_itself),
        fixture_test(misuse_is_refused_with_its_remedy),
    };

    fixture_init();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
