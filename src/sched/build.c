/* Makes and removes flows. */
#include "base/error.h"
#include "sched/admit.h"
#include "sched/dirty.h"
#include "sched/state.h"

#include <stdlib.h>

static void free_flow(fwr_flow *flow) {
    for (int i = 0; flow->nodes && i < flow->plan.node_count; i++) {
        free(flow->nodes[i].consumers);
        free(flow->nodes[i].slots);
        free(flow->nodes[i].queue);
    }
    for (int i = 0; flow->branches && i < flow->plan.branch_count; i++)
        free(flow->branches[i].held);
    if (flow->jobs) {
        free(flow->jobs[0].steps);
        free(flow->jobs[0].visits);
    }
    free(flow->branches);
    free(flow->jobs);
    free(flow->nodes);
    free(flow);
}

static fwr_status make_nodes(fwr_flow *flow, const fwr_node_plan *plans) {
    const int count = flow->plan.node_count;

    flow->nodes = calloc((size_t)count, sizeof *flow->nodes);
    if (!flow->nodes)
        return fwr_out_of_memory();

    for (int i = 0; i < count; i++) {
        fwr_node *node = &flow->nodes[i];

        *node =
            (fwr_node){.plan = plans[i], .flow = flow, .index = i, .free_slots = plans[i].slots};
        node->consumers = calloc((size_t)(count - i), sizeof(fwr_node *));
        node->slots = calloc((size_t)node->plan.slots + 1, sizeof *node->slots);
        node->queue = calloc((size_t)flow->plan.jobs, sizeof(fwr_job *));
        if (!node->consumers || !node->slots || !node->queue)
            return fwr_out_of_memory();

        for (int input = 0; input < node->plan.input_count; input++) {
            fwr_node *producer = fwr_node_input(node, input);

            producer->consumers[producer->consumer_count++] = node;
            producer->kept_slots += node->plan.keeps;
        }
        flow->ordered |= node->plan.ordered;
        flow->pushed_count += node->plan.role == FWR_ROLE_PUSHED;
        flow->reader_count += node->plan.role == FWR_ROLE_READER;
        flow->sink_count += fwr_role_is_sink(node->plan.role);
    }
    return FWR_OK;
}

static void join_branch(fwr_node *node, fwr_branch *branch) {
    node->branch = branch;
    branch->node_count++;
    if (fwr_role_is_sink(node->plan.role))
        branch->sink = node;

    for (int i = 0; i < node->plan.input_count; i++) {
        fwr_node *producer = fwr_node_input(node, i);
        int first = 0;

        if (producer->branch == branch)
            continue;
        branch->input_edges++;
        while (producer->consumers[first]->branch != branch)
            first++;
        if (producer->consumers[first] == node)
            producer->kept_slots += branch->plan.quota;
    }
}

static fwr_status make_branches(fwr_flow *flow, const fwr_branch_plan *plans) {
    flow->branches = calloc((size_t)flow->plan.branch_count + 1, sizeof *flow->branches);
    if (!flow->branches)
        return fwr_out_of_memory();

    for (int i = 0; i < flow->plan.branch_count; i++) {
        flow->branches[i] = (fwr_branch){.plan = plans[i], .index = i};
        flow->branches[i].held = calloc((size_t)plans[i].quota + 1, sizeof(fwr_job *));
        if (!flow->branches[i].held)
            return fwr_out_of_memory();
    }
    for (int i = 0; i < flow->plan.node_count; i++) {
        if (flow->nodes[i].plan.branch)
            join_branch(&flow->nodes[i], &flow->branches[flow->nodes[i].plan.branch - 1]);
    }
    return FWR_OK;
}

static fwr_status check_pools(const fwr_flow *flow) {
    for (int i = 0; i < flow->plan.node_count; i++) {
        const fwr_node *node = &flow->nodes[i];
        const int needed = node->kept_slots + node->plan.urgent_slots + 1;

        if (!fwr_role_is_sink(node->plan.role) && node->plan.slots < needed)
            return fwr_fail(FWR_ERR_USAGE, "a pool has %d frames, but needs %d", node->plan.slots,
                            needed);
    }
    return FWR_OK;
}

static fwr_status make_jobs(fwr_flow *flow) {
    const size_t nodes = (size_t)flow->plan.node_count, branches = (size_t)flow->plan.branch_count;

    flow->jobs = calloc((size_t)flow->plan.jobs, sizeof *flow->jobs);
    if (!flow->jobs)
        return fwr_out_of_memory();

    fwr_job_step *steps = calloc((size_t)flow->plan.jobs * nodes, sizeof *steps);
    fwr_visit *visits = calloc((size_t)flow->plan.jobs * branches + 1, sizeof *visits);
    flow->jobs[0] = (fwr_job){.steps = steps, .visits = visits};
    if (!steps || !visits)
        return fwr_out_of_memory();

    for (int i = 0; i < flow->plan.jobs; i++) {
        flow->jobs[i] = (fwr_job){.flow = flow,
                                  .table_index = i,
                                  .steps = steps + (size_t)i * nodes,
                                  .visits = visits + (size_t)i * branches};
        TAILQ_INSERT_TAIL(&flow->unused, &flow->jobs[i], link);
    }
    flow->unused_count = flow->plan.jobs;
    return FWR_OK;
}

static fwr_status build(fwr_flow *flow, const fwr_flow_plan *plan) {
    FWR_TRY(make_nodes(flow, plan->nodes));
    FWR_TRY(make_branches(flow, plan->branches));
    FWR_TRY(check_pools(flow));
    return make_jobs(flow);
}

fwr_status fwr_flow_create(fwr_sched *sched, const fwr_flow_plan *plan, fwr_flow **result) {
    fwr_flow *flow = calloc(1, sizeof *flow);
    if (!flow)
        return fwr_out_of_memory();

    flow->sched = sched;
    flow->plan = *plan;
    flow->plan.nodes = NULL;
    flow->plan.branches = NULL;
    TAILQ_INIT(&flow->unused);
    TAILQ_INIT(&flow->waiting);
    TAILQ_INIT(&flow->live);

    const fwr_status status = build(flow, plan);
    if (status != FWR_OK) {
        free_flow(flow);
        return status;
    }

    for (int i = 0; i < plan->node_count; i++) {
        if (flow->nodes[i].plan.lane)
            TAILQ_INSERT_TAIL(&flow->nodes[i].plan.lane->nodes, &flow->nodes[i], lane_link);
    }
    TAILQ_INSERT_TAIL(&sched->flows, flow, link);
    sched->urgent_flows += plan->urgent;
    sched->branch_count += plan->branch_count;
    fwr_flow_feed(flow);
    fwr_flow_mark_dirty(flow);
    *result = flow;
    return FWR_OK;
}

void fwr_flow_destroy(fwr_flow *flow) {
    for (int i = 0; i < flow->plan.node_count; i++) {
        if (flow->nodes[i].plan.lane)
            TAILQ_REMOVE(&flow->nodes[i].plan.lane->nodes, &flow->nodes[i], lane_link);
    }
    TAILQ_REMOVE(&flow->sched->flows, flow, link);
    flow->sched->urgent_flows -= flow->plan.urgent;
    flow->sched->branch_count -= flow->plan.branch_count;
    free_flow(flow);
}
