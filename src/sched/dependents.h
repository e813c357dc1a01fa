/* Takes a job away from some of a flow's sinks, and leaves it to the others. */
#ifndef FWR_SCHED_DEPENDENTS_H
#define FWR_SCHED_DEPENDENTS_H

#include "sched/sched.h"

/* Skips the job's steps in the branch, and in those that it feeds. None of them is running. */
void fwr_job_skip_branch(fwr_job *job, const fwr_branch *branch);

/* Skips every step that needs this node's output, which is not complete. */
void fwr_job_skip_dependents(fwr_job *job, const fwr_node *node);

#endif
