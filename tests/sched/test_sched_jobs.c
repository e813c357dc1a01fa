/* Pools, cancels, deadlines and priorities, each in the smallest case that shows it. */
#include "harness.h"

static const fwr_job_args plain = {0}, urgent = {.priority = 1};

static void a_pool_that_a_sink_could_empty_is_refused(void **state) {
    harness *b = *state;
    fwr_node_plan nodes[] = {{.role = FWR_ROLE_READER, .lane = &b->reading, .slots = 3},
                             {.role = FWR_ROLE_SINK, .lane = &b->computing, .keeps = 3}};

    assert_status(harness_chain(b, nodes, 2, false), FWR_ERR_USAGE);
    assert_contains(fwr_last_error(), "has 3 frames, but needs 4");
}

static void a_cancelled_job_returns_its_slot_only_when_its_step_has_finished(void **state) {
    harness *b = *state;

    harness_player(b, true);
    assert_true(fwr_job_stop(harness_request(b, 0, plain), FWR_OUTCOME_CANCELLED));
    harness_dispatch(b);
    assert_int_equal(b->flow->nodes[0].free_slots, 3);
    assert_int_equal(b->ended[FWR_OUTCOME_CANCELLED], 0);

    harness_finish_all(b);
    assert_int_equal(b->flow->nodes[0].free_slots, 4);
    assert_int_equal(b->ended[FWR_OUTCOME_CANCELLED], 1);
    assert_int_equal(b->starts, 1);
}

static void a_reader_no_longer_wants_a_cancelled_frame(void **state) {
    harness *b = *state;

    harness_player(b, true);
    harness_request(b, 0, plain);
    fwr_job *job = harness_request(b, 7, plain);
    assert_true(fwr_node_wants(&b->flow->nodes[0], 7));

    fwr_job_stop(job, FWR_OUTCOME_CANCELLED);
    assert_false(fwr_node_wants(&b->flow->nodes[0], 7));
}

static void a_job_is_dropped_at_its_deadline(void **state) {
    harness *b = *state;

    harness_player(b, true);
    harness_request(b, 0, plain);
    harness_request(b, 1, (fwr_job_args){.deadline = 100});
    harness_request(b, 2, plain);

    fwr_sched_advance(&b->sched, 99);
    harness_dispatch(b);
    assert_int_equal(b->ended[FWR_OUTCOME_DROPPED], 0);
    fwr_sched_advance(&b->sched, 100);
    harness_dispatch(b);
    assert_int_equal(b->ended[FWR_OUTCOME_DROPPED], 1);

    assert_int_equal(harness_pull(b), 0);
    assert_int_equal(harness_pull(b), 2);
}

static void a_job_that_comes_after_its_deadline_starts_nothing(void **state) {
    harness *b = *state;

    harness_player(b, true);
    fwr_sched_advance(&b->sched, 100);
    harness_request(b, 0, (fwr_job_args){.deadline = 50});
    assert_int_equal(b->starts, 0);
    assert_int_equal(b->ended[FWR_OUTCOME_DROPPED], 1);
}

static void an_urgent_job_passes_through_pools_that_others_have_filled(void **state) {
    harness *b = *state;

    harness_player(b, false);
    for (int i = 0; i < 20; i++)
        harness_request(b, i, plain);
    harness_finish_all(b);
    assert_int_equal(fwr_node_block_reason(&b->flow->nodes[0]), FWR_BLOCKED_POOL);
    assert_int_equal(fwr_node_block_reason(&b->flow->nodes[1]), FWR_BLOCKED_POOL);

    harness_request(b, 99, urgent);
    harness_finish_all(b);
    assert_int_equal(harness_pull(b), 99);
}

static void an_ordered_sink_keeps_order_and_older_jobs_inherit(void **state) {
    harness *b = *state;

    harness_player(b, true);
    const fwr_job *first = harness_request(b, 0, plain);
    fwr_job *second = harness_request(b, 1, urgent);
    assert_int_equal(first->participant.rank, 1);

    fwr_job_rerank(second, 0);
    harness_dispatch(b);
    assert_int_equal(first->participant.rank, 0);

    fwr_job_rerank(second, 5);
    harness_dispatch(b);
    harness_finish_all(b);
    assert_int_equal(harness_pull(b), 0);
    assert_int_equal(harness_pull(b), 1);
}

static void a_background_job_has_its_turn_in_a_flood_of_urgent_ones(void **state) {
    harness *b = *state;
    fwr_node_plan nodes[] = {{.role = FWR_ROLE_READER, .lane = &b->reading, .slots = 4},
                             {.role = FWR_ROLE_SINK, .lane = &b->computing}};

    assert_ok(harness_chain(b, nodes, 2, true));
    harness_request(b, 0, urgent);
    const fwr_job *background = harness_request(b, 1, plain);
    for (int i = 2; i < 50; i++)
        harness_request(b, i, urgent);

    while (background->steps[0].progress == FWR_STEP_WAITING)
        harness_finish(b, 0);

    /* Job 0 came before it, and 16 more have passed it. */
    assert_int_not_equal(b->flow->jobs[17].steps[0].progress, FWR_STEP_WAITING);
    assert_int_equal(b->flow->jobs[18].steps[0].progress, FWR_STEP_WAITING);
}

static void an_urgent_copy_passes_between_the_pieces_of_a_long_one(void **state) {
    harness *b = *state;
    fwr_node_plan nodes[] = {
        {.role = FWR_ROLE_READER, .lane = &b->reading, .slots = 4},
        {.role = FWR_ROLE_FILTER, .lane = &b->computing, .slots = 4, .pieces = 8},
        {.role = FWR_ROLE_PULLED, .keeps = 1}};

    assert_ok(harness_chain(b, nodes, 3, true));
    harness_request(b, 0, urgent);
    harness_pull(b);

    const fwr_job *background = harness_request(b, 1, plain);
    harness_finish(b, 0);
    harness_request(b, 2, urgent);
    harness_finish(b, 1);
    while (!fwr_node_can_take(b->output))
        harness_finish(b, 0);
    assert_int_equal(background->steps[1].finished, 1);
    assert_int_equal(harness_pull(b), 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        harness_test(a_pool_that_a_sink_could_empty_is_refused),
        harness_test(a_cancelled_job_returns_its_slot_only_when_its_step_has_finished),
        harness_test(a_reader_no_longer_wants_a_cancelled_frame),
        harness_test(a_job_is_dropped_at_its_deadline),
        harness_test(a_job_that_comes_after_its_deadline_starts_nothing),
        harness_test(an_urgent_job_passes_through_pools_that_others_have_filled),
        harness_test(an_ordered_sink_keeps_order_and_older_jobs_inherit),
        harness_test(a_background_job_has_its_turn_in_a_flood_of_urgent_ones),
        harness_test(an_urgent_copy_passes_between_the_pieces_of_a_long_one),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
