/* Waits, signals, inheritance and cycles, each in the smallest case that shows it. */
#include "harness.h"

/* Either counter may be NULL. */
static fwr_job_args args(fwr_counter *wait, uint64_t awaited, fwr_counter *signal,
                         uint64_t signalled) {
    return (fwr_job_args){.timelines = {.wait_count = wait != NULL,
                                        .signal_count = signal != NULL,
                                        .waits = {{wait, awaited, true}},
                                        .signals = {{signal, signalled, false}}}};
}

static void cancel(harness *b, fwr_job *job) {
    assert_true(fwr_job_stop(job, FWR_OUTCOME_CANCELLED));
    harness_dispatch(b);
}

static void a_wait_may_come_before_its_signal(void **state) {
    harness *b = *state;

    harness_player(b, false);
    harness_request(b, 0, args(&b->a, 1, NULL, 0));
    assert_int_equal(b->starts, 0);

    harness_request(b, 1, args(NULL, 0, &b->a, 1));
    assert_int_equal(harness_pull(b), 1);
    assert_int_equal(harness_pull(b), 0);
}

static void jobs_may_take_turns_with_the_host_on_one_timeline(void **state) {
    harness *b = *state;

    harness_player(b, true);
    harness_request(b, 0, args(&b->a, 1, &b->a, 2));
    harness_request(b, 1, args(&b->a, 3, &b->a, 4));

    for (int i = 0; i < 2; i++) {
        fwr_counter_raise(&b->a, 2 * i + 1);
        harness_dispatch(b);
        harness_finish_all(b);
        assert_int_equal(b->a.value, 2 * i + 2);
    }
}

static void a_cycle_is_refused_and_spelled_out(void **state) {
    harness *b = *state;
    const fwr_job_args closing = args(&b->b, 1, &b->a, 1), own = args(&b->a, 7, &b->a, 7);
    fwr_job *job;

    harness_player(b, false);
    harness_request(b, 0, args(&b->a, 1, &b->b, 1));

    assert_status(fwr_flow_request(b->flow, 1, &closing, &job), FWR_ERR_DEADLOCK);
    assert_contains(fwr_last_error(),
                    "job 2 waits for timeline \"b\" to reach 1, which job 1 signals; "
                    "job 1 waits for timeline \"a\" to reach 1, which job 2 signals");
    assert_status(fwr_flow_request(b->flow, 1, &own, &job), FWR_ERR_DEADLOCK);
    assert_int_equal(b->flow->admitted, 1);
}

static void a_loop_that_another_signaller_opens_is_no_deadlock(void **state) {
    harness *b = *state;

    harness_player(b, false);
    harness_request(b, 0, args(NULL, 0, &b->a, 2));
    harness_request(b, 1, args(&b->a, 1, &b->b, 1));
    harness_request(b, 2, args(&b->b, 1, &b->a, 1));
    for (int i = 0; i < 3; i++)
        assert_int_equal(harness_pull(b), i);
}

static void a_rank_passes_down_a_chain_of_waits_and_goes_with_its_donor(void **state) {
    harness *b = *state;
    fwr_job_args urgent = args(&b->b, 1, NULL, 0);

    urgent.priority = 9;
    harness_player(b, false);
    const fwr_job *first = harness_request(b, 0, args(NULL, 0, &b->a, 1));
    harness_request(b, 1, args(&b->a, 1, &b->b, 1));
    fwr_job *lender = harness_request(b, 2, urgent);
    assert_int_equal(first->participant.rank, 9);

    cancel(b, lender);
    assert_int_equal(first->participant.rank, 0);
}

static void a_cancelled_job_works_on_for_one_that_waits_for_it(void **state) {
    harness *b = *state;

    harness_player(b, false);
    fwr_job *signaller = harness_request(b, 0, args(NULL, 0, &b->a, 1));
    harness_request(b, 1, args(&b->a, 1, NULL, 0));
    cancel(b, signaller);

    assert_int_equal(harness_pull(b), 1);
    assert_int_equal(b->output->outcomes[FWR_OUTCOME_CANCELLED], 1);
}

static void a_cancelled_job_stops_when_its_waiter_goes(void **state) {
    harness *b = *state;

    harness_player(b, false);
    fwr_job *signaller = harness_request(b, 0, args(NULL, 0, &b->a, 1));
    fwr_job *waiter = harness_request(b, 1, args(&b->a, 1, NULL, 0));
    cancel(b, signaller);

    /* Its last step is under way, so there is nothing left to skip. */
    harness_finish(b, 0);
    cancel(b, waiter);
    harness_finish_all(b);
    assert_int_equal(b->a.value, 0);
    assert_int_equal(b->ended[FWR_OUTCOME_CANCELLED], 2);
}

static void cancelled_jobs_do_not_keep_each_other_alive(void **state) {
    harness *b = *state;

    harness_player(b, false);
    fwr_job *one = harness_request(b, 0, args(&b->a, 1, &b->b, 1));
    fwr_job *other = harness_request(b, 1, args(&b->b, 1, &b->a, 2));
    cancel(b, one);
    cancel(b, other);
    assert_int_equal(b->ended[FWR_OUTCOME_CANCELLED], 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        harness_test(a_wait_may_come_before_its_signal),
        harness_test(jobs_may_take_turns_with_the_host_on_one_timeline),
        harness_test(a_cycle_is_refused_and_spelled_out),
        harness_test(a_loop_that_another_signaller_opens_is_no_deadlock),
        harness_test(a_rank_passes_down_a_chain_of_waits_and_goes_with_its_donor),
        harness_test(a_cancelled_job_works_on_for_one_that_waits_for_it),
        harness_test(a_cancelled_job_stops_when_its_waiter_goes),
        harness_test(cancelled_jobs_do_not_keep_each_other_alive),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
