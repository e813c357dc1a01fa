/* The simulator finds no fault in the scheduler, and finds the fault in each broken copy of it. */
#include "support/test.h"

#include <stdlib.h>
#include <string.h>

static void random_schedules_break_no_rule(void **state) {
    (void)state;

    const char *report = test_must_run("'%s' 0 %d", test_built("tests/sched_sim"), SCHEDULES);
    print_message("%s", report);
    assert_contains(report, test_text("%d schedules passed", SCHEDULES));

    /* Each situation that the simulator counts has come up. */
    assert_null(strstr(report, "\n  0 "));
}

/* Runs a broken copy from seed `first` up to its first failure. */
static const char *failure_of(const char *name, unsigned long first) {
    const test_result result =
        test_run("'%s' %lu 20000", test_built(test_text("tests/sched_sim_%s", name)), first);

    assert_contains(result.output, "replay with: ");
    assert_int_not_equal(result.status, 0);
    return result.output;
}

static unsigned long seed_of(const char *failure) {
    return strtoul(strrchr(failure, ' '), NULL, 10);
}

/* One fault breaks several rules, and the first to notice may not be the check in question. */
static void assert_caught(const char *name, const char *message) {
    const char *failure = failure_of(name, 0);

    for (int tries = 0; tries < 50 && !strstr(failure, message); tries++)
        failure = failure_of(name, seed_of(failure) + 1);
    assert_contains(failure, message);
}

static void leaving_no_slot_for_the_oldest_job_is_caught(void **state) {
    (void)state;
    assert_caught("reservation", "deadlock");
}

static void forgetting_the_frames_that_sinks_keep_is_caught(void **state) {
    (void)state;
    assert_caught("kept_frames", "deadlock");
}

static void freeing_a_cancelled_buffer_early_is_caught(void **state) {
    (void)state;
    assert_caught("early_free", "is free while it is held");
}

static void dropping_inheritance_is_caught(void **state) {
    (void)state;
    assert_caught("timeline_inheritance", "but inherits");
    assert_caught("order_inheritance", "but inherits");
}

static void keeping_a_rank_after_its_donor_has_gone_is_caught(void **state) {
    (void)state;
    assert_caught("lasting_rank", "but inherits");
}

static void passing_a_higher_rank_is_caught(void **state) {
    (void)state;
    assert_caught("blind_pick", "of higher rank");
}

static void starving_background_work_is_caught(void **state) {
    (void)state;
    assert_caught("no_turns", "starves");
}

static void keeping_an_urgent_job_from_its_reserved_slot_is_caught(void **state) {
    (void)state;
    assert_caught("urgent_slot", "but is kept out");
}

static void going_on_with_a_cancelled_copy_is_caught(void **state) {
    (void)state;
    assert_caught("deaf_cancel", "has no step left, but does not end");
}

static void missing_a_cycle_is_caught(void **state) {
    (void)state;
    assert_caught("blind_to_order", "a cycle is not refused");
}

static void a_branch_without_a_quota_of_its_own_is_caught(void **state) {
    (void)state;
    assert_caught("no_quota", "a sink that may drop holds up");
}

static void dropping_the_wrong_frame_is_caught(void **state) {
    (void)state;
    assert_caught("wrong_victim", "is free while it is held");
    assert_caught("stale_frames", "is free while it is held");
}

static void working_on_frames_that_will_be_dropped_is_caught(void **state) {
    (void)state;
    assert_caught("open_branch", "enters a branch out of turn");
}

static void dropping_for_only_some_of_the_sinks_is_caught(void **state) {
    (void)state;
    assert_caught("half_a_set", "has no step left, but does not end");
}

static void a_dropped_job_that_never_signals_is_caught(void **state) {
    (void)state;
    assert_caught("silent_drop", "withholds its signal");
}

static void a_failure_prints_the_seed_that_replays_it(void **state) {
    (void)state;

    const char *failure = failure_of("reservation", 0);
    const test_result replay =
        test_run("'%s' %lu", test_built("tests/sched_sim_reservation"), seed_of(failure));

    assert_contains(replay.output, " starts at node ");
    assert_contains(replay.output, failure);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_schedules_break_no_rule),
        cmocka_unit_test(leaving_no_slot_for_the_oldest_job_is_caught),
        cmocka_unit_test(forgetting_the_frames_that_sinks_keep_is_caught),
        cmocka_unit_test(freeing_a_cancelled_buffer_early_is_caught),
        cmocka_unit_test(dropping_inheritance_is_caught),
        cmocka_unit_test(keeping_a_rank_after_its_donor_has_gone_is_caught),
        cmocka_unit_test(passing_a_higher_rank_is_caught),
        cmocka_unit_test(starving_background_work_is_caught),
        cmocka_unit_test(keeping_an_urgent_job_from_its_reserved_slot_is_caught),
        cmocka_unit_test(going_on_with_a_cancelled_copy_is_caught),
        cmocka_unit_test(missing_a_cycle_is_caught),
        cmocka_unit_test(a_branch_without_a_quota_of_its_own_is_caught),
        cmocka_unit_test(dropping_the_wrong_frame_is_caught),
        cmocka_unit_test(working_on_frames_that_will_be_dropped_is_caught),
        cmocka_unit_test(dropping_for_only_some_of_the_sinks_is_caught),
        cmocka_unit_test(a_dropped_job_that_never_signals_is_caught),
        cmocka_unit_test(a_failure_prints_the_seed_that_replays_it),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
