/* Validates the caller's job parameters. */
#ifndef FWR_API_JOB_H
#define FWR_API_JOB_H

#include "sched/sched.h"

#include <frameweir/job.h>

fwr_status fwr_check_priority(int priority);

/* `params` may be NULL. */
fwr_status fwr_job_args_of(const fwr_pipeline *pipeline, const fwr_job_params *params,
                           fwr_job_args *args);

#endif
