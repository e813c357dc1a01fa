/* A scheduler that a test drives by hand, one step at a time. */
#ifndef TESTS_SCHED_BOARD_H
#define TESTS_SCHED_BOARD_H

#include "sched/sched.h"
#include "support/test.h"

enum {
    BOARD_JOBS = 64,
    BOARD_NODES = 5
};

typedef struct board {
    fwr_sched sched;
    fwr_lane reading, computing, writing; /* each takes one step at a time */
    fwr_counter a, b;
    fwr_flow *flow;
    fwr_node *output;

    fwr_command running[BOARD_JOBS]; /* in the order of their starts */
    int running_count;
    int starts;
    int ended[FWR_OUTCOMES];
} board;

/* A cmocka test whose state is an empty board. */
#define board_test(test) cmocka_unit_test_setup_teardown(test, board_set_up, board_tear_down)
int board_set_up(void **state);
int board_tear_down(void **state);

/* Makes the nodes a chain, each reading the one before. */
fwr_status board_chain(board *b, fwr_node_plan *nodes, int count, bool on_demand);

/* A reader on demand, a kernel and an output, with one slot of each pool for urgent jobs. */
void board_player(board *b, bool ordered);

/* Takes all commands; call it after each event. */
void board_pump(board *b);

/* These pump. */
fwr_job *board_request(board *b, int64_t position, fwr_job_args terms);
void board_finish(board *b, int running);
void board_finish_all(board *b);

/* Finishes steps until the output has a frame; takes it, gives it back and returns its position. */
int64_t board_pull(board *b);

#endif
