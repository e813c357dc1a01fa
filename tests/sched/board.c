/* A scheduler that a test drives by hand. */
#include "board.h"

#include <stdlib.h>
#include <string.h>

int board_set_up(void **state) {
    board *b = *state = calloc(1, sizeof *b);
    if (!b)
        return -1;

    fwr_sched_init(&b->sched);
    fwr_lane_init(&b->reading, 1, 1, false);
    fwr_lane_init(&b->computing, 1, 1, false);
    fwr_lane_init(&b->writing, 1, 1, false);
    fwr_counter_init(&b->a, &b->sched, "a", 0);
    fwr_counter_init(&b->b, &b->sched, "b", 0);
    return 0;
}

int board_tear_down(void **state) {
    board *b = *state;

    if (b->flow)
        fwr_flow_destroy(b->flow);
    free(b);
    return 0;
}

fwr_status board_chain(board *b, fwr_node_plan *nodes, int count, bool on_demand) {
    static const int before[BOARD_NODES] = {-1, 0, 1, 2, 3};
    const fwr_flow_plan plan = {
        .node_count = count, .nodes = nodes, .jobs = BOARD_JOBS, .on_demand = on_demand};

    for (int i = 0; i < count; i++) {
        nodes[i].input_count = i > 0;
        nodes[i].inputs = &before[i];
        nodes[i].channels += !nodes[i].channels;
        nodes[i].pieces += !nodes[i].pieces;
    }

    const fwr_status status = fwr_flow_create(&b->sched, &plan, &b->flow);
    if (status == FWR_OK)
        b->output = &b->flow->nodes[count - 1];
    return status;
}

void board_player(board *b, bool ordered) {
    fwr_node_plan nodes[] = {
        {.role = FWR_ROLE_READER, .lane = &b->reading, .slots = 4, .urgent_slots = 1},
        {.role = FWR_ROLE_FILTER, .lane = &b->computing, .slots = 5, .urgent_slots = 1},
        {.role = FWR_ROLE_PULLED, .keeps = 1, .ordered = ordered},
    };

    assert_ok(board_chain(b, nodes, 3, true));
}

void board_pump(board *b) {
    for (fwr_command command; fwr_sched_next(&b->sched, &command);) {
        if (command.kind == FWR_COMMAND_JOB_ENDED)
            b->ended[command.job->outcome]++;
        if (command.kind == FWR_COMMAND_START) {
            b->running[b->running_count++] = command;
            b->starts++;
        }
    }
}

fwr_job *board_request(board *b, int64_t position, fwr_job_args terms) {
    fwr_job *job = NULL;

    assert_ok(fwr_flow_request(b->flow, position, &terms, &job));
    board_pump(b);
    return job;
}

void board_finish(board *b, int running) {
    assert_true(running < b->running_count);

    const fwr_command step = b->running[running];
    b->running_count--;
    memmove(&b->running[running], &b->running[running + 1],
            (size_t)(b->running_count - running) * sizeof step);
    fwr_step_finished(step.job, step.node, step.channel, FWR_RESULT_DONE);
    board_pump(b);
}

void board_finish_all(board *b) {
    while (b->running_count > 0)
        board_finish(b, 0);
}

int64_t board_pull(board *b) {
    fwr_job *job;

    while (!fwr_node_can_take(b->output))
        board_finish(b, 0);

    const int slot = fwr_node_take(b->output, &job);
    const int64_t position = job->position;
    fwr_node_release(b->output, slot);
    board_pump(b);
    return position;
}
