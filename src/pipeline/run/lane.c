/* Creates and destroys a lane's streams, fences and workers. */
#include "pipeline/run/lane.h"

#include "base/error.h"
#include "pipeline/run/executor_internal.h"

#include <stdlib.h>

static fwr_status create_stream(fwr_device *device, fwr_channel *channel, bool urgent) {
    FWR_TRY(device->ops->stream_create(device, urgent, &channel->stream));

    for (int i = 0; i < FWR_MAX_DEPTH; i++) {
        fwr_task *task = &channel->tasks[i];

        FWR_TRY(device->ops->fence_create(device, FWR_FENCE_POLLED, &task->fence));
        FWR_TRY(device->ops->fence_create(device, FWR_FENCE_TIMED, &task->timed_begin));
        FWR_TRY(device->ops->fence_create(device, FWR_FENCE_TIMED, &task->timed_end));
    }
    return FWR_OK;
}

static void destroy_stream(fwr_device *device, fwr_channel *channel) {
    for (int i = 0; i < FWR_MAX_DEPTH; i++) {
        fwr_fence *fences[] = {channel->tasks[i].fence, channel->tasks[i].timed_begin,
                               channel->tasks[i].timed_end};

        for (int f = 0; f < 3 && fences[f]; f++)
            device->ops->fence_destroy(device, fences[f]);
    }
    if (channel->stream)
        device->ops->stream_destroy(device, channel->stream);
}

fwr_status fwr_lane_runner_create(fwr_executor *executor, const fwr_lane_runner_plan *plan,
                                  fwr_lane_runner **result) {
    fwr_lane_runner *runner = calloc(1, sizeof *runner);
    if (!runner)
        return fwr_out_of_memory();

    *result = runner;
    fwr_lane_init(&runner->lane, plan->channels, plan->depth, plan->urgent_channel);
    runner->name = plan->name;
    runner->executor = executor;
    runner->channel_count = plan->channels + plan->urgent_channel;

    for (int i = 0; i < runner->channel_count; i++) {
        fwr_channel *channel = &runner->channels[i];

        channel->number = i;
        for (int t = 0; t < FWR_MAX_DEPTH; t++)
            channel->tasks[t].channel = channel;
        if (plan->streams)
            FWR_TRY(create_stream(executor->device, channel, i == plan->channels));

        if (plan->threading == FWR_THREADING_DEVICE_THREAD) {
            channel->worker = &executor->device_thread;
        } else if (plan->threading == FWR_THREADING_ONE_THREAD && i > 0) {
            channel->worker = &runner->workers[0];
        } else {
            channel->worker = &runner->workers[i];
            FWR_TRY(fwr_worker_start(channel->worker, executor, plan->name, fwr_worker_main));
        }
    }
    return FWR_OK;
}

void fwr_lane_runner_destroy(fwr_lane_runner *runner) {
    if (!runner)
        return;
    for (int i = 0; i < runner->channel_count; i++)
        fwr_worker_stop(&runner->workers[i]);
    for (int i = 0; i < runner->channel_count; i++)
        destroy_stream(runner->executor->device, &runner->channels[i]);
    free(runner);
}
