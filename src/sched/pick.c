/* Which step goes next: by sort key, then in turns between nodes, then by age. */
#include "sched/pick.h"

#include "base/arith.h"
#include "sched/branch.h"
#include "sched/slots.h"
#include "sched/state.h"
#include "sched/step.h"

#include <limits.h>

/* After this many starts that passed it, the oldest job of a node has a turn. */
enum {
    MAX_OVERTAKES = 16
};

typedef struct choice {
    fwr_job *job;
    fwr_node *node;
    int channel;
} choice;

/* What the sort key picks, and the oldest job of the node that has waited longest to start one. */
typedef struct choices {
    choice best, fair;
} choices;

static int least_loaded_channel(const fwr_node *node) {
    const int *load = node->plan.lane->load;
    int channel = 0;

    for (int i = 1; i < node->plan.channels; i++) {
        if (load[i] < load[channel])
            channel = i;
    }
    return channel;
}

/* -1 if the job must wait for its channel. */
static int channel_for(const fwr_node *node, const fwr_job *job) {
    const fwr_lane *lane = node->plan.lane;
    if (!lane)
        return 0;

    const bool urgent = lane->urgent_channel && fwr_job_urgent(job);
    int channel;

    if (node->plan.channel_of) {
        channel = fwr_step_at(job, node)->pinned_channel;
    } else if (node->plan.ordered && node->running > 0) {
        /* The channels' order is kept, so changing to or from the urgent one waits for them to
         * empty. */
        if (urgent != (node->channel == lane->channels))
            return -1;
        channel = node->plan.rotates && !urgent ? (node->channel + 1) % node->plan.channels
                                                : node->channel;
    } else {
        channel = urgent ? lane->channels : least_loaded_channel(node);
    }
    return lane->load[channel] < lane->depth ? channel : -1;
}

/* All but the reservation rule, which does not bind the oldest job. */
static fwr_block_reason block_reason(const fwr_node *node, const fwr_job *job, int *channel) {
    const fwr_job_step *step = fwr_step_at(job, node);
    const fwr_role role = node->plan.role;

    if (step->missing > 0)
        return FWR_BLOCKED_INPUT;
    *channel = channel_for(node, job);
    if (*channel < 0)
        return FWR_BLOCKED_LANE;
    if (step->progress == FWR_STEP_RUNNING)
        return FWR_NOT_BLOCKED;

    if (node->branch && !fwr_branch_admits(node->branch, job))
        return FWR_BLOCKED_BRANCH;
    if (node->gate_closed)
        return FWR_BLOCKED_GATE;
    if (!fwr_role_is_sink(role))
        return fwr_slot_free_for(node, fwr_job_urgent(job)) ? FWR_NOT_BLOCKED : FWR_BLOCKED_POOL;

    /* A sink's step needs its new frame beside those that it keeps. */
    const int limit = node->plan.keeps + (role == FWR_ROLE_SINK);
    return node->leased < limit ? FWR_NOT_BLOCKED : FWR_BLOCKED_KEPT;
}

fwr_block_reason fwr_node_block_reason(const fwr_node *node) {
    int channel;

    return node->next ? block_reason(node, node->next, &channel) : FWR_BLOCKED_NO_JOB;
}

static void consider(choices *found, const choice *candidate) {
    const choice *best = &found->best;

    if (!best->job || candidate->job->sort_key > best->job->sort_key ||
        (candidate->job->sort_key == best->job->sort_key &&
         candidate->node->served < best->node->served))
        found->best = *candidate;
}

/* Only a job of higher sort key passes the oldest: others would fill the pool with frames that are
 * not wanted yet. But a channel that has jobs of its own need not idle while the oldest's is busy.
 */
static void search_younger(fwr_node *node, bool any_sort_key, choices *found) {
    /* A reader looks no further ahead than its pool could hold, for the same reason. */
    const bool reader = node->plan.role == FWR_ROLE_READER;
    const int count = reader ? FWR_MIN(node->queued, node->free_slots) : node->queued;
    int spare = INT_MAX;

    for (int i = 0; i < count; i++) {
        choice candidate = {node->queue[i], node, 0};
        const fwr_job *job = candidate.job;

        if (!any_sort_key && job->sort_key <= node->next->sort_key)
            return;
        if (block_reason(node, job, &candidate.channel) != FWR_NOT_BLOCKED)
            continue;

        if (node->plan.slots > 0 && fwr_step_at(job, node)->progress == FWR_STEP_WAITING) {
            if (spare == INT_MAX)
                spare = fwr_slots_to_spare(node);
            if (spare <= (fwr_job_urgent(job) ? 0 : node->plan.urgent_slots))
                continue;
        }
        consider(found, &candidate);
        return;
    }
}

static void search(fwr_node *node, choices *found) {
    choice oldest = {node->next, node, 0};

    if (!oldest.job)
        return;

    const bool can_start = block_reason(node, oldest.job, &oldest.channel) == FWR_NOT_BLOCKED;
    if (can_start) {
        consider(found, &oldest);
        if (!found->fair.job || node->next_served < found->fair.node->next_served)
            found->fair = oldest;
    }
    if (node->queued > 0)
        search_younger(node, node->plan.channel_of && !can_start, found);
}

/* The count is the node's and not the lane's, where it would be reset by any start on a channel
 * that the starving node cannot use. */
static choice decide(const choices *found) {
    if (found->fair.job && ++found->fair.node->overtakes > MAX_OVERTAKES)
        return found->fair;
    return found->best;
}

static bool lane_full(const fwr_lane *lane) {
    for (int channel = 0; channel < lane->channels + lane->urgent_channel; channel++) {
        if (lane->load[channel] < lane->depth)
            return false;
    }
    return true;
}

bool fwr_lane_pick(fwr_lane *lane, fwr_command *command) {
    choices found = {0};
    fwr_node *node;

    if (lane_full(lane))
        return false;
    TAILQ_FOREACH(node, &lane->nodes, lane_link) {
        search(node, &found);
    }
    if (!found.best.job)
        return false;

    const choice chosen = decide(&found);
    *command = (fwr_command){.kind = FWR_COMMAND_START,
                             .flow = chosen.job->flow,
                             .job = chosen.job,
                             .node = chosen.node,
                             .channel = chosen.channel,
                             .piece = fwr_step_at(chosen.job, chosen.node)->started};
    fwr_step_start(chosen.job, chosen.node, chosen.channel);
    return true;
}

bool fwr_node_can_take(fwr_node *pulled) {
    choices found = {0};

    search(pulled, &found);
    return found.best.job != NULL;
}

int fwr_node_take(fwr_node *pulled, fwr_job **job) {
    choices found = {0};

    search(pulled, &found);
    *job = found.best.job ? decide(&found).job : NULL;
    if (!*job)
        return -1;

    fwr_step_start(*job, pulled, 0);
    fwr_step_finished(*job, pulled, 0, FWR_RESULT_DONE);
    return (*job)->steps[pulled->plan.inputs[0]].slot;
}

bool fwr_node_exhausted(const fwr_node *node) {
    return node->flow->closed && !node->next && TAILQ_EMPTY(&node->flow->waiting);
}
