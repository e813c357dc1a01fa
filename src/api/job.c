/* The public functions on jobs. */
#include "api/job.h"

#include "base/error.h"
#include "base/os/clock.h"
#include "base/params.h"
#include "pipeline/build/builder.h"
#include "pipeline/run/jobs.h"
#include "pipeline/sync/timeline.h"

fwr_status fwr_check_priority(int priority) {
    if (priority < -FWR_MAX_PRIORITY || priority > FWR_MAX_PRIORITY)
        return fwr_fail(FWR_ERR_USAGE, "the priority %d is out of range; use -%d to %d", priority,
                        FWR_MAX_PRIORITY, FWR_MAX_PRIORITY);
    return FWR_OK;
}

fwr_status fwr_job_args_of(const fwr_pipeline *p, const fwr_job_params *given, fwr_job_args *args) {
    fwr_job_params params;

    FWR_TRY(FWR_READ_PARAMS(&params, given));
    FWR_TRY(FWR_CHECK_RESERVED(params.reserved));
    FWR_TRY(fwr_check_priority(params.priority));
    args->priority = params.priority;
    args->deadline = params.deadline ? fwr_deadline(params.deadline) : 0;
    return fwr_participant_args_of(fwr_graph_device(p), params.waits, params.wait_count,
                                   params.signals, params.signal_count, !params.no_inheritance,
                                   &args->timelines);
}

static fwr_status no_pipeline(void) {
    return fwr_fail(FWR_ERR_USAGE, "the pipeline is NULL");
}

fwr_status fwr_request(fwr_pipeline *p, int64_t index, const fwr_job_params *params,
                       fwr_timeout timeout, fwr_job_id *job) {
    const int64_t deadline = fwr_deadline(timeout);
    fwr_job_args args;

    if (!p)
        return no_pipeline();
    FWR_TRY(fwr_job_args_of(p, params, &args));
    return fwr_jobs_request(p, index, &args, deadline, job);
}

fwr_status fwr_job_cancel(fwr_pipeline *p, fwr_job_id id) {
    return p ? fwr_jobs_cancel(p, id) : no_pipeline();
}

fwr_status fwr_job_set_priority(fwr_pipeline *p, fwr_job_id id, int priority) {
    if (!p)
        return no_pipeline();
    FWR_TRY(fwr_check_priority(priority));
    return fwr_jobs_set_priority(p, id, priority);
}

fwr_status fwr_job_wait(fwr_pipeline *p, fwr_job_id id, fwr_timeout timeout) {
    return p ? fwr_jobs_wait(p, id, fwr_deadline(timeout)) : no_pipeline();
}
