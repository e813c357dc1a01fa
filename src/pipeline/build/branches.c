/* Finds the stages that serve only dropping sinks, and gives them their quotas.
 *
 * Stages that lead to the same sinks, all of which may drop, form a branch. Frames are dropped at
 * its entrance, before any work is spent on them. */
#include "pipeline/build/branches.h"

#include "base/arith.h"
#include "pipeline/run/pipeline.h"

#include <stdlib.h>

/* A sink at half speed then has each frame within 400 ms. */
#define DEFAULT_QUOTA_MS 200

/* Sets of sinks are masks: a bit for each that may drop, and the highest for all others. */
#define BLOCKING (UINT64_C(1) << FWR_MAX_DROPPING_SINKS)

static int default_quota(const fwr_stage *sink) {
    const fwr_rational rate = sink->video.frame_rate;
    const int64_t frames =
        rate.den > 0 ? (int64_t)rate.num * DEFAULT_QUOTA_MS / (rate.den * INT64_C(1000)) : 0;

    return (int)FWR_CLAMP(frames, 2, 48);
}

/* A default leaves the caller's own buffers enough for the rest of the pipeline. */
static int quota_of(const fwr_pipeline *p, const fwr_port *sink) {
    int quota = default_quota(sink->stage);

    if (sink->drop.frames)
        return sink->drop.frames;
    for (int i = 0; i < p->port_count; i++) {
        if (p->ports[i]->stage->kind == FWR_STAGE_INPUT && p->ports[i]->buffers)
            quota = FWR_CLAMP(p->ports[i]->buffer_count / 2, 1, quota);
    }
    return quota;
}

/* Sets `reach` to the sinks that each node leads to, and lists those that may drop. */
static fwr_status find_reachable_sinks(const fwr_pipeline *p, uint64_t *reach,
                                       const fwr_port **sinks) {
    int count = 0;

    for (int i = p->node_count - 1; i >= 0; i--) {
        const fwr_exec_node *node = &p->nodes[i];

        if (node->last->drop.policy != FWR_DROP_NEVER) {
            if (count == FWR_MAX_DROPPING_SINKS)
                return fwr_fail(FWR_ERR_USAGE, "at most %d sinks of a pipeline may drop frames",
                                FWR_MAX_DROPPING_SINKS);
            sinks[count] = node->last;
            reach[i] = UINT64_C(1) << count++;
        } else if (node->last->stage->sink) {
            reach[i] = BLOCKING;
        }
        for (int k = 0; k < node->plan.input_count; k++)
            reach[node->inputs[k]] |= reach[i];
    }
    return FWR_OK;
}

/* A branch that several sinks share drops as little, and as late, as any of them would. */
static fwr_branch_plan plan_branch(const fwr_pipeline *p, uint64_t reach,
                                   const fwr_port *const *sinks) {
    fwr_branch_plan plan = {.drops_newest = true};

    for (int i = 0; i < FWR_MAX_DROPPING_SINKS; i++) {
        if (reach >> i & 1) {
            plan.quota = FWR_MAX(plan.quota, quota_of(p, sinks[i]));
            plan.drops_newest &= sinks[i]->drop.policy == FWR_DROP_NEWEST;
        }
    }
    return plan;
}

fwr_status fwr_pipeline_find_branches(fwr_pipeline *p) {
    uint64_t reach[FWR_MAX_PORTS] = {0};
    const fwr_port *sinks[FWR_MAX_DROPPING_SINKS];

    FWR_TRY(find_reachable_sinks(p, reach, sinks));
    p->branches = calloc((unsigned)p->node_count, sizeof *p->branches);
    if (!p->branches)
        return fwr_out_of_memory();

    for (int i = 0; i < p->node_count; i++) {
        fwr_node_plan *plan = &p->nodes[i].plan;

        if (plan->input_count == 0 || (reach[i] & BLOCKING))
            continue;
        for (int k = 0; k < i && !plan->branch; k++)
            plan->branch = reach[k] == reach[i] ? p->nodes[k].plan.branch : 0;
        if (!plan->branch) {
            p->branches[p->branch_count] = plan_branch(p, reach[i], sinks);
            plan->branch = ++p->branch_count;
        }
        plan->ordered |= p->nodes[i].last->stage->sink;

        /* One job in flight per stage keeps them all busy; the rest of the quota waits at the
         * entrance, where dropping costs nothing. */
        fwr_branch_plan *branch = &p->branches[plan->branch - 1];
        branch->inside = FWR_MAX(FWR_MIN(branch->inside + 1, branch->quota / 2), 1);
    }
    return FWR_OK;
}

int fwr_exec_node_branch_slots(const fwr_exec_node *node) {
    const fwr_pipeline *p = node->pipeline;
    int frames = 0;

    for (int branch = 1; branch <= p->branch_count; branch++) {
        bool fed = false;

        for (int i = 0; branch != node->plan.branch && i < p->node_count; i++)
            fed |= p->nodes[i].plan.branch == branch && fwr_exec_node_feeds(node, &p->nodes[i]);
        frames += fed ? p->branches[branch - 1].quota : 0;
    }
    return frames;
}
