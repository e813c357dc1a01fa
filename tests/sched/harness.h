/* A scheduler that a test drives by hand, one step at a time. */
#ifndef TESTS_SCHED_HARNESS_H
#define TESTS_SCHED_HARNESS_H

#include "sched/sched.h"
#include "support/test.h"

enum {
    HARNESS_JOBS = 64,
    HARNESS_NODES = 5
};

typedef struct harness {
    fwr_sched sched;
    fwr_lane reading, computing, writing; /* each takes one step at a time */
    fwr_counter a, b;
    fwr_flow *flow;
    fwr_node *output;

    fwr_command running[HARNESS_JOBS]; /* in the order of their starts */
    int running_count;
    int starts;
    int ended[FWR_OUTCOMES];
} harness;

/* A cmocka test whose state is an empty harness. */
#define harness_test(test) cmocka_unit_test_setup_teardown(test, harness_set_up, harness_tear_down)
int harness_set_up(void **state);
int harness_tear_down(void **state);

/* Makes the nodes a chain, each reading the one before. */
fwr_status harness_chain(harness *b, fwr_node_plan *nodes, int count, bool on_demand);

/* A reader on demand, a kernel and an output, with one slot of each pool for urgent jobs. */
void harness_player(harness *b, bool ordered);

/* Takes all commands; call it after each event. */
void harness_dispatch(harness *b);

/* These dispatch. */
fwr_job *harness_request(harness *b, int64_t position, fwr_job_args args);
void harness_finish(harness *b, int running);
void harness_finish_all(harness *b);

/* Finishes steps until the output has a frame; takes it, gives it back and returns its position. */
int64_t harness_pull(harness *b);

#endif
