/* Each node's run queue. */
#ifndef FWR_SCHED_QUEUE_H
#define FWR_SCHED_QUEUE_H

#include "sched/sched.h"

void fwr_step_enqueue(fwr_job *job, fwr_node *node);
void fwr_step_dequeue(fwr_job *job, fwr_node *node);

/* After a change of rank or priority: moves the job within every queue that it is in. */
void fwr_job_update_sort_key(fwr_job *job);

#endif
