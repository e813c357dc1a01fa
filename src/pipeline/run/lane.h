/* The streams, fences and worker threads that run one of the scheduler's lanes. */
#ifndef FWR_PIPELINE_RUN_LANE_H
#define FWR_PIPELINE_RUN_LANE_H

#include "pipeline/run/task.h"
#include "pipeline/run/worker.h"
#include "sched/sched.h"

#define FWR_MAX_DEPTH 2 /* tasks in flight on a channel */

/* A stream or thread that runs its tasks in order. */
typedef struct fwr_channel {
    int number;
    fwr_stream *stream;
    fwr_worker *worker;
    fwr_task tasks[FWR_MAX_DEPTH];
    uint64_t stalled_round; /* the polling round in which one of its fences was incomplete */
} fwr_channel;

typedef enum fwr_threading {
    FWR_THREADING_DEVICE_THREAD,
    FWR_THREADING_ONE_THREAD,
    FWR_THREADING_PER_CHANNEL,
} fwr_threading;

typedef struct fwr_lane_runner_plan {
    const char *name; /* outlives the runner */
    int channels, depth;
    bool urgent_channel, streams;
    fwr_threading threading;
} fwr_lane_runner_plan;

typedef struct fwr_lane_runner {
    fwr_lane lane;
    const char *name;
    fwr_executor *executor;
    int channel_count; /* including the urgent one */
    fwr_channel channels[FWR_MAX_CHANNELS + 1];
    fwr_worker workers[FWR_MAX_CHANNELS + 1];
} fwr_lane_runner;

/* Without the lock. `*runner` is set whenever there is something to destroy, even on failure. */
fwr_status fwr_lane_runner_create(fwr_executor *executor, const fwr_lane_runner_plan *plan,
                                  fwr_lane_runner **runner);
void fwr_lane_runner_destroy(fwr_lane_runner *runner);

#endif
