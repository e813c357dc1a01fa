/* A task: one piece of a step, from its start to its completion; or a stage's `finish`. */
#ifndef FWR_PIPELINE_RUN_TASK_H
#define FWR_PIPELINE_RUN_TASK_H

#include "pipeline/run/worker.h"
#include "sched/sched.h"

#include <frameweir/pipeline.h>

typedef enum fwr_task_state {
    FWR_TASK_QUEUED,
    FWR_TASK_ON_HOST,
    FWR_TASK_ON_DEVICE,
    FWR_TASK_COMPLETE,
} fwr_task_state;

typedef struct fwr_task {
    fwr_work_item work_item;
    fwr_fence_poll poll;
    struct fwr_channel *channel;
    fwr_fence *fence, *timed_begin, *timed_end;

    struct fwr_exec_node *node; /* NULL while the task is free */
    fwr_job *job;               /* NULL for `finish` */
    int piece, pieces;
    int claim;
    bool complete; /* the argument of `finish` */
    fwr_step_result result;
    int64_t begin, end; /* for the trace */
    int64_t queued_at;
    _Atomic(fwr_task_state) state; /* for reports; changes without the lock */
} fwr_task;

/* All of these need the lock. */

/* Queues a task on the worker of one of the node's channels. */
void fwr_task_start(struct fwr_exec_node *node, fwr_job *job, int channel, int piece);

/* Queues the `finish` of the node's stage, if it has one that was not queued before. */
void fwr_task_finish_stage(struct fwr_exec_node *node);

/* Does so for every node of a drained pipeline, which ends when the last `finish` returns. */
void fwr_task_finish_all(fwr_pipeline *pipeline);

#endif
