/* Requests, cancels, reprioritises and waits for jobs. Each function takes the lock, and has the
 * results of its counterpart in <frameweir/job.h>. */
#ifndef FWR_PIPELINE_RUN_JOBS_H
#define FWR_PIPELINE_RUN_JOBS_H

#include "sched/sched.h"

#include <frameweir/job.h>

fwr_status fwr_jobs_request(fwr_pipeline *pipeline, int64_t index, const fwr_job_args *args,
                            int64_t deadline, fwr_job_id *id);
fwr_status fwr_jobs_cancel(fwr_pipeline *pipeline, fwr_job_id id);
fwr_status fwr_jobs_set_priority(fwr_pipeline *pipeline, fwr_job_id id, int priority);
fwr_status fwr_jobs_wait(fwr_pipeline *pipeline, fwr_job_id id, int64_t deadline);

#endif
