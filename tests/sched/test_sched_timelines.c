/* Waits, signals, inheritance and cycles, each in the smallest case that shows it. */
#include "board.h"

/* Either counter may be NULL. */
static fwr_job_args terms(fwr_counter *wait, uint64_t awaited, fwr_counter *signal,
                          uint64_t signalled) {
    return (fwr_job_args){.timelines = {.wait_count = wait != NULL,
                                        .signal_count = signal != NULL,
                                        .waits = {{wait, awaited, true}},
                                        .signals = {{signal, signalled, false}}}};
}

static void cancel(board *b, fwr_job *job) {
    assert_true(fwr_job_stop(job, FWR_OUTCOME_CANCELLED));
    board_pump(b);
}

static void a_wait_may_come_before_its_signal(void **state) {
    board *b = *state;

    board_player(b, false);
    board_request(b, 0, terms(&b->a, 1, NULL, 0));
    assert_int_equal(b->starts, 0);

    board_request(b, 1, terms(NULL, 0, &b->a, 1));
    assert_int_equal(board_pull(b), 1);
    assert_int_equal(board_pull(b), 0);
}

static void jobs_may_take_turns_with_the_host_on_one_timeline(void **state) {
    board *b = *state;

    board_player(b, true);
    board_request(b, 0, terms(&b->a, 1, &b->a, 2));
    board_request(b, 1, terms(&b->a, 3, &b->a, 4));

    for (int i = 0; i < 2; i++) {
        fwr_counter_raise(&b->a, 2 * i + 1);
        board_pump(b);
        board_finish_all(b);
        assert_int_equal(b->a.value, 2 * i + 2);
    }
}

static void a_cycle_is_refused_and_spelled_out(void **state) {
    board *b = *state;
    const fwr_job_args closing = terms(&b->b, 1, &b->a, 1), own = terms(&b->a, 7, &b->a, 7);
    fwr_job *job;

    board_player(b, false);
    board_request(b, 0, terms(&b->a, 1, &b->b, 1));

    assert_status(fwr_flow_request(b->flow, 1, &closing, &job), FWR_ERR_DEADLOCK);
    assert_contains(fwr_last_error(),
                    "job 1 waits for timeline \"b\" to reach 1, which job 0 signals; "
                    "job 0 waits for timeline \"a\" to reach 1, which job 1 signals");
    assert_status(fwr_flow_request(b->flow, 1, &own, &job), FWR_ERR_DEADLOCK);
    assert_int_equal(b->flow->admitted, 1);
}

static void a_ring_that_another_signaller_opens_is_no_cycle(void **state) {
    board *b = *state;

    board_player(b, false);
    board_request(b, 0, terms(NULL, 0, &b->a, 2));
    board_request(b, 1, terms(&b->a, 1, &b->b, 1));
    board_request(b, 2, terms(&b->b, 1, &b->a, 1));
    for (int i = 0; i < 3; i++)
        assert_int_equal(board_pull(b), i);
}

static void a_rank_passes_down_a_chain_of_waits_and_goes_with_its_lender(void **state) {
    board *b = *state;
    fwr_job_args urgent = terms(&b->b, 1, NULL, 0);

    urgent.priority = 9;
    board_player(b, false);
    const fwr_job *first = board_request(b, 0, terms(NULL, 0, &b->a, 1));
    board_request(b, 1, terms(&b->a, 1, &b->b, 1));
    fwr_job *lender = board_request(b, 2, urgent);
    assert_int_equal(first->participant.rank, 9);

    cancel(b, lender);
    assert_int_equal(first->participant.rank, 0);
}

static void a_cancelled_job_works_on_for_one_that_waits_for_it(void **state) {
    board *b = *state;

    board_player(b, false);
    fwr_job *signaller = board_request(b, 0, terms(NULL, 0, &b->a, 1));
    board_request(b, 1, terms(&b->a, 1, NULL, 0));
    cancel(b, signaller);

    assert_int_equal(board_pull(b), 1);
    assert_int_equal(b->output->outcomes[FWR_OUTCOME_CANCELLED], 1);
}

static void a_cancelled_job_is_let_off_when_its_waiter_goes(void **state) {
    board *b = *state;

    board_player(b, false);
    fwr_job *signaller = board_request(b, 0, terms(NULL, 0, &b->a, 1));
    fwr_job *waiter = board_request(b, 1, terms(&b->a, 1, NULL, 0));
    cancel(b, signaller);

    /* Its last step is under way, so there is nothing left to skip. */
    board_finish(b, 0);
    cancel(b, waiter);
    board_finish_all(b);
    assert_int_equal(b->a.value, 0);
    assert_int_equal(b->ended[FWR_OUTCOME_CANCELLED], 2);
}

static void cancelled_jobs_do_not_keep_each_other_alive(void **state) {
    board *b = *state;

    board_player(b, false);
    fwr_job *one = board_request(b, 0, terms(&b->a, 1, &b->b, 1));
    fwr_job *other = board_request(b, 1, terms(&b->b, 1, &b->a, 2));
    cancel(b, one);
    cancel(b, other);
    assert_int_equal(b->ended[FWR_OUTCOME_CANCELLED], 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        board_test(a_wait_may_come_before_its_signal),
        board_test(jobs_may_take_turns_with_the_host_on_one_timeline),
        board_test(a_cycle_is_refused_and_spelled_out),
        board_test(a_ring_that_another_signaller_opens_is_no_cycle),
        board_test(a_rank_passes_down_a_chain_of_waits_and_goes_with_its_lender),
        board_test(a_cancelled_job_works_on_for_one_that_waits_for_it),
        board_test(a_cancelled_job_is_let_off_when_its_waiter_goes),
        board_test(cancelled_jobs_do_not_keep_each_other_alive),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
