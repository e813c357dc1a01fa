/* Frames in the hands of the caller or of a sink: lending them, and taking them back. */
#include "base/os/clock.h"
#include "pipeline/run/pipeline.h"

#include <string.h>

/* Nanoseconds. A wait this short is over before a sleep and a wake-up would be. */
enum {
    SPIN_FIRST = 50000
};

static bool would_not_wait(fwr_exec_node *unit, int priority) {
    if (unit->pipeline->status != FWR_OK)
        return true;
    if (unit->plan.role == FWR_ROLE_PUSHED)
        return unit->node->flow->closed || fwr_node_can_lease(unit->node, priority);
    return fwr_node_exhausted(unit->node) || fwr_node_can_take(unit->node);
}

void fwr_endpoint_update(fwr_exec_node *unit) {
    const fwr_pipeline *p = unit->pipeline;
    const bool pushed = unit->plan.role == FWR_ROLE_PUSHED;
    const bool open = would_not_wait(unit, 0);

    atomic_store_explicit(&unit->open, open, memory_order_relaxed);
    fwr_eventfd_set(&unit->flag, open);
    if (unit->sleepers > 0 && (open || (pushed && would_not_wait(unit, FWR_MAX_PRIORITY * 2))))
        fwr_wake_all(&unit->turn);

    /* An endpoint is busy while the pipeline waits for the caller: to fill it, or to empty it. */
    const bool waited_for =
        pushed ? !p->flow->closed && fwr_node_has_free_slot(unit->node)
               : unit->node->next && fwr_node_obstacle(unit->node) != FWR_OBSTACLE_INPUT;
    fwr_meter_set(&unit->meter, p->executor->sched.now, waited_for);
    unit->lane_meter = unit->meter;
}

static void spin_until_open(fwr_exec_node *unit, int64_t until) {
    fwr_executor *executor = unit->pipeline->executor;

    fwr_unlock(&executor->lock);
    while (!atomic_load_explicit(&unit->open, memory_order_relaxed) && fwr_now() < until)
        fwr_thread_yield();
    fwr_executor_lock(executor);
}

/* With the lock. */
static fwr_status await_turn(fwr_exec_node *unit, int priority, fwr_timeout timeout,
                             const char *call) {
    fwr_pipeline *p = unit->pipeline;
    const int64_t began = p->executor->sched.now;
    fwr_status status = FWR_OK;

    if (would_not_wait(unit, priority))
        return fwr_pipeline_status(p);

    const int64_t deadline =
        timeout < 0 || timeout >= FWR_NEVER - began ? FWR_NEVER : began + timeout;
    if (unit->spin_first && deadline > began + SPIN_FIRST && fwr_device_is_cuda(p->device))
        spin_until_open(unit, began + SPIN_FIRST);

    unit->sleepers++;
    while (status == FWR_OK && !would_not_wait(unit, priority))
        status = fwr_pipeline_sleep(p, &unit->turn, deadline, call);
    unit->sleepers--;

    unit->spin_first = p->executor->sched.now - began < 2 * SPIN_FIRST;
    return status == FWR_OK ? fwr_pipeline_status(p) : status;
}

static fwr_frame_lease *lend(fwr_exec_node *unit, const fwr_pool *pool, int slot) {
    fwr_frame_lease *loan = &unit->loans[slot];

    loan->frame = pool->frames[slot];
    loan->frame.loan = loan;
    loan->frame.image.stream = NULL;
    loan->out = true;
    return loan;
}

fwr_frame_lease *fwr_lease_open(fwr_exec_node *sink, const fwr_job *job) {
    const fwr_port *input = sink->first->inputs[0];
    fwr_frame_lease *loan = lend(sink, &input->pool, fwr_step_at(job, input->unit->node)->slot);

    loan->job_id = fwr_job_id_of(job);
    return loan;
}

static fwr_status refuse_closed(const fwr_exec_node *input) {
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
    FWR_TRY(await_turn(input, priority, timeout, "a push"));
    if (input->node->flow->closed)
        return refuse_closed(input);

    const fwr_image blank = {0};
    fwr_frame_lease *loan = lend(input, &input->last->pool, fwr_node_lease(input->node, priority));

    fwr_image_copy_timestamp(&loan->frame.image, &blank);
    loan->priority = priority;
    loan->job_id = 0;
    if (loan->values_set)
        memset(loan->values_set, 0, (size_t)input->pipeline->port_count * sizeof(bool));
    *frame = &loan->frame;
    return FWR_OK;
}

fwr_status fwr_lease_borrow(fwr_exec_node *input, int priority, fwr_timeout timeout,
                            fwr_frame **frame) {
    fwr_executor *executor = input->pipeline->executor;

    fwr_executor_lock(executor);
    const fwr_status status = borrow(input, priority, timeout, frame);
    fwr_executor_unlock(executor);
    return status;
}

static fwr_status pull(fwr_exec_node *output, fwr_timeout timeout, fwr_frame **frame) {
    fwr_job *job;

    FWR_TRY(await_turn(output, 0, timeout, "a pull"));
    if (fwr_node_take(output->node, &job) < 0)
        return fwr_fail(FWR_END, "%s has no more frames", output->last->stage->name);

    output->meter.steps++;
    output->pipeline->moved_at = output->moved_at = output->pipeline->executor->sched.now;
    *frame = &fwr_lease_open(output, job)->frame;
    return FWR_OK;
}

fwr_status fwr_lease_pull(fwr_exec_node *output, fwr_timeout timeout, fwr_frame **frame) {
    fwr_executor *executor = output->pipeline->executor;

    fwr_executor_lock(executor);
    const fwr_status status = pull(output, timeout, frame);
    fwr_executor_unlock(executor);
    return status;
}

/* With the lock: nothing outside the pipeline uses the frame any more. */
static void settle(fwr_frame_lease *loan, fwr_status status) {
    fwr_exec_node *unit = loan->unit;
    fwr_pipeline *p = unit->pipeline;

    if (status != FWR_OK)
        fwr_pipeline_set_error(p, unit, status);
    if (loan->job)
        fwr_step_finished(loan->job, unit->node, 0,
                          status == FWR_OK ? FWR_RESULT_DONE : FWR_RESULT_FAILED);
    else
        fwr_node_release(unit->node, loan->frame.slot);
    loan->job = NULL;
    if (status != FWR_OK)
        fwr_pipeline_cancel_all(p);
}

static void callers_stream_done(fwr_fence_poll *watch) {
    fwr_frame_lease *loan = FWR_CONTAINER_OF(watch, fwr_frame_lease, watch);
    fwr_pipeline *p = loan->unit->pipeline;

    settle(loan, watch->status);
    if (--p->watching == 0)
        fwr_wake_all(&p->changed);
}

/* Marks the point on the caller's stream after which the frame is ours; it is awaited on the host.
 */
static fwr_status mark_callers_stream(fwr_frame_lease *loan, bool *marked) {
    fwr_device *device = loan->unit->pipeline->device;

    *marked = false;
    if (!loan->watch.fence || loan->frame.image.stream == FWR_NO_STREAM)
        return FWR_OK;

    const fwr_status status =
        device->ops->fence_record(device, loan->watch.fence, loan->frame.image.stream);
    if (status != FWR_OK)
        fwr_executor_check_device(device->executor);
    *marked = status == FWR_OK;
    return status;
}

/* With the lock. */
static void take_back(fwr_frame_lease *loan, bool marked, fwr_status marking) {
    fwr_pipeline *p = loan->unit->pipeline;

    loan->out = false;
    if (!marked) {
        settle(loan, marking);
        return;
    }
    loan->watch.done = callers_stream_done;
    p->watching++;
    fwr_executor_poll_fence(p->executor, &loan->watch);
}

void fwr_lease_release(fwr_frame_lease *loan) {
    fwr_pipeline *p = loan->unit->pipeline;
    bool marked;
    const fwr_status marking = mark_callers_stream(loan, &marked);

    fwr_executor_lock(p->executor);
    if (p->flow && loan->out)
        take_back(loan, marked, marking);
    fwr_executor_unlock(p->executor);
}

static void hand_values(const fwr_frame_lease *loan, const fwr_job *job) {
    const fwr_pipeline *p = loan->unit->pipeline;

    for (int i = 0; loan->values_set && i < p->port_count; i++) {
        const size_t at = p->ports[i]->values_at;

        if (loan->values_set[i])
            memcpy(p->values + (size_t)job->entry * p->values_size + at, loan->values + at,
                   p->ports[i]->stage->values_size);
    }
}

/* With the lock. */
static fwr_status join_job(fwr_frame_lease *loan, const fwr_job_args *terms) {
    fwr_exec_node *input = loan->unit;
    const fwr_endpoint *endpoint = (const fwr_endpoint *)input->last->stage;
    fwr_image *image = &input->last->pool.frames[loan->frame.slot].image;

    FWR_TRY(fwr_pipeline_status(input->pipeline));
    if (input->node->flow->closed)
        return refuse_closed(input);
    if (!endpoint->timestamped && loan->frame.image.pts != 0)
        return fwr_fail(
            FWR_ERR_USAGE,
            "a frame has the time stamp %lld, but %s has no time base; set time_base in "
            "its params, or leave pts zero",
            (long long)loan->frame.image.pts, endpoint->stage.name);

    fwr_image_copy_timestamp(image, &loan->frame.image);
    if (!endpoint->timestamped) {
        image->pts = input->node->submitted;
        image->duration = 1;
    }

    FWR_TRY(fwr_node_submit(input->node, loan->frame.slot, terms, &loan->job));
    hand_values(loan, loan->job);
    input->meter.steps++;
    input->pipeline->moved_at = input->pipeline->executor->sched.now;
    return FWR_OK;
}

fwr_status fwr_lease_submit(fwr_frame_lease *loan, const fwr_job_args *terms, fwr_job_id *job) {
    fwr_executor *executor = loan->unit->pipeline->executor;
    bool marked;
    const fwr_status marking = mark_callers_stream(loan, &marked);
    fwr_status status = marking;

    fwr_executor_lock(executor);
    if (!loan->out) {
        status = fwr_fail(FWR_ERR_USAGE, "the frame was submitted or released already");
    } else {
        if (status == FWR_OK)
            status = join_job(loan, terms);
        if (status == FWR_OK && job)
            *job = fwr_job_id_of(loan->job);
        take_back(loan, marked, marking);
    }
    fwr_executor_unlock(executor);
    return status;
}
