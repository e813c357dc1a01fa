/* Queries on the scheduler's structs, for its own files. */
#ifndef FWR_SCHED_STATE_H
#define FWR_SCHED_STATE_H

#include "sched/sched.h"

/* The priority of a job that has been halted, and so donates nothing. */
#define FWR_NO_PRIORITY (-(1 << 30))

static inline bool fwr_role_is_sink(fwr_role role) {
    return role == FWR_ROLE_SINK || role == FWR_ROLE_PULLED;
}

/* Whether any piece of it has yet to start. */
static inline bool fwr_step_pending(const fwr_job_step *step) {
    return step->progress == FWR_STEP_WAITING ||
           (step->progress == FWR_STEP_RUNNING && step->started < step->pieces);
}

static inline bool fwr_job_urgent(const fwr_job *job) {
    return job->participant.rank > 0;
}

/* The job just before this one in a flow that keeps order, or NULL. */
static inline fwr_job *fwr_job_older(const fwr_job *job) {
    if (!job || !job->flow->ordered)
        return NULL;

    fwr_job *older = TAILQ_PREV(job, fwr_job_list, link);
    return older || job->live ? older : TAILQ_LAST(&job->flow->live, fwr_job_list);
}

static inline fwr_job *fwr_job_younger(const fwr_job *job) {
    if (!job || !job->flow->ordered)
        return NULL;

    fwr_job *younger = TAILQ_NEXT(job, link);
    return younger || !job->live ? younger : TAILQ_FIRST(&job->flow->waiting);
}

/* Its sources are all readers, which give every frame in turn. */
static inline bool fwr_flow_is_free_running(const fwr_flow *flow) {
    return flow->pushed_count == 0 && !flow->plan.on_demand;
}

#endif
