/* Timelines between host threads, jobs and deferred launches. */
#include "linear.h"

#include "base/error.h"
#include "base/os/clock.h"

#include <stdio.h>

#define waits_for(timeline, value) .waits = &(fwr_point){timeline, value}, .wait_count = 1
#define signals(timeline, value) .signals = &(fwr_point){timeline, value}, .signal_count = 1

static fwr_timeline *named(const char *name) {
    fwr_timeline *timeline = fwr_timeline_create(test_device(), fwr_timeline_params(.name = name));

    assert_non_null(timeline);
    return timeline;
}

/* With capacity for all the jobs that these tests queue. */
static void start_deep(linear *l) {
    start_linear(l, fwr_pipeline_params(.depth = 10));
}

static void *signal_late(void *timeline) {
    fwr_sleep(SHORT_WAIT);
    fwr_timeline_signal(timeline, 5);
    return NULL;
}

static void a_thread_may_wait_before_the_signal_and_without_a_pipeline(void **state) {
    fwr_timeline *t = named("frames");
    const int64_t limit = fwr_deadline(TIMEOUT);
    fwr_thread thread;
    (void)state;

    assert_ok(fwr_thread_start(&thread, "signaller", signal_late, t));
    assert_ok(fwr_timeline_wait(t, 3, NULL, TIMEOUT));
    assert_true(fwr_now() < limit); /* the signal woke it */
    fwr_thread_join(&thread);
    assert_ok(fwr_timeline_signal(t, 2));
    assert_int_equal(fwr_timeline_value(t), 5);

    assert_status(fwr_timeline_wait(t, 6, NULL, SHORT_WAIT), FWR_TIMEOUT);
    assert_contains(fwr_last_error(), "timeline \"frames\" to reach 6; it is at 5");
    assert_ok(fwr_timeline_destroy(t));
}

static void timeouts_keep_their_fractions(void **state) {
    (void)state;
    assert_int_equal(FWR_SECONDS(0.5), 500000000);
    assert_int_equal(FWR_MS(0.25), 250000);
    assert_int_equal(FWR_SECONDS(3), INT64_C(3000000000));
}

static void a_job_waits_for_its_signal_and_signals_before_it_is_pulled(void **state) {
    fwr_timeline *go = named("go"), *done = named("done");
    linear l = {.probe.pure = true};
    (void)state;

    start_deep(&l);
    const fwr_job_id waiting =
        must_push(l.in, 0, fwr_job_params(waits_for(go, 1), signals(done, 1)));
    must_push(l.in, 1, NULL);
    assert_int_equal(must_pull(l.out), 1);

    assert_status(fwr_job_wait(l.p, waiting, SHORT_WAIT), FWR_TIMEOUT);
    assert_contains(fwr_last_error(), "timeline \"go\" to reach 1");
    char *text = fwr_pipeline_explain(l.p);
    assert_contains(text, "job 1 waits for timeline \"go\" to reach 1; it is at 0, and nobody has");
    fwr_free(text);
    assert_status(fwr_timeline_destroy(go), FWR_ERR_USAGE);

    assert_ok(fwr_timeline_signal(go, 1));
    assert_ok(fwr_timeline_wait(done, 1, NULL, TIMEOUT));
    assert_int_equal(must_pull(l.out), 0);

    fwr_pipeline_destroy(l.p);
    assert_ok(fwr_timeline_destroy(go));
    assert_ok(fwr_timeline_destroy(done));
}

static void a_wait_that_closes_a_cycle_is_refused_with_the_cycle(void **state) {
    fwr_timeline *a = named("a"), *b = named("b");
    linear l = {0};
    (void)state;

    start_deep(&l);
    must_push(l.in, 0, fwr_job_params(waits_for(a, 1), signals(b, 1)));

    assert_status(fwr_timeline_wait(b, 1, fwr_wait_params(signals(a, 1)), FWR_FOREVER),
                  FWR_ERR_DEADLOCK);
    assert_contains(fwr_last_error(),
                    "a waiting thread waits for timeline \"b\" to reach 1, which job 1 "
                    "signals; job 1 waits for timeline \"a\" to reach 1");

    assert_status(push_numbered(l.in, 1, fwr_job_params(signals(a, 1)), TIMEOUT, NULL),
                  FWR_ERR_DEADLOCK);
    assert_contains(fwr_last_error(), "job 2 comes after job 1 in a pipeline that keeps order");

    assert_ok(fwr_timeline_signal(a, 1));
    assert_int_equal(must_pull(l.out), 0);
    assert_ok(fwr_pipeline_finish(l.p, TIMEOUT));
    assert_counts(l.p, NULL, 1, 0, 0, 0);
    fwr_pipeline_destroy(l.p);
    assert_ok(fwr_timeline_destroy(a));
    assert_ok(fwr_timeline_destroy(b));
}

/* Queues five jobs behind a held one, of which the last signals, and says when that one was run. */
static int position_of_signaller(bool no_inheritance, bool cancel_waiter, bool cancel_signaller) {
    fwr_timeline *t = named("last");
    linear background = {.probe = {.pure = true, .held = true}}, urgent = {0};
    int position = -1;

    start_deep(&background);
    start_deep(&urgent);
    must_push(background.in, 0, NULL);
    probe_await(&background.probe, 1);
    for (uint64_t i = 1; i < 5; i++)
        must_push(background.in, i, NULL);

    const fwr_job_id signaller = must_push(background.in, 5, fwr_job_params(signals(t, 1)));
    const fwr_job_id waiter =
        must_push(urgent.in, 9,
                  fwr_job_params(.priority = 1, .no_inheritance = no_inheritance, waits_for(t, 1)));
    if (cancel_signaller)
        assert_ok(fwr_job_cancel(background.p, signaller));
    if (cancel_waiter)
        assert_ok(fwr_job_cancel(urgent.p, waiter));
    await_idle(background.p, 1);
    probe_open(&background.probe);

    for (int i = cancel_signaller; i < 6; i++)
        assert_true(must_pull(background.out) < 5 || !cancel_signaller);
    assert_ok(fwr_pipeline_finish(background.p, TIMEOUT));
    if (!cancel_waiter)
        assert_int_equal(must_pull(urgent.out), 9);
    for (int i = 0; i < background.probe.entered; i++)
        position = background.probe.seen[i] == 5 ? i : position;

    fwr_pipeline_destroy(urgent.p);
    fwr_pipeline_destroy(background.p);
    assert_ok(fwr_timeline_destroy(t));
    return position;
}

static void a_signaller_inherits_priority_for_as_long_as_the_waiter_lives(void **state) {
    (void)state;
    assert_int_equal(position_of_signaller(false, false, false), 1);
    assert_int_equal(position_of_signaller(true, false, false), 5);
    assert_int_equal(position_of_signaller(false, true, false), 5);
}

static void a_cancelled_job_works_on_only_while_another_needs_its_signal(void **state) {
    (void)state;
    assert_int_equal(position_of_signaller(false, false, true), 1);
    assert_int_equal(position_of_signaller(false, true, true), -1);
}

typedef struct launch {
    fwr_timeline *wait_inside, *ran;
    fwr_status status, inside;
    char message[128];
} launch;

static fwr_status note_launch(void *user, void *stream, fwr_status status) {
    launch *l = user;
    (void)stream;

    l->status = status;
    snprintf(l->message, sizeof l->message, "%s", status == FWR_OK ? "" : fwr_last_error());
    if (l->wait_inside)
        l->inside = fwr_timeline_wait(l->wait_inside, 1, NULL, FWR_FOREVER);
    return fwr_timeline_signal(l->ran, 1);
}

static void a_deferred_launch_runs_after_the_signal_and_passes_it_on(void **state) {
    fwr_timeline *go = named("go"), *done = named("done");
    launch l = {.wait_inside = done, .ran = named("ran")};
    (void)state;

    assert_ok(fwr_timeline_defer(
        go, 2, fwr_defer_params(.launch = note_launch, .user = &l, signals(done, 1))));
    assert_ok(fwr_timeline_signal(go, 1));
    assert_status(fwr_timeline_wait(l.ran, 1, NULL, SHORT_WAIT), FWR_TIMEOUT);

    assert_ok(fwr_timeline_signal(go, 2));
    assert_ok(fwr_timeline_wait(done, 1, NULL, TIMEOUT));
    assert_int_equal(l.status, FWR_OK);
    assert_int_equal(l.inside, FWR_ERR_DEADLOCK);

    assert_ok(fwr_timeline_destroy(go));
    assert_ok(fwr_timeline_destroy(done));
    assert_ok(fwr_timeline_destroy(l.ran));
}

static void a_deferred_launch_that_is_never_signalled_times_out(void **state) {
    fwr_timeline *go = named("go"), *done = named("done");
    launch l = {.ran = named("ran")};
    const fwr_defer_params *params = fwr_defer_params(.launch = note_launch, .user = &l,
                                                      .timeout = SHORT_WAIT, signals(done, 1));
    (void)state;

    assert_ok(fwr_timeline_defer(go, 7, params));
    assert_ok(fwr_timeline_wait(l.ran, 1, NULL, TIMEOUT));
    assert_int_equal(l.status, FWR_TIMEOUT);
    assert_contains(l.message, "timeline \"go\" to reach 7");

    assert_ok(fwr_timeline_destroy(go));
    assert_int_equal(fwr_timeline_value(done), 0);
    assert_ok(fwr_timeline_destroy(done));
    assert_ok(fwr_timeline_destroy(l.ran));
}

static void no_more_launches_are_open_than_declared(void **state) {
    fwr_timeline *go = fwr_timeline_create(test_device(), fwr_timeline_params(.max_pending = 1));
    launch l = {.ran = named("ran")};
    const fwr_defer_params *params = fwr_defer_params(.launch = note_launch, .user = &l);
    (void)state;

    assert_ok(fwr_timeline_defer(go, 7, params));
    assert_status(fwr_timeline_defer(go, 8, params), FWR_TIMEOUT);
    assert_ok(fwr_timeline_signal(go, 7));
    assert_ok(fwr_timeline_destroy(go));
    assert_int_equal(fwr_timeline_value(l.ran), 1);
    assert_ok(fwr_timeline_destroy(l.ran));
}

static fwr_status wait_for_own_job(probe *pr, uint64_t tag) {
    (void)tag;
    return fwr_timeline_wait(pr->user, 1, NULL, FWR_FOREVER);
}

static void a_stage_cannot_wait_for_a_job_that_has_yet_to_pass_it(void **state) {
    fwr_timeline *t = named("own");
    linear l = {.probe = {.on_frame = wait_for_own_job, .user = t}};
    (void)state;

    start_deep(&l);
    must_push(l.in, 0, fwr_job_params(signals(t, 1)));
    assert_status(fwr_pipeline_wait(l.p, TIMEOUT), FWR_ERR_DEADLOCK);
    assert_contains(fwr_last_error(), "probe: a callback waits for timeline \"own\"");
    fwr_pipeline_destroy(l.p);
    assert_ok(fwr_timeline_destroy(t));
}

static void a_stage_may_alternate_with_the_host_on_its_jobs_timeline(void **state) {
    fwr_timeline *t = named("alternating");
    linear l = {.probe = {.on_frame = wait_for_own_job, .user = t}};
    (void)state;

    start_deep(&l);
    must_push(l.in, 0, fwr_job_params(signals(t, 2)));
    probe_await(&l.probe, 1);
    assert_status(fwr_pipeline_wait(l.p, SHORT_WAIT), FWR_TIMEOUT);
    assert_ok(fwr_timeline_signal(t, 1));
    assert_ok(fwr_timeline_wait(t, 2, NULL, TIMEOUT));
    fwr_pipeline_destroy(l.p);
    assert_ok(fwr_timeline_destroy(t));
}

static void an_abort_ends_the_wait_of_a_stage(void **state) {
    fwr_timeline *t = named("never");
    linear l = {.probe = {.on_frame = wait_for_own_job, .user = t}};
    (void)state;

    start_deep(&l);
    must_push(l.in, 0, NULL);
    probe_await(&l.probe, 1);
    assert_status(fwr_pipeline_finish(l.p, SHORT_WAIT), FWR_TIMEOUT);
    fwr_pipeline_abort(l.p);
    assert_status(fwr_pipeline_wait(l.p, TIMEOUT), FWR_CANCELLED);
    fwr_pipeline_destroy(l.p);
    assert_ok(fwr_timeline_destroy(t));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_thread_may_wait_before_the_signal_and_without_a_pipeline),
        cmocka_unit_test(timeouts_keep_their_fractions),
        cmocka_unit_test(a_job_waits_for_its_signal_and_signals_before_it_is_pulled),
        cmocka_unit_test(a_wait_that_closes_a_cycle_is_refused_with_the_cycle),
        cmocka_unit_test(a_signaller_inherits_priority_for_as_long_as_the_waiter_lives),
        cmocka_unit_test(a_cancelled_job_works_on_only_while_another_needs_its_signal),
        cmocka_unit_test(a_deferred_launch_runs_after_the_signal_and_passes_it_on),
        cmocka_unit_test(a_deferred_launch_that_is_never_signalled_times_out),
        cmocka_unit_test(no_more_launches_are_open_than_declared),
        cmocka_unit_test(a_stage_cannot_wait_for_a_job_that_has_yet_to_pass_it),
        cmocka_unit_test(a_stage_may_alternate_with_the_host_on_its_jobs_timeline),
        cmocka_unit_test(an_abort_ends_the_wait_of_a_stage),
    };

    test_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
