/* Tracks whether an input or output is ready, and blocks callers until it is. */
#include "pipeline/run/endpoint.h"

#include "base/os/clock.h"
#include "pipeline/run/failure.h"
#include "pipeline/run/pipeline.h"
#include "pipeline/run/reentrancy.h"

/* Nanoseconds. A wait this short is over before a sleep and a wake-up would be. */
enum {
    SPIN_FIRST = 50000
};

bool fwr_endpoint_owes_past_end(const fwr_exec_node *output) {
    const fwr_pipeline *p = output->pipeline;

    return output->past_end_reported < p->past_end_requests && !p->flow->closed &&
           !output->sched_node->next && TAILQ_EMPTY(&p->flow->waiting);
}

static bool is_ready(fwr_exec_node *node, int priority) {
    if (node->pipeline->error.status != FWR_OK)
        return true;
    if (node->plan.role == FWR_ROLE_PUSHED)
        return node->sched_node->flow->closed || fwr_node_can_lease(node->sched_node, priority);
    return fwr_node_exhausted(node->sched_node) || fwr_node_can_take(node->sched_node) ||
           fwr_endpoint_owes_past_end(node);
}

void fwr_endpoint_update(fwr_exec_node *node) {
    const fwr_pipeline *p = node->pipeline;
    const bool pushed = node->plan.role == FWR_ROLE_PUSHED;
    const bool open = is_ready(node, 0);

    atomic_store_explicit(&node->ready, open, memory_order_relaxed);
    fwr_eventfd_set(&node->eventfd, open);
    if (node->waiters > 0 && (open || (pushed && is_ready(node, FWR_MAX_PRIORITY * 2))))
        fwr_cond_broadcast(&node->ready_cond);

    /* An endpoint is busy while the pipeline waits for the caller: to fill it, or to empty it. */
    const bool waited_for = pushed
                                ? !p->flow->closed && fwr_node_has_free_slot(node->sched_node)
                                : node->sched_node->next &&
                                      fwr_node_block_reason(node->sched_node) != FWR_BLOCKED_INPUT;
    fwr_meter_set(&node->meter, p->executor->sched.now, waited_for);
    node->lane_meter = node->meter;
}

static void spin_until_ready(fwr_exec_node *node, int64_t until) {
    fwr_executor *executor = node->pipeline->executor;

    fwr_unlock(&executor->lock);
    while (!atomic_load_explicit(&node->ready, memory_order_relaxed) && fwr_now() < until)
        fwr_thread_yield();
    fwr_executor_lock(executor);
}

fwr_status fwr_endpoint_wait(fwr_exec_node *node, int priority, fwr_timeout timeout,
                             const char *call) {
    fwr_pipeline *p = node->pipeline;
    const int64_t began = p->executor->sched.now;
    fwr_status status = FWR_OK;

    if (is_ready(node, priority))
        return fwr_pipeline_status(p);

    const int64_t deadline =
        timeout < 0 || timeout >= FWR_NEVER - began ? FWR_NEVER : began + timeout;
    if (node->spin_first && deadline > began + SPIN_FIRST && fwr_device_is_cuda(p->device))
        spin_until_ready(node, began + SPIN_FIRST);

    node->waiters++;
    while (status == FWR_OK && !is_ready(node, priority))
        status = fwr_pipeline_sleep(p, &node->ready_cond, deadline, call);
    node->waiters--;

    node->spin_first = p->executor->sched.now - began < 2 * SPIN_FIRST;
    return status == FWR_OK ? fwr_pipeline_status(p) : status;
}
