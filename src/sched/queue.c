/* Each node's queue of the jobs that could start there, kept sorted so that picking one does not
 * depend on how many requests are open. */
#include "sched/queue.h"

#include "sched/dirty.h"
#include "sched/state.h"

#include <string.h>

/* Urgent jobs come in bursts, and whole copies that are already queued would hold the next one up.
 */
#define URGENT_PERIOD FWR_SECONDS(2)

static bool goes_before(const fwr_job *a, const fwr_job *b) {
    return a->sort_key != b->sort_key ? a->sort_key > b->sort_key : a->order < b->order;
}

static int lower_bound(const fwr_job *job, const fwr_node *node) {
    int low = 0;

    for (int high = node->queued; low < high;) {
        const int middle = (low + high) / 2;

        if (goes_before(node->queue[middle], job))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void insert(fwr_job *job, fwr_node *node) {
    const int at = lower_bound(job, node);

    memmove(&node->queue[at + 1], &node->queue[at], (size_t)(node->queued - at) * sizeof job);
    node->queue[at] = job;
    node->queued++;
}

static void erase(const fwr_job *job, fwr_node *node) {
    const int at = lower_bound(job, node);

    node->queued--;
    memmove(&node->queue[at], &node->queue[at + 1], (size_t)(node->queued - at) * sizeof job);
}

void fwr_step_enqueue(fwr_job *job, fwr_node *node) {
    fwr_job_step *step = fwr_step_at(job, node);

    if (node->plan.channel_of)
        step->pinned_channel = node->plan.channel_of(node->plan.user, job->position);
    step->queued = !node->plan.ordered;
    if (step->queued)
        insert(job, node);
}

void fwr_step_dequeue(fwr_job *job, fwr_node *node) {
    fwr_job_step *step = fwr_step_at(job, node);

    if (step->queued)
        erase(job, node);
    step->queued = false;
}

void fwr_job_update_sort_key(fwr_job *job) {
    fwr_flow *flow = job->flow;
    const int64_t sort_key = job->participant.rank * (INT64_C(1) << 32) + job->participant.priority;

    if (fwr_job_urgent(job))
        flow->sched->urgent_until = flow->sched->now + URGENT_PERIOD;
    if (job->sort_key == sort_key)
        return;

    for (int i = 0; i < flow->plan.node_count; i++) {
        if (job->steps[i].queued)
            erase(job, &flow->nodes[i]);
    }
    job->sort_key = sort_key;
    for (int i = 0; i < flow->plan.node_count; i++) {
        if (job->steps[i].queued)
            insert(job, &flow->nodes[i]);
    }
    fwr_flow_mark_dirty(flow);
}
