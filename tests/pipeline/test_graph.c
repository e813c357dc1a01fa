/* Building a graph: fan-in and fan-out, links, memory, and what is refused. */
#include "probe.h"

#include <jansson.h>

static fwr_pipeline *create(void) {
    return fwr_pipeline_create(test_device(), NULL);
}

static void assert_refused(fwr_pipeline *p, fwr_status status, const char *message) {
    assert_status(fwr_pipeline_start(p), status);
    assert_contains(fwr_pipeline_error(p), message);
    assert_contains(fwr_last_error(), message);
    fwr_pipeline_destroy(p);
}

static void fan_out_is_zero_copy(void **state) {
    fwr_pipeline *p = create();
    fwr_port *in = add_grey_input(p, ), *uploaded = through_device(p, in);
    fwr_port *first = fwr_add_output(p, uploaded, NULL),
             *second = fwr_add_output(p, uploaded, NULL);
    (void)state;

    assert_ok(fwr_pipeline_start(p));
    for (uint64_t i = 0; i < 50; i++) {
        fwr_frame *a, *b;

        must_push(in, i, NULL);
        assert_ok(fwr_pull(first, TIMEOUT, &a));
        assert_ok(fwr_pull(second, TIMEOUT, &b));
        assert_ptr_equal(fwr_frame_image(a)->data[0], fwr_frame_image(b)->data[0]);
        fwr_release(a);
        assert_true(is_numbered(fwr_frame_image(b), i));
        fwr_release(b);
    }
    assert_ok(fwr_pipeline_finish(p, TIMEOUT));
    assert_counts(p, first, 50, 0, 0, 0);
    assert_counts(p, second, 50, 0, 0, 0);
    fwr_pipeline_destroy(p);
}

static void a_stage_gets_the_nth_frame_of_each_input_and_broken_sets_are_dropped(void **state) {
    fwr_pipeline *p = create();
    fwr_port *a = add_grey_input(p, ), *b = add_grey_input(p, );
    probe joined = {.sink = true};
    (void)state;

    add_probe(p, (fwr_port *[]){a, b, a}, 3, &joined);
    assert_ok(fwr_pipeline_start(p));
    must_push(a, 0, NULL);
    must_push(a, 1, NULL);
    for (uint64_t i = 0; i < 40; i++) {
        must_push(a, i + 2, NULL);
        must_push(b, i, NULL);
    }

    assert_ok(fwr_pipeline_finish(p, TIMEOUT));
    assert_counts(p, NULL, 40, 0, 2, 0);
    assert_int_equal(joined.seen[39], 39);
    fwr_pipeline_destroy(p);
}

#define grey_link(p) \
    fwr_add_link(p, fwr_link_params(.width = WIDTH, .height = HEIGHT, .format = FWR_GRAY8))

static void a_graph_can_be_built_back_to_front(void **state) {
    fwr_pipeline *p = create();
    fwr_port *link = grey_link(p), *out = fwr_add_output(p, link, NULL), *in = add_grey_input(p, );
    (void)state;

    assert_ok(fwr_connect(p, in, link));
    assert_ok(fwr_pipeline_start(p));
    must_push(in, 7, NULL);
    assert_int_equal(must_pull(out), 7);
    fwr_pipeline_destroy(p);
}

static void a_cycle_is_refused_by_name(void **state) {
    fwr_pipeline *p = create();
    fwr_port *link = grey_link(p);
    probe mixer = {0};
    fwr_port *mixed = add_probe(p, (fwr_port *[]){add_grey_input(p, ), link}, 2, &mixer);
    (void)state;

    fwr_add_output(p, mixed, NULL);
    assert_status(fwr_connect(p, mixed, link), FWR_ERR_USAGE);
    assert_contains(fwr_last_error(), "a cycle: link 1 -> ");
    assert_refused(p, FWR_ERR_USAGE, "probe -> link 1");
}

static void a_graph_with_unconnected_ports_is_refused(void **state) {
    fwr_pipeline *p = create();
    (void)state;

    assert_refused(p, FWR_ERR_USAGE, "the pipeline is empty");

    p = create();
    add_grey_input(p, );
    assert_refused(p, FWR_ERR_USAGE, "nothing takes the frames of input");

    p = create();
    fwr_add_output(p, grey_link(p), NULL);
    assert_refused(p, FWR_ERR_USAGE, "link 1 has no source");

    p = create();
    fwr_add_output(p, add_grey_input(p, ), NULL);
    fwr_add_output(p, add_grey_input(p, ), NULL);
    assert_refused(p, FWR_ERR_USAGE, "input and input 2 are not connected");

    p = create();
    fwr_add_output(p, fwr_add_output(p, add_grey_input(p, ), NULL), NULL);
    assert_refused(p, FWR_ERR_USAGE, "output is a sink");

    fwr_pipeline *other = create();
    p = create();
    fwr_add_output(p, add_grey_input(other, ), NULL);
    assert_refused(p, FWR_ERR_USAGE, "belongs to another pipeline");
    fwr_pipeline_destroy(other);
}

static void the_first_error_of_the_build_is_kept(void **state) {
    fwr_pipeline *p = create();
    fwr_port *in =
        fwr_add_input(p, fwr_input_params(.width = 40000, .height = 2, .format = FWR_NV12));
    (void)state;

    assert_null(in);
    assert_null(fwr_add_output(p, in, NULL));
    assert_null(fwr_add_input(p, NULL));
    assert_refused(p, FWR_ERR_USAGE, "40000x2 is out of range");

    assert_null(fwr_pipeline_create(NULL, NULL));
    assert_null(add_grey_input(NULL, ));
    assert_status(fwr_pipeline_start(NULL), FWR_ERR_USAGE);
    assert_contains(fwr_pipeline_error(NULL), "the device is NULL");
}

static void a_running_pipeline_refuses_new_stages_and_goes_on(void **state) {
    fwr_pipeline *p = create();
    fwr_port *in = add_grey_input(p, ), *out = fwr_add_output(p, in, NULL);
    (void)state;

    assert_status(push_numbered(in, 0, NULL, TIMEOUT, NULL), FWR_ERR_USAGE);
    assert_contains(fwr_last_error(), "has not started");
    assert_ok(fwr_pipeline_start(p));
    assert_status(fwr_pipeline_start(p), FWR_ERR_USAGE);
    assert_null(fwr_add_output(p, in, NULL));

    must_push(in, 1, NULL);
    assert_int_equal(must_pull(out), 1);
    assert_string_equal(fwr_pipeline_error(p), "");
    fwr_pipeline_destroy(p);
}

static fwr_pipeline *capped(size_t memory, fwr_port **in, fwr_port **out) {
    fwr_pipeline *p = fwr_pipeline_create(test_device(), fwr_pipeline_params(.memory = memory));

    *in = fwr_add_input(p, fwr_input_params(.width = 1024, .height = 1024, .format = FWR_GRAY8));
    *out = fwr_add_output(p, through_device(p, *in), fwr_output_params(.max_held = 5));
    return p;
}

static void pools_shrink_to_the_memory_cap_or_say_what_they_need(void **state) {
    const size_t needed = test_on_cuda() ? 7 : 6;
    fwr_port *in, *out;
    json_int_t on_device, on_host;
    (void)state;

    assert_refused(
        capped((needed - 1) << 20, &in, &out), FWR_ERR_MEMORY,
        test_text("needs at least %zu MB, but its memory is capped at %zu MB", needed, needed - 1));

    fwr_pipeline *p = capped(needed << 20, &in, &out);
    assert_ok(fwr_pipeline_start(p));
    for (int i = 0; i < 10; i++) {
        fwr_frame *frame;

        assert_ok(fwr_borrow(in, TIMEOUT, &frame));
        assert_ok(fwr_submit(frame));
        assert_ok(fwr_pull(out, TIMEOUT, &frame));
        if (i >= 4)
            fwr_release(frame);
    }

    char *text = fwr_pipeline_stats(p);
    json_t *stats = json_loads(text, 0, NULL);
    assert_int_equal(json_unpack(stats, "{s{sI sI}}", "memory", "device_bytes", &on_device,
                                 "host_bytes", &on_host),
                     0);
    assert_int_equal(test_on_cuda() ? on_host : on_device, needed << 20);
    json_decref(stats);
    fwr_free(text);
    fwr_pipeline_destroy(p);
}

static void no_memory_cap_takes_away_the_frames_that_the_caller_declared(void **state) {
    enum {
        HELD = 6
    };
    fwr_status status = FWR_ERR_MEMORY;
    fwr_frame *frame;
    (void)state;

    for (size_t megabytes = 1; status == FWR_ERR_MEMORY && megabytes <= 100; megabytes++) {
        fwr_pipeline *p =
            fwr_pipeline_create(test_device(), fwr_pipeline_params(.memory = megabytes << 20));
        fwr_port *in = fwr_add_input(p, fwr_input_params(.width = 1024, .height = 1024,
                                                         .format = FWR_GRAY8, .max_held = HELD));

        fwr_add_output(p, through_device(p, in), NULL);
        status = fwr_pipeline_start(p);
        for (int i = 0; status == FWR_OK && i < HELD; i++)
            assert_ok(fwr_borrow(in, FWR_NO_WAIT, &frame));
        fwr_pipeline_destroy(p);
    }
    assert_ok(status);
}

static void too_few_buffers_are_refused_with_the_number_needed(void **state) {
    uint8_t pixels[2][WIDTH * HEIGHT];
    const fwr_image buffers[] = {{.data = {pixels[0]}}, {.data = {pixels[1]}}};
    fwr_pipeline *p = create();
    (void)state;

    fwr_add_output(p, add_grey_input(p, ),
                   fwr_output_params(.max_held = 2, .buffers = buffers, .buffer_count = 2));
    assert_refused(p, FWR_ERR_USAGE, "has 2 buffers, but needs 3");
}

static void every_failure_of_the_driver_at_the_start_is_an_error_and_leaks_nothing(void **state) {
    const fake_controls *fake = test_fake();
    int failures = 0;
    (void)state;

    if (!fake) {
        test_skip("only the fake driver fails on request");
        return;
    }

    const int before = fake->live_objects();
    for (bool failed = true; failed; failures += failed) {
        fwr_pipeline *p = fwr_pipeline_create(test_device(), fwr_pipeline_params(.depth = 1));
        fwr_port *in = add_grey_input(p, .memory = FWR_MEMORY_DEVICE);

        fwr_add_output(p, in, fwr_output_params(.format = FWR_RGB24));
        fake->fail_creation(failures + 1);
        const fwr_status status = fwr_pipeline_start(p);
        failed = fake->fail_creation(0);

        assert_status(status, failed ? FWR_ERR_MEMORY : FWR_OK);
        fwr_pipeline_destroy(p);
        assert_int_equal(fake->live_objects(), before);
    }
    assert_true(failures > 10);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fan_out_is_zero_copy),
        cmocka_unit_test(a_stage_gets_the_nth_frame_of_each_input_and_broken_sets_are_dropped),
        cmocka_unit_test(a_graph_can_be_built_back_to_front),
        cmocka_unit_test(a_cycle_is_refused_by_name),
        cmocka_unit_test(a_graph_with_unconnected_ports_is_refused),
        cmocka_unit_test(the_first_error_of_the_build_is_kept),
        cmocka_unit_test(a_running_pipeline_refuses_new_stages_and_goes_on),
        cmocka_unit_test(pools_shrink_to_the_memory_cap_or_say_what_they_need),
        cmocka_unit_test(no_memory_cap_takes_away_the_frames_that_the_caller_declared),
        cmocka_unit_test(too_few_buffers_are_refused_with_the_number_needed),
        cmocka_unit_test(every_failure_of_the_driver_at_the_start_is_an_error_and_leaks_nothing),
    };

    test_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
