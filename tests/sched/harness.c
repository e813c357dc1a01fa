/* A scheduler that a test drives by hand. */
#include "harness.h"

#include <stdlib.h>
#include <string.h>

int harness_set_up(void **state) {
    harness *b = *state = calloc(1, sizeof *b);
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

int harness_tear_down(void **state) {
    harness *b = *state;

    if (b->flow)
        fwr_flow_destroy(b->flow);
    free(b);
    return 0;
}

fwr_status harness_chain(harness *b, fwr_node_plan *nodes, int count, bool on_demand) {
    static const int before[HARNESS_NODES] = {-1, 0, 1, 2, 3};
    const fwr_flow_plan plan = {
        .node_count = count, .nodes = nodes, .jobs = HARNESS_JOBS, .on_demand = on_demand};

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

void harness_player(harness *b, bool ordered) {
    fwr_node_plan nodes[] = {
        {.role = FWR_ROLE_READER, .lane = &b->reading, .slots = 4, .urgent_slots = 1},
        {.role = FWR_ROLE_FILTER, .lane = &b->computing, .slots = 5, .urgent_slots = 1},
        {.role = FWR_ROLE_PULLED, .keeps = 1, .ordered = ordered},
    };

    assert_ok(harness_chain(b, nodes, 3, true));
}

void harness_dispatch(harness *b) {
    for (fwr_command command; fwr_sched_next(&b->sched, &command);) {
        if (command.kind == FWR_COMMAND_JOB_ENDED)
            b->ended[command.job->outcome]++;
        if (command.kind == FWR_COMMAND_START) {
            b->running[b->running_count++] = command;
            b->starts++;
        }
    }
}

fwr_job *harness_request(harness *b, int64_t position, fwr_job_args args) {
    fwr_job *job = NULL;

    assert_ok(fwr_flow_request(b->flow, position, &args, &job));
    harness_dispatch(b);
    return job;
}

void harness_finish(harness *b, int running) {
    assert_true(running < b->running_count);

    const fwr_command step = b->running[running];
    b->running_count--;
    memmove(&b->running[running], &b->running[running + 1],
            (size_t)(b->running_count - running) * sizeof step);
    fwr_step_finished(step.job, step.node, step.channel, FWR_RESULT_DONE);
    harness_dispatch(b);
}

void harness_finish_all(harness *b) {
    while (b->running_count > 0)
        harness_finish(b, 0);
}

int64_t harness_pull(harness *b) {
    fwr_job *job;

    while (!fwr_node_can_take(b->output))
        harness_finish(b, 0);

    const int slot = fwr_node_take(b->output, &job);
    const int64_t position = job->position;
    fwr_node_release(b->output, slot);
    harness_dispatch(b);
    return position;
}
