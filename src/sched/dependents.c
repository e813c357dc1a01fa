/* Skips consumers before their producers, so that no step waits for one that was skipped. */
#include "sched/dependents.h"

#include "sched/state.h"
#include "sched/step.h"

static void skip(fwr_job *job, fwr_node *node) {
    fwr_job_skip_dependents(job, node);
    job->open_work -= node->plan.role != FWR_ROLE_PULLED;
    job->dropped_sinks += fwr_role_is_sink(node->plan.role);
    fwr_step_skip(job, node);
}

void fwr_job_skip_branch(fwr_job *job, const fwr_branch *branch) {
    fwr_flow *flow = job->flow;

    for (int i = flow->plan.node_count - 1; i >= 0; i--) {
        if (flow->nodes[i].branch == branch && job->steps[i].progress == FWR_STEP_WAITING)
            skip(job, &flow->nodes[i]);
    }
}

/* A later branch goes as a whole, since a job that lacks one of its inputs is never offered to it.
 */
void fwr_job_skip_dependents(fwr_job *job, const fwr_node *node) {
    for (int i = 0; i < node->consumer_count; i++) {
        fwr_node *consumer = node->consumers[i];

        if (fwr_step_at(job, consumer)->progress != FWR_STEP_WAITING)
            continue;
        if (consumer->branch == node->branch)
            skip(job, consumer);
        else
            fwr_job_skip_branch(job, consumer->branch);
    }
}
