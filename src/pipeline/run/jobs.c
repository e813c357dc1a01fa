/* Finds a job by its ID, in the scheduler or in the pipeline's history of ended jobs. */
#include "pipeline/run/jobs.h"

#include "pipeline/run/failure.h"
#include "pipeline/run/pipeline.h"
#include "pipeline/run/reentrancy.h"

/* With the lock. */
static fwr_status sleep_for_jobs(fwr_pipeline *p, int64_t deadline, const char *call) {
    p->job_waiters++;
    const fwr_status status = fwr_pipeline_sleep(p, &p->changed, deadline, call);
    p->job_waiters--;
    return status;
}

/* With the lock. FWR_END if a decoder is known to end before frame `index`. */
static fwr_status check_frame_exists(const fwr_pipeline *p, int64_t index) {
    for (int i = 0; i < p->node_count; i++) {
        const fwr_exec_node *node = &p->nodes[i];
        const fwr_stage *stage = node->last->stage;

        if ((node->past_end && index >= node->past_end_from) ||
            (stage->ops->ends_before && stage->ops->ends_before(stage, index)))
            return fwr_fail(FWR_END, "%s ends before frame %lld; request an earlier one",
                            stage->name, (long long)index);
    }
    return FWR_OK;
}

/* With the lock. */
static fwr_status request(fwr_pipeline *p, int64_t index, const fwr_job_args *args,
                          int64_t deadline, fwr_job_id *id) {
    fwr_job *job;

    FWR_TRY(fwr_pipeline_usable(p));
    if (!p->on_demand)
        return fwr_fail(FWR_ERR_USAGE,
                        "the pipeline takes no requests; set on_demand in the params "
                        "of its decoders");
    if (index < 0)
        return fwr_fail(FWR_ERR_USAGE, "there is no frame %lld; the first is 0", (long long)index);
    FWR_TRY(check_frame_exists(p, index));

    while (!p->flow->closed && p->flow->unused_count == 0)
        FWR_TRY(sleep_for_jobs(p, deadline, "fwr_request()"));
    FWR_TRY(fwr_pipeline_status(p));
    if (p->flow->closed)
        return fwr_fail(FWR_ERR_USAGE, "the pipeline was finished or stopped; start a new one");

    FWR_TRY(fwr_flow_request(p->flow, index, args, &job));
    p->progress_at = p->executor->sched.now;
    if (id)
        *id = (fwr_job_id)fwr_job_id_of(job);
    return FWR_OK;
}

fwr_status fwr_jobs_request(fwr_pipeline *p, int64_t index, const fwr_job_args *args,
                            int64_t deadline, fwr_job_id *id) {
    FWR_TRY(fwr_device_check_process(p->device));
    fwr_executor_lock(p->executor);
    const fwr_status status = request(p, index, args, deadline, id);
    fwr_executor_unlock(p->executor);
    return status;
}

/* With the lock. FWR_OUTCOMES unless the job has ended and is still in the history. */
static fwr_outcome outcome_of(const fwr_pipeline *p, fwr_job_id id) {
    const uint64_t record = p->job_history[(id - 1) % FWR_JOB_HISTORY];

    return record / FWR_OUTCOMES == id ? (fwr_outcome)(record % FWR_OUTCOMES) : FWR_OUTCOMES;
}

/* With the lock. FWR_END if the job has ended. */
static fwr_status find(const fwr_pipeline *p, fwr_job_id id, fwr_job **job) {
    if (!p->flow || id == 0 || id > (uint64_t)p->flow->next_number)
        return fwr_fail(FWR_ERR_USAGE, "%llu is no job of this pipeline", (unsigned long long)id);

    /* The table's entries are reused in turn, so while jobs end in order the first try hits. */
    const int64_t number = (int64_t)id - 1;
    const int tries = outcome_of(p, id) == FWR_OUTCOMES ? p->flow->plan.jobs : 0;
    for (int i = 0; i < tries; i++) {
        *job = &p->flow->jobs[(number + i) % p->flow->plan.jobs];
        if ((*job)->in_use && (*job)->number == number)
            return FWR_OK;
    }
    return fwr_fail(FWR_END, "job %lld has ended", (long long)id);
}

fwr_status fwr_jobs_cancel(fwr_pipeline *p, fwr_job_id id) {
    fwr_job *job;

    FWR_TRY(fwr_device_check_process(p->device));
    fwr_executor_lock(p->executor);
    fwr_status status = find(p, id, &job);
    if (status == FWR_OK && !fwr_job_stop(job, FWR_OUTCOME_CANCELLED))
        status = fwr_fail(FWR_END, "job %lld has nothing left to cancel", (long long)id);
    fwr_executor_unlock(p->executor);
    return status;
}

fwr_status fwr_jobs_set_priority(fwr_pipeline *p, fwr_job_id id, int priority) {
    fwr_job *job;

    FWR_TRY(fwr_device_check_process(p->device));
    fwr_executor_lock(p->executor);
    const fwr_status status = find(p, id, &job);
    if (status == FWR_OK)
        fwr_job_rerank(job, priority);
    fwr_executor_unlock(p->executor);
    return status;
}

/* With the lock. */
static fwr_status await_job(fwr_pipeline *p, fwr_job_id id, int64_t deadline) {
    const long long number = (long long)id;
    fwr_status status;
    fwr_job *job;

    while ((status = find(p, id, &job)) == FWR_OK) {
        const fwr_sync_point *wait = fwr_participant_unmet_wait(&job->participant);

        /* Once the job is stopped, report an error without waiting for its running steps. */
        if (job->outcome != FWR_OUTCOME_DELIVERED)
            FWR_TRY(fwr_pipeline_status(p));
        if (wait && deadline <= p->executor->sched.now)
            return fwr_fail(FWR_TIMEOUT,
                            "job %lld still waits for timeline \"%s\" to reach %llu; it is at %llu",
                            number, wait->counter->name, (unsigned long long)wait->value,
                            (unsigned long long)wait->counter->value);
        FWR_TRY(sleep_for_jobs(p, deadline, "fwr_job_wait()"));
    }

    if (status != FWR_END)
        return status;

    switch (outcome_of(p, id)) {
    case FWR_OUTCOMES:
        return FWR_END;
    case FWR_OUTCOME_DELIVERED:
        return FWR_OK;
    case FWR_OUTCOME_DROPPED:
        return fwr_fail(FWR_DROPPED,
                        "job %lld was dropped: its deadline passed, an input ended, a stage left "
                        "it out, or its sinks were too slow",
                        number);
    default:
        FWR_TRY(fwr_pipeline_status(p));
        return fwr_fail(FWR_CANCELLED, "job %lld was cancelled", number);
    }
}

fwr_status fwr_jobs_wait(fwr_pipeline *p, fwr_job_id id, int64_t deadline) {
    FWR_TRY(fwr_device_check_process(p->device));
    fwr_executor_lock(p->executor);
    const fwr_status status = await_job(p, id, deadline);
    fwr_executor_unlock(p->executor);
    return status;
}
