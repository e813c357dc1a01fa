/* Takes a task from the scheduler to a worker, to the device, and back. */
#include "pipeline/run/task.h"

#include "base/os/clock.h"
#include "pipeline/run/device_loss.h"
#include "pipeline/run/device_thread.h"
#include "pipeline/run/failure.h"
#include "pipeline/run/lease.h"
#include "pipeline/run/pipeline.h"
#include "pipeline/run/reentrancy.h"
#include "pipeline/run/stage_calls.h"

static void set_state(fwr_task *task, fwr_task_state state) {
    atomic_store_explicit(&task->state, state, memory_order_relaxed);
}

static void count_task(fwr_exec_node *node, int change) {
    const int64_t now = node->pipeline->executor->sched.now;
    fwr_meter *meters[] = {&node->meter, &node->lane_owner->lane_meter};

    for (int i = 0; i < 2; i++)
        fwr_meter_set(meters[i], now, meters[i]->active + change);
}

static void stage_finished(fwr_pipeline *p) {
    if (--p->finishing > 0 || p->phase != FWR_PHASE_FINISHING)
        return;
    p->phase = FWR_PHASE_ENDED;
    p->ended_at = p->executor->sched.now;
    fwr_cond_broadcast(&p->changed);
}

/* With the lock. */
static void retire(fwr_task *task) {
    fwr_exec_node *node = task->node;
    fwr_pipeline *p = node->pipeline;
    fwr_stage *stage = node->last->stage;

    count_task(node, -1);
    p->progress_at = node->progress_at = p->executor->sched.now;
    if (task->job && task->piece == 0 && task->result == FWR_RESULT_DONE) {
        node->meter.steps++;
        node->lane_owner->lane_meter.steps++;
    }
    if (p->params.trace && task->result == FWR_RESULT_DONE)
        p->spans[p->span_count++ % FWR_TRACE_SPANS] =
            (fwr_span){task->begin, task->end, task->job ? fwr_job_id_of(task->job) : -1,
                       (int)(node - p->nodes), task->channel->number};

    if (task->job && stage->ops->gate)
        stage->ops->gate->unclaim(stage, task->claim, task->result == FWR_RESULT_DONE);

    task->node = NULL;
    if (task->job)
        fwr_step_finished(task->job, node->sched_node, task->channel->number, task->result);
    else
        stage_finished(p);
}

/* With the lock. An input with no frame index shows where it ends only when it is read. */
static void record_past_end(fwr_exec_node *node, const fwr_job *job) {
    fwr_pipeline *p = node->pipeline;

    if (!node->past_end || job->position < node->past_end_from)
        node->past_end_from = job->position;
    node->past_end = true;
    p->past_end_requests++;
    p->past_end_frame = job->position;
}

/* With the lock, on the thread whose fwr_last_error() belongs to `status`. */
static void record_result(fwr_task *task, fwr_status status) {
    fwr_exec_node *node = task->node;
    const bool reader = task->job && node->plan.role == FWR_ROLE_READER;

    /* It is no error if a decoder was interrupted, or read past the end of its input. */
    if (reader &&
        (status == FWR_END || (status != FWR_OK && node->pipeline->error.status != FWR_OK))) {
        task->result = FWR_RESULT_END;
        /* Nobody waits for the frame of a job that was cancelled, or counted by another decoder. */
        if (node->pipeline->on_demand && !node->pipeline->stopped &&
            task->job->outcome == FWR_OUTCOME_DELIVERED)
            record_past_end(node, task->job);
    } else if (status == FWR_DROPPED && reader && node->last->stage->kind == FWR_STAGE_DECODE) {
        task->result = FWR_RESULT_DROPPED;
    } else if (status == FWR_DROPPED && task->job && node->plan.role == FWR_ROLE_SINK) {
        node->discarded++;
    } else if (status == FWR_DROPPED && task->job && node->plan.role == FWR_ROLE_FILTER) {
        task->result = FWR_RESULT_LEFT_OUT;
    } else if (status != FWR_OK) {
        task->result = FWR_RESULT_FAILED;
        fwr_pipeline_set_error(node->pipeline, node, status);
    }
}

/* With the lock. The task's own job is the one that fails; the others are cancelled. */
static void retire_with(fwr_task *task, fwr_status status) {
    fwr_exec_node *node = task->node;

    record_result(task, status);
    const bool failed = task->result == FWR_RESULT_FAILED;
    retire(task);
    if (failed)
        fwr_pipeline_cancel_all(node->pipeline);
}

static void read_completion_times(fwr_fence_poll *poll) {
    fwr_task *task = FWR_CONTAINER_OF(poll, fwr_task, poll);
    fwr_device_clock *clock = &task->node->pipeline->executor->clock;

    set_state(task, FWR_TASK_COMPLETE);
    if (!task->node->pipeline->params.trace)
        return;
    poll->status = fwr_device_clock_read(clock, task->timed_begin, &task->begin);
    if (poll->status == FWR_OK)
        poll->status = fwr_device_clock_read(clock, task->timed_end, &task->end);
}

static void device_work_done(fwr_fence_poll *poll) {
    fwr_task *task = FWR_CONTAINER_OF(poll, fwr_task, poll);
    fwr_exec_node *node = task->node;
    const int64_t took = poll->took * task->pieces;

    /* An overestimate is slept through, so the estimate falls at once and rises slowly. */
    node->expected = took < node->expected ? took : node->expected + (took - node->expected) / 4;
    retire_with(task, poll->status);
}

static fwr_status run_stage(fwr_task *task) {
    fwr_exec_node *node = task->node;
    fwr_pipeline *p = node->pipeline;
    fwr_stage *stage = node->last->stage;
    const fwr_device_ops *ops = p->device->ops;
    fwr_status status;

    if (ops->range_begin)
        ops->range_begin(stage->name);
    fwr_this_thread_set_task(task);
    set_state(task, FWR_TASK_ON_HOST);
    status = task->job ? fwr_exec_node_run(node, task) : stage->ops->finish(stage, task->complete);
    fwr_this_thread_set_task(NULL);
    if (ops->range_end)
        ops->range_end();
    return status;
}

static void run_on_host(fwr_work_item *work_item) {
    fwr_task *task = (fwr_task *)work_item;
    fwr_executor *executor = task->node->pipeline->executor;

    task->begin = fwr_now();
    const fwr_status status = run_stage(task);
    if (status >= FWR_ERR_USAGE)
        fwr_executor_check_device(executor);

    fwr_executor_lock(executor);
    task->end = executor->sched.now;
    retire_with(task, status);
    fwr_executor_unlock(executor);
}

static void run_on_device(fwr_work_item *work_item) {
    fwr_task *task = (fwr_task *)work_item;
    fwr_pipeline *p = task->node->pipeline;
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
        record_result(task, status);
        fwr_executor_unlock(executor);
    }

    /* A failed step may have queued work too, which must complete before its frames are freed. */
    status = device->ops->fence_record(device, task->poll.fence, stream);
    set_state(task, FWR_TASK_ON_DEVICE);
    if (status != FWR_OK)
        fwr_executor_check_device(executor);
    if (status == FWR_OK && task->channel->worker == &executor->device_thread) {
        fwr_device_thread_poll_fence(&task->poll);
        return;
    }

    fwr_executor_lock(executor);
    if (status == FWR_OK)
        fwr_executor_poll_fence(executor, &task->poll);
    else
        retire_with(task, status);
    fwr_executor_unlock(executor);
}

void fwr_task_start(fwr_exec_node *node, fwr_job *job, int channel_number, int piece) {
    const bool traced = node->pipeline->params.trace;
    fwr_stage *stage = node->last->stage;
    fwr_channel *channel = &node->runner->channels[channel_number];
    fwr_task *task = channel->tasks;

    while (task->node)
        task++;
    task->work_item.run = job && channel->stream ? run_on_device : run_on_host;
    task->node = node;
    task->job = job;
    task->piece = piece;
    task->pieces = job ? fwr_step_at(job, node->sched_node)->pieces : 1;
    task->complete = node->pipeline->error.status == FWR_OK;
    task->result = FWR_RESULT_DONE;
    task->queued_at = node->progress_at = node->pipeline->progress_at =
        node->pipeline->executor->sched.now;
    set_state(task, FWR_TASK_QUEUED);
    task->poll = (fwr_fence_poll){.fence = traced ? task->timed_end : task->fence,
                                  .channel = channel,
                                  .expected = node->expected / task->pieces,
                                  .inspect = read_completion_times,
                                  .done = device_work_done};

    if (job && node->leases)
        fwr_lease_open_sink(node, job);
    if (job && stage->ops->gate) {
        task->claim = stage->ops->gate->claim(stage);
        fwr_stage_update_gate(stage);
    }
    count_task(node, +1);
    fwr_worker_enqueue(channel->worker, &task->work_item);
}

void fwr_task_finish_stage(fwr_exec_node *node) {
    if (node->finished || !node->owns_runner || !node->last->stage->ops->finish)
        return;
    node->finished = true;
    node->pipeline->finishing++;
    fwr_task_start(node, NULL, 0, 0);
}

void fwr_task_finish_all(fwr_pipeline *p) {
    p->phase = FWR_PHASE_FINISHING;
    p->finishing++;
    for (int i = 0; i < p->node_count; i++)
        fwr_task_finish_stage(&p->nodes[i]);
    stage_finished(p);
}
