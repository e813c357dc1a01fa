/* Frames in the hands of the caller or of a sink: lending them, and taking them back. */
#include "base/os/clock.h"
#include "pipeline/run/pipeline.h"

#include <string.h>

/* Nanoseconds. A wait this short is over before a sleep and a wake-up would be. */
enum {
    SPIN_FIRST = 50000
};

static bool is_ready(fwr_exec_node *node, int priority) {
    if (node->pipeline->status != FWR_OK)
        return true;
    if (node->plan.role == FWR_ROLE_PUSHED)
        return node->sched_node->flow->closed || fwr_node_can_lease(node->sched_node, priority);
    return fwr_node_exhausted(node->sched_node) || fwr_node_can_take(node->sched_node);
}

void fwr_endpoint_update(fwr_exec_node *node) {
    const fwr_pipeline *p = node->pipeline;
    const bool pushed = node->plan.role == FWR_ROLE_PUSHED;
    const bool open = is_ready(node, 0);

    atomic_store_explicit(&node->ready, open, memory_order_relaxed);
    fwr_eventfd_set(&node->eventfd, open);
    if (node->waiters > 0 && (open || (pushed && is_ready(node, FWR_MAX_PRIORITY * 2))))
        fwr_wake_all(&node->ready_cond);

    /* An endpoint is busy while the pipeline waits for the caller: to fill it, or to empty it. */
    const bool waited_for = pushed ? !p->flow->closed && fwr_node_has_free_slot(node->sched_node)
                                   : node->sched_node->next &&
                                         fwr_node_obstacle(node->sched_node) != FWR_OBSTACLE_INPUT;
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

/* With the lock. */
static fwr_status fwr_endpoint_wait(fwr_exec_node *node, int priority, fwr_timeout timeout,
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

static fwr_frame_lease *fwr_lease_open(fwr_exec_node *node, const fwr_pool *pool, int slot) {
    fwr_frame_lease *lease = &node->leases[slot];

    lease->frame = pool->frames[slot];
    lease->frame.lease = lease;
    lease->frame.image.stream = NULL;
    lease->out = true;
    return lease;
}

fwr_frame_lease *fwr_lease_open_sink(fwr_exec_node *sink, const fwr_job *job) {
    const fwr_port *input = sink->first->inputs[0];
    fwr_frame_lease *lease =
        fwr_lease_open(sink, &input->pool, fwr_step_at(job, input->node->sched_node)->slot);

    lease->job_id = fwr_job_id_of(job);
    return lease;
}

static fwr_status closed_error(const fwr_exec_node *input) {
    if (input->pipeline->input_ended)
        return fwr_fail(FWR_ERR_USAGE,
                        "%s takes no more frames, since the pipeline was finished or "
                        "stopped; start a new one",
                        input->last->stage->name);
    return fwr_fail(FWR_END, "%s takes no more frames, since a decoder beside it has ended",
                    input->last->stage->name);
}

static fwr_status borrow(fwr_exec_node *input, int priority, fwr_timeout timeout,
                         fwr_frame **frame) {
    FWR_TRY(fwr_endpoint_wait(input, priority, timeout, "a push"));
    if (input->sched_node->flow->closed)
        return closed_error(input);

    const fwr_image blank = {0};
    fwr_frame_lease *lease =
        fwr_lease_open(input, &input->last->pool, fwr_node_lease(input->sched_node, priority));

    fwr_image_copy_timestamp(&lease->frame.image, &blank);
    lease->priority = priority;
    lease->job_id = 0;
    if (lease->values_set)
        memset(lease->values_set, 0, (size_t)input->pipeline->port_count * sizeof(bool));
    *frame = &lease->frame;
    return FWR_OK;
}

fwr_status fwr_io_borrow(fwr_exec_node *input, int priority, fwr_timeout timeout,
                         fwr_frame **frame) {
    fwr_executor *executor = input->pipeline->executor;

    fwr_executor_lock(executor);
    const fwr_status status = borrow(input, priority, timeout, frame);
    fwr_executor_unlock(executor);
    return status;
}

static fwr_status pull(fwr_exec_node *output, fwr_timeout timeout, fwr_frame **frame) {
    fwr_job *job;

    FWR_TRY(fwr_endpoint_wait(output, 0, timeout, "a pull"));
    if (fwr_node_take(output->sched_node, &job) < 0)
        return fwr_fail(FWR_END, "%s has no more frames", output->last->stage->name);

    output->meter.steps++;
    output->pipeline->progress_at = output->progress_at = output->pipeline->executor->sched.now;
    *frame = &fwr_lease_open_sink(output, job)->frame;
    return FWR_OK;
}

fwr_status fwr_io_pull(fwr_exec_node *output, fwr_timeout timeout, fwr_frame **frame) {
    fwr_executor *executor = output->pipeline->executor;

    fwr_executor_lock(executor);
    const fwr_status status = pull(output, timeout, frame);
    fwr_executor_unlock(executor);
    return status;
}

/* With the lock: nothing outside the pipeline uses the frame any more. */
static void return_slot(fwr_frame_lease *lease, fwr_status status) {
    fwr_exec_node *node = lease->node;
    fwr_pipeline *p = node->pipeline;

    if (status != FWR_OK)
        fwr_pipeline_set_error(p, node, status);
    if (lease->job)
        fwr_step_finished(lease->job, node->sched_node, 0,
                          status == FWR_OK ? FWR_RESULT_DONE : FWR_RESULT_FAILED);
    else
        fwr_node_release(node->sched_node, lease->frame.slot);
    lease->job = NULL;
    if (status != FWR_OK)
        fwr_pipeline_cancel_all(p);
}

static void callers_stream_done(fwr_fence_poll *poll) {
    fwr_frame_lease *lease = FWR_CONTAINER_OF(poll, fwr_frame_lease, poll);
    fwr_pipeline *p = lease->node->pipeline;

    return_slot(lease, poll->status);
    if (--p->references == 0)
        fwr_wake_all(&p->changed);
}

/* Marks the point on the caller's stream after which the frame is ours; it is awaited on the host.
 */
static fwr_status fwr_lease_record_fence(fwr_frame_lease *lease, bool *fenced) {
    fwr_device *device = lease->node->pipeline->device;

    *fenced = false;
    if (!lease->poll.fence || lease->frame.image.stream == FWR_NO_STREAM)
        return FWR_OK;

    const fwr_status status =
        device->ops->fence_record(device, lease->poll.fence, lease->frame.image.stream);
    if (status != FWR_OK)
        fwr_executor_check_device(device->executor);
    *fenced = status == FWR_OK;
    return status;
}

/* With the lock. */
static void fwr_lease_close(fwr_frame_lease *lease, bool fenced, fwr_status fence_status) {
    fwr_pipeline *p = lease->node->pipeline;

    lease->out = false;
    if (!fenced) {
        return_slot(lease, fence_status);
        return;
    }
    lease->poll.done = callers_stream_done;
    p->references++;
    fwr_executor_poll_fence(p->executor, &lease->poll);
}

void fwr_lease_release(fwr_frame_lease *lease) {
    fwr_pipeline *p = lease->node->pipeline;
    bool fenced;
    const fwr_status fence_status = fwr_lease_record_fence(lease, &fenced);

    fwr_executor_lock(p->executor);
    if (p->flow && lease->out)
        fwr_lease_close(lease, fenced, fence_status);
    fwr_executor_unlock(p->executor);
}

static void copy_values(const fwr_frame_lease *lease, const fwr_job *job) {
    const fwr_pipeline *p = lease->node->pipeline;

    for (int i = 0; lease->values_set && i < p->port_count; i++) {
        const size_t at = p->ports[i]->values_at;

        if (lease->values_set[i])
            memcpy(p->values + (size_t)job->entry * p->values_size + at, lease->values + at,
                   p->ports[i]->stage->values_size);
    }
}

/* With the lock. */
static fwr_status join_job(fwr_frame_lease *lease, const fwr_job_args *args) {
    fwr_exec_node *input = lease->node;
    const fwr_endpoint *endpoint = (const fwr_endpoint *)input->last->stage;
    fwr_image *image = &input->last->pool.frames[lease->frame.slot].image;

    FWR_TRY(fwr_pipeline_status(input->pipeline));
    if (input->sched_node->flow->closed)
        return closed_error(input);
    if (!endpoint->timestamped && lease->frame.image.pts != 0)
        return fwr_fail(
            FWR_ERR_USAGE,
            "a frame has the time stamp %lld, but %s has no time base; set time_base in "
            "its params, or leave pts zero",
            (long long)lease->frame.image.pts, endpoint->stage.name);

    fwr_image_copy_timestamp(image, &lease->frame.image);
    if (!endpoint->timestamped) {
        image->pts = input->sched_node->submitted;
        image->duration = 1;
    }

    FWR_TRY(fwr_node_submit(input->sched_node, lease->frame.slot, args, &lease->job));
    copy_values(lease, lease->job);
    input->meter.steps++;
    input->pipeline->progress_at = input->pipeline->executor->sched.now;
    return FWR_OK;
}

fwr_status fwr_io_submit(fwr_frame_lease *lease, const fwr_job_args *args, fwr_job_id *job) {
    fwr_executor *executor = lease->node->pipeline->executor;
    bool fenced;
    const fwr_status fence_status = fwr_lease_record_fence(lease, &fenced);
    fwr_status status = fence_status;

    fwr_executor_lock(executor);
    if (!lease->out) {
        status = fwr_fail(FWR_ERR_USAGE, "the frame was submitted or released already");
    } else {
        if (status == FWR_OK)
            status = join_job(lease, args);
        if (status == FWR_OK && job)
            *job = fwr_job_id_of(lease->job);
        fwr_lease_close(lease, fenced, fence_status);
    }
    fwr_executor_unlock(executor);
    return status;
}
