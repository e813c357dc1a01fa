/* Offers jobs to branches that may drop, and chooses which to drop when one is over its quota. */
#include "sched/drop.h"

#include "sched/branch.h"
#include "sched/dependents.h"
#include "sched/dirty.h"
#include "sched/job.h"
#include "sched/state.h"
#include "sched/step.h"

/* A job that has been made ready for the sink is kept, since that work would be wasted, until a
 * whole quota of others has been dropped behind it. By then it is too old to be of use. */
static fwr_job *stale_job(const fwr_branch *branch) {
    fwr_job *stale = NULL;

    for (int i = branch->inside - 1; branch->sink && i >= 0; i--) {
        fwr_job *job = branch->held[i];
        const fwr_job_step *step = fwr_step_at(job, branch->sink);

        if (step->progress == FWR_STEP_WAITING && step->missing == 0 &&
            ++fwr_visit_at(job, branch)->drops_survived > branch->plan.quota)
            stale = job;
    }
    return stale;
}

static fwr_job *choose_victim(const fwr_branch *branch) {
    if (branch->plan.drops_newest)
        return branch->held[branch->count - 1];

    fwr_job *stale = stale_job(branch);
    return stale ? stale : branch->held[branch->inside];
}

bool fwr_branch_offer(fwr_branch *branch, fwr_command *command) {
    fwr_job *job = branch->next;

    if (!job || fwr_visit_at(job, branch)->missing > 0)
        return false;

    fwr_job_admit(job);
    fwr_visit_at(job, branch)->state = FWR_VISIT_QUEUED;
    branch->held[branch->count++] = job;
    fwr_branch_advance(branch);
    fwr_flow_mark_dirty(job->flow);
    *command =
        (fwr_command){.kind = FWR_COMMAND_OFFERED, .flow = job->flow, .job = job, .branch = branch};

    if (branch->count > branch->plan.quota)
        job->flow->sched->overfull = branch;
    return true;
}

void fwr_branch_trim(fwr_branch *branch) {
    fwr_job *victim = choose_victim(branch);

    victim->flow->sched->overfull = NULL;
    fwr_job_skip_branch(victim, branch);
    fwr_job_try_retire(victim);
}

bool fwr_branch_shed(fwr_branch *branch) {
    const int before = branch->count;

    for (int i = branch->count - 1; i >= 0; i--) {
        fwr_job *job = branch->held[i];
        const fwr_job_step *last = branch->sink ? fwr_step_at(job, branch->sink) : NULL;

        if (i >= branch->inside ||
            (last && last->progress == FWR_STEP_WAITING && last->missing == 0)) {
            fwr_job_skip_branch(job, branch);
            fwr_job_try_retire(job);
            fwr_flow_mark_dirty(job->flow);
        }
    }
    return branch->count < before;
}
