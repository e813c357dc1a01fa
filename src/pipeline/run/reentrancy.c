/* Tracks which stage each thread runs, and which pipelines' stages wait for which. */
#include "pipeline/run/reentrancy.h"

#include "pipeline/run/pipeline.h"

/* A stage of one pipeline is blocked in a call on another. */
typedef struct fwr_dependency {
    const fwr_pipeline *on;
    TAILQ_ENTRY(fwr_dependency) link;
} fwr_dependency;

static _Thread_local const fwr_task *current_task;

void fwr_this_thread_set_task(const fwr_task *task) {
    current_task = task;
}

fwr_pipeline *fwr_this_thread_pipeline(void) {
    return current_task ? current_task->node->pipeline : NULL;
}

bool fwr_this_thread_blocks(const fwr_job *job) {
    const fwr_work_item *work_item;

    if (!current_task || job->flow != current_task->node->sched_node->flow)
        return false;
    if (job == current_task->job ||
        fwr_step_at(job, current_task->node->sched_node)->progress == FWR_STEP_WAITING)
        return true;

    /* A step that has started is either queued behind this one, or on the device, where it
     * completes without this thread. */
    TAILQ_FOREACH(work_item, &current_task->channel->worker->work_items, link) {
        if (((const fwr_task *)work_item)->job == job)
            return true;
    }
    return false;
}

static bool depends_on(const fwr_pipeline *p, const fwr_pipeline *other) {
    const fwr_dependency *dependency;

    if (p == other)
        return true;
    TAILQ_FOREACH(dependency, &p->dependencies, link) {
        if (depends_on(dependency->on, other))
            return true;
    }
    return false;
}

fwr_status fwr_pipeline_sleep(fwr_pipeline *p, fwr_cond *cond, int64_t deadline, const char *call) {
    fwr_pipeline *own = fwr_this_thread_pipeline();
    fwr_dependency dependency = {.on = p};

    if (deadline <= p->executor->sched.now)
        return fwr_fail(FWR_TIMEOUT, "%s timed out; fwr_pipeline_explain() says what waits", call);

    /* Every job passes every stage, so a wait on a pipeline may be a wait for any of its stages. */
    if (own && own->executor != p->executor)
        own = NULL;
    if (own && depends_on(p, own))
        return fwr_fail(FWR_ERR_DEADLOCK,
                        "%s was called from a stage, and would wait for that stage; call it from "
                        "another thread, or with FWR_NO_WAIT",
                        call);

    if (own)
        TAILQ_INSERT_TAIL(&own->dependencies, &dependency, link);
    p->waiters++;
    fwr_executor_sleep(p->executor, cond, deadline);
    p->waiters--;
    if (own)
        TAILQ_REMOVE(&own->dependencies, &dependency, link);
    return FWR_OK;
}
