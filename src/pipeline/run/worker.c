/* Starts, feeds and stops worker threads. */
#include "pipeline/run/worker.h"

#include "base/os/clock.h"
#include "pipeline/run/executor_internal.h"

void *fwr_worker_main(void *arg) {
    fwr_worker *worker = arg;
    fwr_executor *executor = worker->executor;

    /* If this fails, so does the first device call of a work item, which can report it. */
    executor->device->ops->bind_thread(executor->device);

    for (;;) {
        fwr_lock(&executor->lock);
        while (TAILQ_EMPTY(&worker->work_items) && !worker->closing)
            fwr_cond_wait(&worker->wake, &executor->lock, FWR_NEVER);

        fwr_work_item *work_item = TAILQ_FIRST(&worker->work_items);
        if (work_item)
            TAILQ_REMOVE(&worker->work_items, work_item, link);
        fwr_unlock(&executor->lock);

        if (!work_item)
            return NULL;
        work_item->run(work_item);
    }
}

fwr_status fwr_worker_start(fwr_worker *worker, fwr_executor *executor, const char *name,
                            void *(*main)(void *)) {
    worker->executor = executor;
    TAILQ_INIT(&worker->work_items);
    fwr_cond_init(&worker->wake);
    return fwr_thread_start(&worker->thread, name, main, worker);
}

void fwr_worker_stop(fwr_worker *worker) {
    if (!worker->executor)
        return;

    fwr_lock(&worker->executor->lock);
    worker->closing = true;
    fwr_cond_signal(&worker->wake);
    fwr_unlock(&worker->executor->lock);

    fwr_thread_join(&worker->thread);
    fwr_cond_destroy(&worker->wake);
    *worker = (fwr_worker){0};
}

void fwr_worker_enqueue(fwr_worker *worker, fwr_work_item *work_item) {
    TAILQ_INSERT_TAIL(&worker->work_items, work_item, link);
    if (worker == &worker->executor->device_thread)
        fwr_executor_wake(worker->executor);
    else
        fwr_cond_signal(&worker->wake);
}
