/* A running pipeline: failures, aborts, calls from its own stages, and its reports. */
#include "linear.h"
#include "waiters.h"

#include "base/arith.h"
#include "base/error.h"
#include "base/os/clock.h"

#include <jansson.h>
#include <string.h>

/* Leaves a pusher, a puller and a waiter asleep behind the held probe, and lets `wake` end that. */
static void assert_everybody_wakes(linear *l, void (*wake)(linear *), fwr_status status,
                                   const char *message) {
    start_linear(l, NULL);
    waiter waiters[] = {
        {WAIT_TO_PUSH, .port = l->in},
        {WAIT_TO_PULL, .port = l->out},
        {WAIT_FOR_PIPELINE, .pipeline = l->p},
    };

    waiters_start(waiters, FWR_COUNT(waiters));
    probe_await(&l->probe, 1);
    fwr_sleep(SHORT_WAIT);
    wake(l);

    waiters_expect(waiters, FWR_COUNT(waiters), status, message);
    for (int i = 0; i < FWR_COUNT(waiters); i++)
        assert_string_equal(waiters[i].message, message);
    assert_string_equal(fwr_pipeline_error(l->p), message);
    assert_true(l->probe.finished);
    assert_false(l->probe.complete);

    fwr_counts counts = {.struct_size = sizeof counts};
    const int failed = status != FWR_CANCELLED;
    assert_ok(fwr_pipeline_counts(l->p, NULL, &counts));
    assert_counts(l->p, NULL, 0, (int)counts.admitted - failed, 0, failed);
    fwr_pipeline_destroy(l->p);
}

static fwr_status fail_frame(probe *pr, uint64_t tag) {
    (void)pr;
    return fwr_fail(FWR_ERR_CALLBACK, "frame %d is bad", (int)tag);
}

static void open_probe(linear *l) {
    probe_open(&l->probe);
}

static void an_error_on_a_worker_reaches_every_waiting_call(void **state) {
    linear l = {.probe = {.held = true, .on_frame = fail_frame}};
    (void)state;

    assert_everybody_wakes(&l, open_probe, FWR_ERR_CALLBACK, "probe: frame 0 is bad");
}

static void abort_and_open(linear *l) {
    fwr_pipeline_abort(l->p);
    probe_open(&l->probe);
}

static void an_abort_wakes_every_waiting_call(void **state) {
    linear l = {.probe = {.held = true}};
    (void)state;

    assert_everybody_wakes(&l, abort_and_open, FWR_CANCELLED, "the pipeline was aborted");
}

static void finishing_times_out_and_can_be_repeated(void **state) {
    linear l = {.probe = {.held = true, .sink = true}};
    (void)state;

    start_linear(&l, NULL);
    must_push(l.in, 0, NULL);
    must_push(l.in, 1, NULL);
    assert_status(fwr_pipeline_finish(l.p, SHORT_WAIT), FWR_TIMEOUT);

    probe_open(&l.probe);
    assert_ok(fwr_pipeline_finish(l.p, TIMEOUT));
    assert_true(l.probe.complete);
    assert_counts(l.p, NULL, 2, 0, 0, 0);
    fwr_pipeline_destroy(l.p);
}

static void an_abort_interrupts_a_sink_that_is_stuck_in_closing_its_file(void **state) {
    linear l = {.probe = {.sink = true, .stuck_at_finish = true}};
    (void)state;

    start_linear(&l, NULL);
    assert_status(fwr_pipeline_finish(l.p, SHORT_WAIT), FWR_TIMEOUT);
    fwr_pipeline_abort(l.p);
    assert_status(fwr_pipeline_wait(l.p, TIMEOUT), FWR_CANCELLED);
    fwr_pipeline_destroy(l.p);
}

/* A pipeline whose probe calls the library, and the results of those calls. */
typedef struct reentrant_pipeline {
    linear linear;
    const linear *callee;
    fwr_status pull, wait, push, push_when_full;
} reentrant_pipeline;

static void start_reentrant(reentrant_pipeline *c, fwr_status (*on_frame)(probe *, uint64_t),
                            const linear *callee) {
    *c = (reentrant_pipeline){.linear.probe = {.on_frame = on_frame, .user = c}, .callee = callee};
    start_linear(&c->linear, NULL);
}

static fwr_status make_every_call(probe *pr, uint64_t tag) {
    reentrant_pipeline *c = pr->user;
    fwr_frame *frame;

    if (tag != 0)
        return FWR_OK;
    c->pull = fwr_pull(c->callee->out, FWR_FOREVER, &frame);
    c->wait = fwr_pipeline_wait(c->callee->p, FWR_FOREVER);
    c->push = push_numbered(c->callee->in, 1, NULL, FWR_FOREVER, NULL);
    while (c->push_when_full == FWR_OK)
        c->push_when_full = push_numbered(c->callee->in, 1, NULL, FWR_FOREVER, NULL);
    return FWR_OK;
}

static void a_call_that_would_wait_for_its_own_stage_is_refused(void **state) {
    reentrant_pipeline c;
    (void)state;

    start_reentrant(&c, make_every_call, &c.linear);
    must_push(c.linear.in, 0, NULL);
    assert_int_equal(must_pull(c.linear.out), 0);
    assert_int_equal(must_pull(c.linear.out), 1);

    assert_int_equal(c.pull, FWR_ERR_DEADLOCK);
    assert_int_equal(c.wait, FWR_ERR_DEADLOCK);
    assert_int_equal(c.push, FWR_OK);
    assert_int_equal(c.push_when_full, FWR_ERR_DEADLOCK);
    fwr_pipeline_destroy(c.linear.p);
}

static fwr_status pull_once(probe *pr, uint64_t tag) {
    reentrant_pipeline *c = pr->user;
    fwr_frame *frame = NULL;
    (void)tag;

    c->pull = fwr_pull(c->callee->out, FWR_FOREVER, &frame);
    fwr_release(frame);
    return FWR_OK;
}

static void stages_of_two_pipelines_cannot_wait_for_each_other(void **state) {
    const int64_t deadline = fwr_deadline(TIMEOUT);
    reentrant_pipeline c[2];
    fwr_job_id jobs[2];
    (void)state;

    for (int i = 0; i < 2; i++)
        start_reentrant(&c[i], pull_once, &c[!i].linear);
    for (int i = 0; i < 2; i++)
        jobs[i] = must_push(c[i].linear.in, (uint64_t)i, NULL);

    /* The one that was refused goes on, and the other pulls its frame. */
    int refused = 0;
    while (fwr_job_wait(c[refused].linear.p, jobs[refused], SHORT_WAIT) == FWR_TIMEOUT) {
        assert_true(fwr_now() < deadline);
        refused = !refused;
    }
    assert_int_equal(must_pull(c[!refused].linear.out), !refused);
    assert_int_equal(c[refused].pull, FWR_ERR_DEADLOCK);
    assert_int_equal(c[!refused].pull, FWR_OK);
    for (int i = 0; i < 2; i++)
        fwr_pipeline_destroy(c[i].linear.p);
}

static fwr_status destroy_own_pipeline(probe *pr, uint64_t tag) {
    (void)tag;
    fwr_pipeline_destroy(((linear *)pr->user)->p);
    return FWR_OK;
}

static void a_stage_cannot_destroy_its_own_pipeline(void **state) {
    linear l = {.probe = {.on_frame = destroy_own_pipeline, .user = &l}};
    (void)state;

    start_linear(&l, NULL);
    must_push(l.in, 0, NULL);
    assert_status(fwr_pipeline_wait(l.p, TIMEOUT), FWR_ERR_DEADLOCK);
    fwr_pipeline_destroy(l.p);
}

static void a_stalled_pipeline_says_who_waits_for_what(void **state) {
    linear l = {.probe.held = true};
    (void)state;

    start_linear(&l, NULL);
    must_push(l.in, 0, NULL);
    probe_await(&l.probe, 1);
    fill(l.p, l.in, 1, 1);

    char *text = fwr_pipeline_explain(l.p);
    assert_contains(text, "input: is full\n");
    assert_contains(text, "probe: runs job 1 for ");
    assert_contains(text, " s, in the caller's function; job 2 waits for the lane \"probe\"\n");
    assert_contains(text, "output: job 1 waits for probe\n");
    fwr_free(text);

    probe_open(&l.probe);
    fwr_pipeline_destroy(l.p);
}

static fwr_status sleep_briefly(probe *pr, uint64_t tag) {
    (void)pr;
    (void)tag;
    fwr_sleep(FWR_MS(2));
    return FWR_OK;
}

static void assert_statistics_show_slow_probe(fwr_pipeline *p, int frames) {
    const char *bottleneck, *device;
    double median, p99, seconds;
    int delivered;

    char *text = fwr_pipeline_stats(p);
    json_t *stats = json_loads(text, 0, NULL);
    assert_int_equal(json_unpack(stats, "{ss ss sf s{si} s{sf sf}}", "device", &device,
                                 "bottleneck", &bottleneck, "seconds", &seconds, "frames",
                                 "delivered", &delivered, "latency_ms", "p50", &median, "p99",
                                 &p99),
                     0);
    assert_contains(device, test_device_name());
    assert_string_equal(bottleneck, "probe");
    assert_int_equal(delivered, frames);
    assert_true(seconds >= frames * 0.002 && median >= 2 && p99 >= median && p99 <= seconds * 1000);
    json_decref(stats);
    fwr_free(text);
}

static void assert_trace_shows_slow_probe(fwr_pipeline *p, int frames) {
    int spans = 0, rows = 0;

    assert_ok(fwr_pipeline_write_trace(p, test_scratch("trace.json")));
    json_t *trace = json_load_file(test_scratch("trace.json"), 0, NULL), *event;
    size_t i;
    json_array_foreach(json_object_get(trace, "traceEvents"), i, event) {
        const char *name = json_string_value(json_object_get(event, "name"));

        rows += strcmp(name, "thread_name") == 0;
        spans +=
            strcmp(name, "probe") == 0 && json_number_value(json_object_get(event, "dur")) >= 2000;
    }
    assert_in_range(spans, frames, frames + 1);
    assert_int_equal(rows, test_on_cuda() ? 3 : 1);
    json_decref(trace);
}

static void the_statistics_and_the_trace_show_a_slow_stage(void **state) {
    enum {
        FRAMES = 100
    };
    linear l = {.probe = {.sink = true, .held = true, .on_frame = sleep_briefly}};
    (void)state;

    /* The probe is held for longer than the pushes and copies took, however they were delayed. */
    start_linear(&l, fwr_pipeline_params(.depth = FRAMES, .trace = true));
    const int64_t began = fwr_now();
    for (int i = 0; i < FRAMES; i++)
        must_push(l.in, 0, NULL);
    fwr_pipeline_stop(l.p);
    await_idle(l.p, 1);
    fwr_sleep(fwr_now() - began);
    probe_open(&l.probe);
    assert_ok(fwr_pipeline_finish(l.p, TIMEOUT));

    assert_statistics_show_slow_probe(l.p, FRAMES);
    assert_trace_shows_slow_probe(l.p, FRAMES);
    fwr_pipeline_destroy(l.p);
}

static void one_copy_engine_puts_both_directions_in_one_lane(void **state) {
    fwr_device *device;
    (void)state;

    if (!test_on_cuda())
        test_skip("the CPU device has no copy engines");
    assert_ok(
        fwr_device_open(fwr_device_params(.kind = FWR_DEVICE_CUDA, .copy_engines = 1), &device));

    fwr_pipeline *p = fwr_pipeline_create(device, NULL);
    fwr_port *in = add_grey_input(p, ), *out = fwr_add_output(p, through_device(p, in), NULL);
    fwr_device_close(device);
    assert_ok(fwr_pipeline_start(p));
    for (uint64_t i = 0; i < 100; i++) {
        must_push(in, i, NULL);
        if (i >= 10)
            assert_int_equal(must_pull(out), i - 10);
    }

    char *text = fwr_pipeline_stats(p);
    assert_contains(text, "\"name\": \"download\",\n      \"lane\": \"copy\"");
    assert_contains(text, "\"name\": \"upload\",\n      \"lane\": \"copy\"");
    fwr_free(text);
    fwr_pipeline_destroy(p);
}

static void pipelines_can_be_destroyed_at_any_moment(void **state) {
    const int before = test_fake() ? test_fake()->live_objects() : 0;
    uint64_t random = 5;
    (void)state;

    for (int round = 0; round < 100; round++) {
        linear l = {0};
        fwr_frame *frame;

        start_linear(&l, fwr_pipeline_params(.depth = 1));
        for (uint32_t frames = test_random(&random) % 4; frames > 0; frames--)
            must_push(l.in, frames, NULL);
        assert_ok(fwr_borrow(l.in, TIMEOUT, &frame));
        fwr_pipeline_destroy(l.p);
        assert_true(l.probe.finished);
    }
    if (test_fake())
        assert_int_equal(test_fake()->live_objects(), before);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_error_on_a_worker_reaches_every_waiting_call),
        cmocka_unit_test(an_abort_wakes_every_waiting_call),
        cmocka_unit_test(finishing_times_out_and_can_be_repeated),
        cmocka_unit_test(an_abort_interrupts_a_sink_that_is_stuck_in_closing_its_file),
        cmocka_unit_test(a_call_that_would_wait_for_its_own_stage_is_refused),
        cmocka_unit_test(stages_of_two_pipelines_cannot_wait_for_each_other),
        cmocka_unit_test(a_stage_cannot_destroy_its_own_pipeline),
        cmocka_unit_test(a_stalled_pipeline_says_who_waits_for_what),
        cmocka_unit_test(the_statistics_and_the_trace_show_a_slow_stage),
        cmocka_unit_test(one_copy_engine_puts_both_directions_in_one_lane),
        cmocka_unit_test(pipelines_can_be_destroyed_at_any_moment),
    };

    test_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
