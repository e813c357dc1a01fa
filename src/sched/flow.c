/* Makes and removes flows, and gives out the scheduler's commands. */
#include "base/clock.h"
#include "base/error.h"
#include "sched/private.h"

#include <stdlib.h>

void fwr_sched_init(fwr_sched *sched) {
    *sched = (fwr_sched){.next_deadline = FWR_NEVER};
    TAILQ_INIT(&sched->flows);
    TAILQ_INIT(&sched->changed);
    TAILQ_INIT(&sched->stirred);
    TAILQ_INIT(&sched->ended);
    TAILQ_INIT(&sched->parties);
    TAILQ_INIT(&sched->ready);
    TAILQ_INIT(&sched->to_review);
    TAILQ_INIT(&sched->doubted);
}

void fwr_lane_init(fwr_lane *lane, int ways, int depth, bool urgent_way) {
    *lane = (fwr_lane){.ways = ways, .depth = depth, .urgent_way = urgent_way};
    TAILQ_INIT(&lane->nodes);
}

void fwr_lane_stir(fwr_sched *sched, fwr_lane *lane) {
    if (lane->stirred)
        return;
    lane->stirred = true;
    TAILQ_INSERT_TAIL(&sched->stirred, lane, stirred_link);
}

void fwr_flow_touch(fwr_flow *flow) {
    for (int i = 0; i < flow->plan.node_count; i++) {
        if (flow->nodes[i].plan.lane)
            fwr_lane_stir(flow->sched, flow->nodes[i].plan.lane);
    }
    if (!flow->changed) {
        flow->changed = true;
        TAILQ_INSERT_TAIL(&flow->sched->changed, flow, changed_link);
    }
}

void fwr_node_set_gate(fwr_node *node, bool open) {
    if (open && node->gate_closed)
        fwr_flow_touch(node->flow);
    node->gate_closed = !open;
}

static void free_flow(fwr_flow *flow) {
    for (int i = 0; flow->nodes && i < flow->plan.node_count; i++) {
        free(flow->nodes[i].consumers);
        free(flow->nodes[i].slots);
        free(flow->nodes[i].queue);
    }
    if (flow->jobs)
        free(flow->jobs[0].steps);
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
    const size_t nodes = (size_t)flow->plan.node_count;

    flow->jobs = calloc((size_t)flow->plan.jobs, sizeof *flow->jobs);
    if (!flow->jobs)
        return fwr_out_of_memory();
    fwr_job_step *steps = calloc((size_t)flow->plan.jobs * nodes, sizeof *steps);
    if (!steps)
        return fwr_out_of_memory();

    flow->jobs[0].steps = steps;
    for (int i = 0; i < flow->plan.jobs; i++) {
        flow->jobs[i] = (fwr_job){.flow = flow, .entry = i, .steps = steps + (size_t)i * nodes};
        TAILQ_INSERT_TAIL(&flow->unused, &flow->jobs[i], link);
    }
    flow->unused_count = flow->plan.jobs;
    return FWR_OK;
}

static fwr_status build(fwr_flow *flow, const fwr_node_plan *nodes) {
    FWR_TRY(make_nodes(flow, nodes));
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
    TAILQ_INIT(&flow->unused);
    TAILQ_INIT(&flow->waiting);
    TAILQ_INIT(&flow->live);

    const fwr_status status = build(flow, plan->nodes);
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
    fwr_flow_feed(flow);
    fwr_flow_touch(flow);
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
    free_flow(flow);
}

static bool next_ended_job(fwr_sched *sched, fwr_command *command) {
    fwr_job *job = TAILQ_FIRST(&sched->ended);
    if (!job)
        return false;

    TAILQ_REMOVE(&sched->ended, job, link);
    TAILQ_INSERT_TAIL(&job->flow->unused, job, link);
    job->flow->unused_count++;
    *command = (fwr_command){.kind = FWR_COMMAND_JOB_ENDED, .flow = job->flow, .job = job};
    return true;
}

static bool next_ready_party(fwr_sched *sched, fwr_command *command) {
    fwr_party *party = TAILQ_FIRST(&sched->ready);
    if (!party)
        return false;

    TAILQ_REMOVE(&sched->ready, party, ready_link);
    party->announced = false;
    *command = (fwr_command){.kind = FWR_COMMAND_PARTY_READY, .party = party};
    return true;
}

static bool next_start(fwr_sched *sched, fwr_command *command) {
    for (fwr_lane *lane; (lane = TAILQ_FIRST(&sched->stirred));) {
        if (fwr_lane_pick(lane, command))
            return true;
        TAILQ_REMOVE(&sched->stirred, lane, stirred_link);
        lane->stirred = false;
    }
    return false;
}

static bool next_changed_flow(fwr_sched *sched, fwr_command *command) {
    fwr_flow *flow = TAILQ_FIRST(&sched->changed);
    if (!flow)
        return false;

    TAILQ_REMOVE(&sched->changed, flow, changed_link);
    flow->changed = false;
    flow->drained = flow->closed && flow->unused_count == flow->plan.jobs;
    *command = (fwr_command){.kind = FWR_COMMAND_FLOW_CHANGED, .flow = flow};
    return true;
}

/* Jobs whose waits are over, or that may no longer be needed. A list rather than calls from where
 * that happens, since one job's signal may release the next, down a chain of any length. */
static void review_jobs(fwr_sched *sched) {
    for (fwr_party *party; (party = TAILQ_FIRST(&sched->to_review));) {
        fwr_job *job = party->job;

        TAILQ_REMOVE(&sched->to_review, party, ready_link);
        party->announced = false;
        if (job->obliged && !fwr_party_needed(sched, party))
            fwr_job_halt(job, job->outcome);
        fwr_job_proceed(job);
    }
}

bool fwr_sched_next(fwr_sched *sched, fwr_command *command) {
    fwr_flow *flow;

    /* A job may have come with its deadline already past. */
    if (sched->now >= sched->next_deadline)
        fwr_sched_advance(sched, sched->now);
    review_jobs(sched);
    fwr_sched_rank(sched);
    if (next_ended_job(sched, command) || next_ready_party(sched, command))
        return true;

    TAILQ_FOREACH(flow, &sched->changed, changed_link) {
        fwr_flow_feed(flow);
    }
    fwr_sched_rank(sched);
    return next_start(sched, command) || next_changed_flow(sched, command);
}
