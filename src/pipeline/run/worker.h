/* A thread with a queue of work items, which the executor's lock guards. */
#ifndef FWR_PIPELINE_RUN_WORKER_H
#define FWR_PIPELINE_RUN_WORKER_H

#include "pipeline/run/executor.h"

/* `run` is called without the lock. */
typedef struct fwr_work_item {
    void (*run)(struct fwr_work_item *work_item);
    TAILQ_ENTRY(fwr_work_item) link;
} fwr_work_item;

TAILQ_HEAD(fwr_work_item_list, fwr_work_item);

typedef struct fwr_worker {
    fwr_executor *executor;
    struct fwr_work_item_list work_items;
    fwr_cond wake;
    fwr_thread thread;
    bool closing;
} fwr_worker;

/* Without the lock. `main` is passed the worker. */
fwr_status fwr_worker_start(fwr_worker *worker, fwr_executor *executor, const char *name,
                            void *(*main)(void *));

/* Without the lock. Lets it finish its queue first. Accepts a zeroed worker. */
void fwr_worker_stop(fwr_worker *worker);

/* The `main` of a worker that only runs its queue. */
void *fwr_worker_main(void *worker);

/* With the lock. */
void fwr_worker_enqueue(fwr_worker *worker, fwr_work_item *work_item);

#endif
