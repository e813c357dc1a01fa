/* A device's scheduler under its lock, and the lanes that all its pipelines share. */
#include "pipeline/run/executor.h"

#include "base/error.h"
#include "base/os/clock.h"
#include "pipeline/run/pipeline.h"

#include <stdlib.h>

static fwr_status create_cpu_lanes(fwr_executor *executor) {
    /* Each kernel uses the whole team; a second way fills the cores that the first leaves idle. */
    const fwr_lane_runner_plan compute = {"compute", 2, 1, true, false, FWR_THREADING_PER_CHANNEL};
    const fwr_status status = fwr_lane_runner_create(executor, &compute, &executor->compute);

    executor->upload = executor->download = executor->compute;
    return status;
}

static fwr_status create_cuda_lanes(fwr_executor *executor) {
    /* Copy engines ignore priority and starve one stream for another, so everybody's copies go on
     * one stream per engine, in the scheduler's order. Two at a time leave the engine no gap. */
    const bool one_engine = executor->device->info.copy_engines < 2;
    const fwr_lane_runner_plan compute = {"compute", 4, 2, true, true, FWR_THREADING_DEVICE_THREAD};
    fwr_lane_runner_plan copy = {one_engine ? "copy" : "upload", 1, 2, false, true,
                                 FWR_THREADING_DEVICE_THREAD};

    FWR_TRY(fwr_lane_runner_create(executor, &compute, &executor->compute));
    FWR_TRY(fwr_lane_runner_create(executor, &copy, &executor->upload));
    if (one_engine) {
        executor->download = executor->upload;
    } else {
        copy.name = "download";
        FWR_TRY(fwr_lane_runner_create(executor, &copy, &executor->download));
    }
    return fwr_device_clock_start(&executor->clock, executor->device);
}

fwr_status fwr_executor_create(fwr_device *device) {
    fwr_executor *executor = calloc(1, sizeof *executor);
    if (!executor)
        return fwr_out_of_memory();

    device->executor = executor;
    executor->device = device;
    fwr_mutex_init(&executor->lock);
    fwr_sched_init(&executor->sched);
    TAILQ_INIT(&executor->new_polls);
    TAILQ_INIT(&executor->pipelines);
    TAILQ_INIT(&executor->timelines);

    FWR_TRY(fwr_device_is_cuda(device) ? create_cuda_lanes(executor) : create_cpu_lanes(executor));
    FWR_TRY(fwr_worker_start(&executor->watchdog, executor, "watchdog", fwr_watchdog_main));
    return fwr_worker_start(&executor->device_thread, executor, "device", fwr_device_thread_main);
}

void fwr_executor_destroy(fwr_executor *executor) {
    if (!executor)
        return;

    fwr_worker_stop(&executor->device_thread);
    fwr_worker_stop(&executor->watchdog);
    fwr_device_clock_stop(&executor->clock);
    if (executor->download != executor->upload)
        fwr_lane_runner_destroy(executor->download);
    if (executor->upload != executor->compute)
        fwr_lane_runner_destroy(executor->upload);
    fwr_lane_runner_destroy(executor->compute);
    fwr_mutex_destroy(&executor->lock);
    free(executor);
}

void fwr_device_retain(fwr_device *device) {
    atomic_fetch_add(&device->references, 1);
}

void fwr_device_release(fwr_device *device) {
    if (atomic_fetch_sub(&device->references, 1) > 1)
        return;
    fwr_executor_destroy(device->executor);
    fwr_device_destroy(device);
}

static void obey(fwr_executor *executor) {
    fwr_command command;

    while (fwr_sched_next(&executor->sched, &command)) {
        switch (command.kind) {
        case FWR_COMMAND_START:
            fwr_task_start(command.node->plan.user, command.job, command.channel, command.piece);
            break;
        case FWR_COMMAND_OFFERED:
            /* Its sink has been idle until now, not stuck. */
            if (command.branch->count == 1 && command.branch->sink)
                ((fwr_exec_node *)command.branch->sink->plan.user)->progress_at =
                    executor->sched.now;
            break;
        case FWR_COMMAND_JOB_ENDED:
            fwr_pipeline_job_ended(command.flow->plan.user, command.job);
            break;
        case FWR_COMMAND_PARTICIPANT_READY:
            ((fwr_external_waiter *)command.participant)
                ->ready((fwr_external_waiter *)command.participant);
            break;
        case FWR_COMMAND_FLOW_CHANGED:
            fwr_pipeline_changed(command.flow->plan.user);
            break;
        }
    }
}

void fwr_executor_dispatch(fwr_executor *executor) {
    do
        obey(executor);
    while (executor->signals_lost && fwr_fail_unsatisfiable_waits(executor));

    if (executor->sched.next_deadline < executor->asleep_until)
        fwr_executor_wake(executor);
}

static void advance_clock(fwr_executor *executor) {
    const bool had_deadline = executor->sched.next_deadline != FWR_NEVER;

    fwr_sched_advance(&executor->sched, fwr_now());
    if (had_deadline)
        fwr_executor_dispatch(executor);
}

void fwr_executor_lock(fwr_executor *executor) {
    fwr_lock_spinning(&executor->lock);
    advance_clock(executor);
}

void fwr_executor_unlock(fwr_executor *executor) {
    fwr_executor_dispatch(executor);
    fwr_unlock(&executor->lock);
}

bool fwr_executor_sleep(fwr_executor *executor, fwr_cond *cond, int64_t deadline) {
    const bool in_time = fwr_cond_wait(cond, &executor->lock, deadline);

    advance_clock(executor);
    return in_time;
}
