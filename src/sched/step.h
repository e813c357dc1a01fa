/* The state changes of a step. */
#ifndef FWR_SCHED_STEP_H
#define FWR_SCHED_STEP_H

#include "sched/sched.h"

/* Counts the job, once it is known not to lie past the end of the input. */
void fwr_job_admit(fwr_job *job);

/* Starts the step's next piece. */
void fwr_step_start(fwr_job *job, fwr_node *node, int channel);

/* The last piece that will ever run has finished. */
void fwr_step_complete(fwr_job *job, fwr_node *node);

/* For a step that has not started. */
void fwr_step_skip(fwr_job *job, fwr_node *node);

/* Skips the steps that have not started, but for those of pushed frames. One that is between pieces
 * starts no more of them, and its output is never read. */
void fwr_steps_cancel(fwr_job *job);

#endif
