/* A stalled pipeline reports who waits for what, and an idle one reports nothing. */
#include "crash_kernel.h"
#include "pipeline/waiters.h"

#include "base/os/clock.h"

#ifdef FWR_HAVE_CUDA
#include "device/kernels.h"
#endif

#include <stdio.h>
#include <string.h>

#define STALL FWR_MS(40)

static fwr_mutex log_lock = FWR_MUTEX_INIT;
static char logged[1 << 16];

static void keep_line(void *user, fwr_log_level level, const char *line) {
    (void)user;
    fwr_lock(&log_lock);
    if (level == FWR_LOG_WARNING)
        snprintf(logged + strlen(logged), sizeof logged - strlen(logged), "%s\n", line);
    fwr_unlock(&log_lock);
}

static int times_logged(const char *part) {
    int count = 0;

    fwr_lock(&log_lock);
    for (const char *at = logged; (at = strstr(at, part)); at++)
        count++;
    fwr_unlock(&log_lock);
    return count;
}

static void await_line(const char *part) {
    for (const int64_t end = fwr_deadline(TIMEOUT); !times_logged(part) && fwr_now() < end;)
        fwr_sleep(FWR_MS(1));
    if (!times_logged(part))
        assert_contains(logged, part);
}

static void await_explanation(fwr_pipeline *p, const char *part) {
    const int64_t end = fwr_deadline(TIMEOUT);
    char *text;

    while (!strstr(text = fwr_pipeline_explain(p), part) && fwr_now() < end) {
        fwr_free(text);
        fwr_sleep(FWR_MS(1));
    }
    assert_contains(text, part);
    fwr_free(text);
}

/* A busy machine may have stalled it before it became idle, which is not under test. */
static void assert_silent(fwr_pipeline *p, int held) {
    await_idle(p, held);
    fwr_sleep(2 * STALL);

    const int before = times_logged("no progress");
    fwr_sleep(4 * STALL);
    assert_int_equal(times_logged("no progress"), before);
}

static fwr_pipeline *logged_pipeline(fwr_timeout stall_after) {
    logged[0] = '\0';
    return fwr_pipeline_create(
        test_device(),
        fwr_pipeline_params(.log.write = keep_line, .depth = 1, .stall_after = stall_after));
}

static void a_stuck_function_is_reported_once_for_each_stall(void **state) {
    fwr_pipeline *p = logged_pipeline(STALL);
    probe stuck = {.held = true}, sink = {.sink = true};
    fwr_port *in = add_grey_input(p, ), *made = add_probe(p, &in, 1, &stuck);
    waiter pusher = {WAIT_TO_PUSH, .port = in};
    (void)state;

    add_probe(p, &made, 1, &sink);
    assert_ok(fwr_pipeline_start(p));
    must_push(in, 0, NULL);
    probe_await(&stuck, 1);
    waiters_start(&pusher, 1);
    await_explanation(p, "input: is full; 1 of the caller's threads waits here");
    await_line("probe: runs job 1 for ");
    await_line(" s, in the caller's function; job 2 waits for the lane");
    assert_silent(p, 1);

    probe_pass(&stuck, 1);
    await_line("probe: runs job 2 for ");

    char *stats = fwr_pipeline_stats(p);
    assert_null(strstr(stats, "\"stalls\": 0"));
    assert_contains(stats, "\"stalls\": ");
    fwr_free(stats);

    fwr_pipeline_abort(p);
    probe_open(&stuck);
    waiters_expect(&pusher, 1, FWR_CANCELLED, "aborted");
    fwr_pipeline_destroy(p);
}

static void a_wait_for_a_timeline_is_reported_with_its_signaller(void **state) {
    fwr_timeline *t = fwr_timeline_create(test_device(), fwr_timeline_params(.name = "camera"));
    fwr_pipeline *p = logged_pipeline(STALL);
    fwr_port *in = add_grey_input(p, );
    waiter thread = {WAIT_FOR_TIMELINE, .point = {t, 8}};
    (void)state;

    fwr_add_output(p, in, NULL);
    assert_ok(fwr_pipeline_start(p));
    waiters_start(&thread, 1);
    must_push(in, 0,
              fwr_job_params(.waits = &(fwr_point){t, 3}, .wait_count = 1,
                             .signals = &(fwr_point){t, 8}, .signal_count = 1));
    await_line("job 1 waits for timeline \"camera\" to reach 3; it is at 0, and nobody has");
    await_explanation(
        p, "a waiting thread waits for timeline \"camera\" to reach 8; it is at 0, and job 1");

    assert_ok(fwr_timeline_signal(t, 3));
    waiters_expect(&thread, 1, FWR_OK, "");
    fwr_pipeline_destroy(p);
    assert_ok(fwr_timeline_destroy(t));
}

static void frames_that_the_caller_keeps_are_reported_once_a_call_waits(void **state) {
    fwr_pipeline *p = logged_pipeline(STALL);
    fwr_port *in = add_grey_input(p, );
    fwr_port *out =
        fwr_add_output(p, add_crash_kernel(p, in, NEVER_CRASH), fwr_output_params(.max_held = 1));
    waiter pusher = {WAIT_TO_PUSH, .port = in};
    fwr_frame *frame;
    (void)state;

    assert_ok(fwr_pipeline_start(p));
    must_push(in, 0, NULL);
    assert_ok(fwr_pull(out, TIMEOUT, &frame));
    fill(p, in, 1, 0);

    /* So far it is a player on pause, though a busy machine may have stalled a step on the way. */
    fwr_sleep(4 * STALL);
    assert_true(times_logged("no progress") <= times_logged("runs job"));

    waiters_start(&pusher, 1);
    await_line("output: job 2 waits for the caller to release one of 1 frames");
    await_line(" frames of its pool");
    fwr_pipeline_abort(p);
    waiters_expect(&pusher, 1, FWR_CANCELLED, "aborted");
    fwr_pipeline_destroy(p);
}

static void a_pipeline_without_input_is_no_stall(void **state) {
    fwr_pipeline *p = logged_pipeline(STALL);
    fwr_port *in[] = {add_grey_input(p, ), add_grey_input(p, )};
    probe join = {0};
    fwr_port *out = fwr_add_output(p, add_probe(p, in, 2, &join), NULL);
    waiter waiters[] = {{WAIT_TO_PULL, .port = out}, {WAIT_TO_PUSH, .port = in[0]}};
    (void)state;

    assert_ok(fwr_pipeline_start(p));
    waiters_start(&waiters[0], 1);
    fwr_sleep(4 * STALL);
    must_push(in[0], 0, NULL);
    fwr_sleep(4 * STALL);
    assert_int_equal(times_logged("input: "), 0);

    /* One input that fills up while the other stays empty is another matter. */
    waiters_start(&waiters[1], 1);
    await_line("input 2: waits for the caller to push the frame of job 1");
    fwr_pipeline_abort(p);
    waiters_expect(waiters, 2, FWR_CANCELLED, "aborted");
    fwr_pipeline_destroy(p);
}

static void a_stuck_preview_is_reported_while_the_rest_goes_on(void **state) {
    fwr_pipeline *p = logged_pipeline(STALL);
    probe preview = {.sink = true, .held = true};
    fwr_port *in = add_grey_input(p, ), *out = fwr_add_output(p, in, NULL);
    const int64_t end = fwr_deadline(TIMEOUT);
    (void)state;

    fwr_set_drop(p, add_probe(p, &in, 1, &preview), fwr_drop_params(.policy = FWR_DROP_NEWEST));
    assert_ok(fwr_pipeline_start(p));
    for (uint64_t i = 0; !times_logged("probe: runs job 1 for "); i++) {
        must_push(in, i, NULL);
        assert_int_equal(must_pull(out), i);
        assert_true(fwr_now() < end);
    }
    probe_open(&preview);
    fwr_pipeline_destroy(p);
}

static void destroy_from_log(void *user, fwr_log_level level, const char *line) {
    (void)level;
    if (strstr(line, "waits for timeline"))
        fwr_pipeline_destroy(*(fwr_pipeline **)user);
}

static void a_log_that_destroys_its_pipeline_only_aborts_it(void **state) {
    fwr_timeline *never = fwr_timeline_create(test_device(), NULL);
    fwr_pipeline *p = fwr_pipeline_create(
        test_device(),
        fwr_pipeline_params(.log = {destroy_from_log, (void *)&p}, .stall_after = STALL));
    fwr_port *in = add_grey_input(p, );
    (void)state;

    fwr_add_output(p, in, NULL);
    assert_ok(fwr_pipeline_start(p));
    must_push(in, 0, fwr_job_params(.waits = &(fwr_point){never, 1}, .wait_count = 1));
    assert_status(fwr_pipeline_wait(p, TIMEOUT), FWR_ERR_DEADLOCK);
    assert_contains(fwr_last_error(), "destroy it elsewhere");
    fwr_pipeline_destroy(p);
    assert_ok(fwr_timeline_destroy(never));
}

static void the_report_can_be_disabled_and_its_timeout_is_validated(void **state) {
    fwr_pipeline *p = logged_pipeline(FWR_FOREVER);
    probe stuck = {.sink = true, .held = true};
    fwr_port *in = add_grey_input(p, );
    (void)state;

    add_probe(p, &in, 1, &stuck);
    assert_ok(fwr_pipeline_start(p));
    must_push(in, 0, NULL);
    fwr_sleep(4 * STALL);
    assert_int_equal(times_logged("no progress"), 0);
    probe_open(&stuck);
    fwr_pipeline_destroy(p);

    assert_null(logged_pipeline(5));
    assert_contains(fwr_last_error(), "stall_after is in nanoseconds");
}

#ifdef FWR_HAVE_CUDA
static void need_a_driver(void) {
    if (!test_on_cuda())
        test_skip("the CPU device has no driver to be stuck in");
}

typedef struct spinner {
    fwr_module *module;
    fwr_stream *stream;
    atomic_uint *released;
    void *block;
    fwr_thread thread;
} spinner;

/* The application's own kernel spins, so every call that waits for the whole context is stuck. */
static void start_spinning(spinner *h) {
    fwr_device *device = test_device();
    fwr_function *hold;

    define_mocks();
    assert_ok(device->ops->module_load(device, test_device_kernels, &h->module));
    assert_ok(device->ops->function_get(device, h->module, "hold", &hold));
    assert_ok(device->ops->stream_create(device, false, &h->stream));
    assert_ok(device->ops->alloc(device, FWR_MEMORY_HOST, 4, (void **)&h->released));
    assert_ok(device->ops->alloc(device, FWR_MEMORY_DEVICE, 8 << 20, &h->block));
    *h->released = 0;

    const fwr_launch launch = launch_of(hold, (test_args){.word = (uint32_t *)h->released});
    assert_ok(device->ops->launch(device, h->stream, &launch));
}

static void stop_spinning(spinner *h) {
    fwr_device *device = test_device();

    *h->released = 1;
    fwr_thread_join(&h->thread);
    if (h->block)
        device->ops->free(device, FWR_MEMORY_DEVICE, h->block);
    device->ops->free(device, FWR_MEMORY_HOST, h->released);
    device->ops->stream_destroy(device, h->stream);
    device->ops->module_unload(device, h->module);
}

static void *free_block(void *arg) {
    spinner *h = arg;

    test_device()->ops->free(test_device(), FWR_MEMORY_DEVICE, h->block);
    h->block = NULL;
    return NULL;
}

static void a_device_thread_that_is_stuck_in_the_driver_is_reported(void **state) {
    spinner h = {0};
    (void)state;

    need_a_driver();
    fwr_pipeline *p = logged_pipeline(5 * STALL);
    fwr_port *in = add_grey_input(p, );
    fwr_port *out = fwr_add_output(p, add_crash_kernel(p, in, NEVER_CRASH), NULL);
    assert_ok(fwr_pipeline_start(p));

    start_spinning(&h);
    assert_ok(fwr_thread_start(&h.thread, "freeing", free_block, &h));
    await_explanation(p, "a thread has been in the driver's cuMemFree for ");
    fwr_sleep(SHORT_WAIT);
    must_push(in, 0, NULL);

    await_line("the device thread has been in the driver's cu");
    await_line("a thread has been in the driver's cuMemFree for ");
    await_line(" s, in the driver's cu");
    stop_spinning(&h);
    assert_int_equal(must_pull(out), 0);
    fwr_pipeline_destroy(p);
    print_message("%s", logged);
}

static void *destroy_pipeline(void *p) {
    fwr_pipeline_destroy(p);
    return NULL;
}

static void a_pipeline_that_is_stuck_in_being_freed_is_reported(void **state) {
    spinner h = {0};
    (void)state;

    need_a_driver();
    fwr_pipeline *p = logged_pipeline(5 * STALL);
    fwr_add_output(p, add_crash_kernel(p, add_grey_input(p, ), NEVER_CRASH), NULL);
    assert_ok(fwr_pipeline_start(p));

    start_spinning(&h);
    assert_ok(fwr_thread_start(&h.thread, "destroying", destroy_pipeline, p));
    await_line("the pipeline is being freed\n  a thread has been in the driver's cuM");
    stop_spinning(&h);
}
#endif

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stuck_function_is_reported_once_for_each_stall),
        cmocka_unit_test(a_wait_for_a_timeline_is_reported_with_its_signaller),
        cmocka_unit_test(frames_that_the_caller_keeps_are_reported_once_a_call_waits),
        cmocka_unit_test(a_pipeline_without_input_is_no_stall),
        cmocka_unit_test(a_stuck_preview_is_reported_while_the_rest_goes_on),
        cmocka_unit_test(a_log_that_destroys_its_pipeline_only_aborts_it),
        cmocka_unit_test(the_report_can_be_disabled_and_its_timeout_is_validated),
#ifdef FWR_HAVE_CUDA
        cmocka_unit_test(a_device_thread_that_is_stuck_in_the_driver_is_reported),
        cmocka_unit_test(a_pipeline_that_is_stuck_in_being_freed_is_reported),
#endif
    };

    test_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
