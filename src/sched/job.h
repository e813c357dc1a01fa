/* The state changes of a job. */
#ifndef FWR_SCHED_JOB_H
#define FWR_SCHED_JOB_H

#include "sched/sched.h"

/* Moves a waiting job to the end of its flow's live jobs. */
void fwr_job_go_live(fwr_job *job);

/* Lets the job go live, signal and end, as far as it can by now. */
void fwr_job_advance(fwr_job *job);

/* Gives the job's signals once its work is done, and ends it once all its steps are. */
void fwr_job_try_retire(fwr_job *job);

/* Skips all that has not started, but for the steps of pushed frames that have yet to come. */
void fwr_job_halt(fwr_job *job, fwr_outcome outcome);

#endif
