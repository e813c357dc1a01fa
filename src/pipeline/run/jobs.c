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

    while (!p->flow->closed && p->flow->unused_count == 0)
        FWR_TRY(sleep_for_jobs(p, deadline, "fwr_request()"));
    FWR_TRY(fwr_pipeline_status(p));
    if (p->flow->closed)
        return fwr_fail(FWR_ERR_USAGE, "the pipeline was finished or stopped; start a new one");

    FWR_TRY(fwr_flow_request(p->flow, index, args, &job));
    p->progress_at = p->executor->sched.now;
    if (id)
        *id = fwr_job_id_of(job);
    return FWR_OK;
}

fwr_status fwr_jobs_request(fwr_pipeline *p, int64_t index, const fwr_job_args *args,
                            int64_t deadline, fwr_job_id *id) {
    fwr_executor_lock(p->executor);
    const fwr_status status = request(p, index, args, deadline, id);
    fwr_executor_unlock(p->executor);
    return status;
}

static int64_t number_of(fwr_job_id id) {
    return (int64_t)(id / FWR_MAX_JOBS) - 1;
}

/* With the lock. FWR_END if the job has ended. */
static fwr_status find(const fwr_pipeline *p, fwr_job_id id, fwr_job **job) {
    const int entry = (int)(id % FWR_MAX_JOBS);

    if (!p->flow || number_of(id) < 0 || number_of(id) >= p->flow->next_number ||
        entry >= p->flow->plan.jobs)
        return fwr_fail(FWR_ERR_USAGE, "%llu is no job of this pipeline", (unsigned long long)id);

    *job = &p->flow->jobs[entry];
    if (!(*job)->in_use || (*job)->number != number_of(id))
        return fwr_fail(FWR_END, "job %lld has ended", (long long)number_of(id));
    return FWR_OK;
}

fwr_status fwr_jobs_cancel(fwr_pipeline *p, fwr_job_id id) {
    fwr_job *job;

    fwr_executor_lock(p->executor);
    fwr_status status = find(p, id, &job);
    if (status == FWR_OK && !fwr_job_stop(job, FWR_OUTCOME_CANCELLED))
        status = fwr_fail(FWR_END, "job %lld has nothing left to cancel", (long long)job->number);
    fwr_executor_unlock(p->executor);
    return status;
}

fwr_status fwr_jobs_set_priority(fwr_pipeline *p, fwr_job_id id, int priority) {
    fwr_job *job;

    fwr_executor_lock(p->executor);
    const fwr_status status = find(p, id, &job);
    if (status == FWR_OK)
        fwr_job_rerank(job, priority);
    fwr_executor_unlock(p->executor);
    return status;
}

/* With the lock. */
static fwr_status await_job(fwr_pipeline *p, fwr_job_id id, int64_t deadline) {
    const long long number = number_of(id);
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

    const uint64_t record = status == FWR_END ? p->job_history[number % FWR_JOB_HISTORY] : 0;
    if (record / FWR_OUTCOMES != (uint64_t)number + 1)
        return status;

    switch (record % FWR_OUTCOMES) {
    case FWR_OUTCOME_DELIVERED:
        return FWR_OK;
    case FWR_OUTCOME_DROPPED:
        return fwr_fail(
            FWR_DROPPED,
            "job %lld was dropped: its deadline passed, an input ended, or its sinks were too slow",
            number);
    default:
        FWR_TRY(fwr_pipeline_status(p));
        return fwr_fail(FWR_CANCELLED, "job %lld was cancelled", number);
    }
}

fwr_status fwr_jobs_wait(fwr_pipeline *p, fwr_job_id id, int64_t deadline) {
    fwr_executor_lock(p->executor);
    const fwr_status status = await_job(p, id, deadline);
    fwr_executor_unlock(p->executor);
    return status;
}
