/* Assembles a device's executor: its shared lanes, its threads, and its table of operations. */
#include "pipeline/build/runtime.h"

#include "base/error.h"
#include "pipeline/report/watchdog.h"
#include "pipeline/run/commands.h"
#include "pipeline/run/device_thread.h"
#include "pipeline/run/executor_internal.h"
#include "pipeline/run/lane.h"
#include "pipeline/sync/wait_error.h"

#include <stdlib.h>

static fwr_status create_cpu_lanes(fwr_executor *executor) {
    /* Each kernel uses the whole thread pool; a second channel fills the cores left idle. */
    const fwr_lane_runner_plan compute = {"compute", 2, 1, true, false, FWR_THREADING_PER_CHANNEL};
    const fwr_status status = fwr_lane_runner_create(executor, &compute, &executor->compute);

    executor->upload = executor->download = executor->compute;
    return status;
}

static fwr_status create_cuda_lanes(fwr_executor *executor) {
    /* Copy engines ignore priority and starve one stream for another, so all copies go on one
     * stream per engine, in the scheduler's order. Two in flight keep the engine busy. */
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

static void destroy_executor(fwr_executor *executor) {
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

static const fwr_executor_ops executor_ops = {
    .handle_command = fwr_handle_command,
    .lose_signals = fwr_participant_lose_signals,
    .fail_unsatisfiable_waits = fwr_fail_unsatisfiable_waits,
    .destroy = destroy_executor,
};

fwr_status fwr_runtime_create(fwr_device *device) {
    fwr_executor *executor = calloc(1, sizeof *executor);
    if (!executor)
        return fwr_out_of_memory();

    device->executor = executor;
    executor->ops = &executor_ops;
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
