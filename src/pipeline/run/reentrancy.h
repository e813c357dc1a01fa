/* Refuses a blocking call from a stage's callback that would wait for that stage (rule 4). */
#ifndef FWR_PIPELINE_RUN_REENTRANCY_H
#define FWR_PIPELINE_RUN_REENTRANCY_H

#include "pipeline/run/task.h"

#include <frameweir/pipeline.h>

/* The task whose stage this thread is about to call, or NULL afterwards. Needs no lock. */
void fwr_this_thread_set_task(const fwr_task *task);

/* The pipeline whose stage this thread is running, or NULL. Needs no lock. */
fwr_pipeline *fwr_this_thread_pipeline(void);

/* With the lock. Whether the job cannot pass that stage until this thread has returned from it. */
bool fwr_this_thread_blocks(const fwr_job *job);

/* With the lock. Sleeps on behalf of the public function that `call` names. FWR_TIMEOUT once
 * `deadline` has passed, and FWR_ERR_DEADLOCK at once if this thread runs a stage that the pipeline
 * may be waiting for. */
fwr_status fwr_pipeline_sleep(fwr_pipeline *pipeline, fwr_cond *cond, int64_t deadline,
                              const char *call);

#endif
