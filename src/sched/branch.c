/* Branches that may drop: which jobs they hold, and which of those may enter. */
#include "sched/branch.h"

#include "sched/dirty.h"

#include <string.h>

void fwr_branch_advance(fwr_branch *branch) {
    while (branch->next && fwr_visit_at(branch->next, branch)->state != FWR_VISIT_UPSTREAM)
        branch->next = TAILQ_NEXT(branch->next, link);
}

bool fwr_branch_admits(const fwr_branch *branch, const fwr_job *job) {
    const fwr_visit_state state = fwr_visit_at(job, branch)->state;

    return state == FWR_VISIT_INSIDE ||
           (state == FWR_VISIT_QUEUED && branch->inside < branch->plan.inside &&
            branch->held[branch->inside] == job);
}

void fwr_branch_step_begins(fwr_branch *branch, fwr_job *job) {
    fwr_visit *visit = fwr_visit_at(job, branch);

    if (visit->state == FWR_VISIT_INSIDE)
        return;
    visit->state = FWR_VISIT_INSIDE;
    branch->inside++;
    /* The next in the queue may enter now, and its first step may be in another lane. */
    fwr_flow_mark_dirty(job->flow);
}

void fwr_branch_step_ends(fwr_branch *branch, fwr_job *job) {
    fwr_visit *visit = fwr_visit_at(job, branch);

    if (--visit->open_steps > 0)
        return;

    if (visit->state != FWR_VISIT_UPSTREAM) {
        int at = 0;

        while (branch->held[at] != job)
            at++;
        branch->count--;
        memmove(&branch->held[at], &branch->held[at + 1],
                (size_t)(branch->count - at) * sizeof job);
        branch->inside -= visit->state == FWR_VISIT_INSIDE;
    }
    visit->state = FWR_VISIT_OVER;
    fwr_branch_advance(branch);
}
