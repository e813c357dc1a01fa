/* A task's way from the scheduler to a worker, to the device, and back. */
#include "base/os/clock.h"
#include "pipeline/run/pipeline.h"

static _Thread_local const fwr_task *served;

fwr_pipeline *fwr_this_thread_serves(void) {
    return served ? served->unit->pipeline : NULL;
}

bool fwr_this_thread_holds_up(const fwr_job *job) {
    const fwr_work_item *work_item;

    if (!served || job->flow != served->unit->node->flow)
        return false;
    if (job == served->job || fwr_step_at(job, served->unit->node)->progress == FWR_STEP_WAITING)
        return true;

    /* A step that has started is behind this one, or else on the device, where it ends by itself.
     */
    TAILQ_FOREACH(work_item, &served->channel->worker->work_items, link) {
        if (((const fwr_task *)work_item)->job == job)
            return true;
    }
    return false;
}

static void move_to(fwr_task *task, fwr_task_place place) {
    atomic_store_explicit(&task->place, place, memory_order_relaxed);
}

static void count_task(fwr_exec_node *unit, int change) {
    const int64_t now = unit->pipeline->executor->sched.now;
    fwr_meter *meters[] = {&unit->meter, &unit->lane_owner->lane_meter};

    for (int i = 0; i < 2; i++)
        fwr_meter_set(meters[i], now, meters[i]->active + change);
}

/* With the lock. */
static void conclude(fwr_task *task) {
    fwr_exec_node *unit = task->unit;
    fwr_pipeline *p = unit->pipeline;
    fwr_stage *stage = unit->last->stage;

    count_task(unit, -1);
    p->moved_at = unit->moved_at = p->executor->sched.now;
    if (task->job && task->piece == 0 && task->result == FWR_RESULT_DONE) {
        unit->meter.steps++;
        unit->lane_owner->lane_meter.steps++;
    }
    if (p->params.trace && task->result == FWR_RESULT_DONE)
        p->spans[p->span_count++ % FWR_TRACE_SPANS] =
            (fwr_span){task->begin, task->end, task->job ? task->job->number : -1,
                       (int)(unit - p->units), task->channel->number};

    if (task->job && stage->ops->gate)
        stage->ops->gate->unclaim(stage, task->claim, task->result == FWR_RESULT_DONE);

    task->unit = NULL;
    if (task->job)
        fwr_step_finished(task->job, unit->node, task->channel->number, task->result);
    else
        fwr_pipeline_stage_finished(p);
}

/* With the lock, on the thread that has the message. */
static void judge(fwr_task *task, fwr_status status) {
    fwr_exec_node *unit = task->unit;
    const bool reader = task->job && unit->plan.role == FWR_ROLE_READER;

    /* A decoder that was interrupted, or read on past the end of the work, has done no harm. */
    if (reader && (status == FWR_END || (status != FWR_OK && unit->pipeline->status != FWR_OK))) {
        task->result = FWR_RESULT_END;
    } else if (status == FWR_DROPPED && reader && unit->last->stage->kind == FWR_STAGE_DECODE) {
        task->result = FWR_RESULT_DROPPED;
    } else if (status == FWR_DROPPED && task->job && unit->last->stage->kind == FWR_STAGE_ENCODE) {
        unit->declined++;
    } else if (status != FWR_OK) {
        task->result = FWR_RESULT_FAILED;
        fwr_pipeline_set_error(unit->pipeline, unit, status);
    }
}

/* With the lock. The task's own job is the one that fails; the others are cancelled. */
static void conclude_with(fwr_task *task, fwr_status status) {
    fwr_exec_node *unit = task->unit;

    judge(task, status);
    const bool failed = task->result == FWR_RESULT_FAILED;
    conclude(task);
    if (failed)
        fwr_pipeline_cancel_all(unit->pipeline);
}

static void note_completion(fwr_fence_poll *watch) {
    fwr_task *task = FWR_CONTAINER_OF(watch, fwr_task, watch);
    fwr_device_clock *clock = &task->unit->pipeline->executor->clock;

    move_to(task, FWR_TASK_COMPLETE);
    if (!task->unit->pipeline->params.trace)
        return;
    watch->status = fwr_device_clock_read(clock, task->timed_begin, &task->begin);
    if (watch->status == FWR_OK)
        watch->status = fwr_device_clock_read(clock, task->timed_end, &task->end);
}

static void device_work_done(fwr_fence_poll *watch) {
    fwr_task *task = FWR_CONTAINER_OF(watch, fwr_task, watch);
    fwr_exec_node *unit = task->unit;
    const int64_t took = watch->took * task->pieces;

    /* Too long a guess is slept through, so it falls at once and rises slowly. */
    unit->expected = took < unit->expected ? took : unit->expected + (took - unit->expected) / 4;
    conclude_with(task, watch->status);
}

static fwr_status run_stage(fwr_task *task) {
    fwr_exec_node *unit = task->unit;
    fwr_pipeline *p = unit->pipeline;
    fwr_stage *stage = unit->last->stage;
    const fwr_device_ops *ops = p->device->ops;
    fwr_status status;

    if (ops->range_begin)
        ops->range_begin(stage->name);
    served = task;
    move_to(task, FWR_TASK_ON_HOST);
    status = task->job ? fwr_exec_node_run(unit, task) : stage->ops->finish(stage, task->complete);
    served = NULL;
    if (ops->range_end)
        ops->range_end();
    return status;
}

static void run_on_host(fwr_work_item *work_item) {
    fwr_task *task = (fwr_task *)work_item;
    fwr_executor *executor = task->unit->pipeline->executor;

    task->begin = fwr_now();
    const fwr_status status = run_stage(task);
    if (status >= FWR_ERR_USAGE)
        fwr_executor_check_device(executor);

    fwr_executor_lock(executor);
    task->end = executor->sched.now;
    conclude_with(task, status);
    fwr_executor_unlock(executor);
}

static void run_on_device(fwr_work_item *work_item) {
    fwr_task *task = (fwr_task *)work_item;
    fwr_pipeline *p = task->unit->pipeline;
    fwr_device *device = p->device;
    fwr_executor *executor = p->executor;
    fwr_stream *stream = task->channel->stream;
    fwr_status status = FWR_OK;

    if (p->params.trace)
        status = device->ops->fence_record(device, task->timed_begin, stream);
    if (status == FWR_OK)
        status = run_stage(task);
    if (status != FWR_OK) {
        fwr_executor_check_device(executor);
        fwr_executor_lock(executor);
        judge(task, status);
        fwr_executor_unlock(executor);
    }

    /* Even a step that failed may have queued some work, which must end before its frames are free.
     */
    status = device->ops->fence_record(device, task->watch.fence, stream);
    move_to(task, FWR_TASK_ON_DEVICE);
    if (status != FWR_OK)
        fwr_executor_check_device(executor);
    if (status == FWR_OK && task->channel->worker == &executor->device_thread) {
        fwr_device_thread_watch(&task->watch);
        return;
    }

    fwr_executor_lock(executor);
    if (status == FWR_OK)
        fwr_executor_poll_fence(executor, &task->watch);
    else
        conclude_with(task, status);
    fwr_executor_unlock(executor);
}

void fwr_task_start(fwr_exec_node *unit, fwr_job *job, int channel_number, int piece) {
    const bool traced = unit->pipeline->params.trace;
    fwr_stage *stage = unit->last->stage;
    fwr_channel *channel = &unit->track->channels[channel_number];
    fwr_task *task = channel->tasks;

    while (task->unit)
        task++;
    task->work_item.run = job && channel->stream ? run_on_device : run_on_host;
    task->unit = unit;
    task->job = job;
    task->piece = piece;
    task->pieces = job ? fwr_step_at(job, unit->node)->pieces : 1;
    task->complete = unit->pipeline->status == FWR_OK;
    task->result = FWR_RESULT_DONE;
    task->given_at = unit->moved_at = unit->pipeline->moved_at =
        unit->pipeline->executor->sched.now;
    move_to(task, FWR_TASK_QUEUED);
    task->watch = (fwr_fence_poll){.fence = traced ? task->timed_end : task->fence,
                                   .channel = channel,
                                   .expected = unit->expected / task->pieces,
                                   .inspect = note_completion,
                                   .done = device_work_done};

    if (job && unit->loans)
        fwr_lease_open(unit, job);
    if (job && stage->ops->gate) {
        task->claim = stage->ops->gate->claim(stage);
        fwr_stage_recheck(stage);
    }
    count_task(unit, +1);
    fwr_worker_give(channel->worker, &task->work_item);
}
