/* The shell: the threads that run a device's scheduler for real.
 *
 * One lock per device guards the scheduler. Whichever thread has an event takes the lock, posts the
 * event, and turns the commands that follow into tasks for workers. Nothing else happens under that
 * lock: no driver, FFmpeg or user call.
 *
 * The device thread submits the library's own copies and kernels, and polls fences. A step is given
 * to the device only when its inputs are complete, so no stream ever waits for another. Stages that
 * may block (decoders, encoders, user code) have threads of their own. */
#ifndef FWR_PIPELINE_RUN_EXECUTOR_H
#define FWR_PIPELINE_RUN_EXECUTOR_H

#include "base/os/thread.h"
#include "device/device.h"
#include "pipeline/run/device_clock.h"
#include "sched/sched.h"

#define FWR_MAX_DEPTH 2

typedef struct fwr_executor fwr_executor;
typedef struct fwr_exec_node fwr_exec_node;
typedef struct fwr_channel fwr_channel;

/* A fence that the device thread polls until it is complete. */
typedef struct fwr_fence_poll {
    fwr_fence *fence;
    fwr_channel *channel; /* whose fences complete in order; NULL on a foreign stream */
    int64_t expected;     /* nanoseconds that it will probably take once it is first in its way */
    /* Optional: takes the place of the fence, with the results of fence_poll. */
    fwr_status (*query)(struct fwr_fence_poll *poll);
    /* Optional; on the device thread without the lock, before `done`. */
    void (*inspect)(struct fwr_fence_poll *poll);
    /* On the device thread, with the lock. If `status` is an error, fwr_last_error() says which. */
    void (*done)(struct fwr_fence_poll *poll);

    int64_t since, took;
    fwr_status status;
    TAILQ_ENTRY(fwr_fence_poll) link;
} fwr_fence_poll;

TAILQ_HEAD(fwr_fence_poll_list, fwr_fence_poll);

/* Something for a worker to do. `run` is called without the lock. */
typedef struct fwr_work_item {
    void (*run)(struct fwr_work_item *work_item);
    TAILQ_ENTRY(fwr_work_item) link;
} fwr_work_item;

TAILQ_HEAD(fwr_work_item_list, fwr_work_item);

typedef struct fwr_worker {
    fwr_executor *executor;
    struct fwr_work_item_list work_items;
    fwr_cond wake;
    fwr_thread thread;
    bool closing;
} fwr_worker;

typedef enum fwr_task_state {
    FWR_TASK_QUEUED,
    FWR_TASK_ON_HOST,
    FWR_TASK_ON_DEVICE,
    FWR_TASK_COMPLETE,
} fwr_task_state;

/* A piece of a step from its start to its end; without a job, a stage's `finish`. */
typedef struct fwr_task {
    fwr_work_item work_item;
    fwr_fence_poll poll;
    fwr_channel *channel;
    fwr_fence *fence, *timed_begin, *timed_end;

    fwr_exec_node *node; /* NULL while the task is free */
    fwr_job *job;
    int piece, pieces;
    int claim;
    bool complete; /* for `finish` */
    fwr_step_result result;
    int64_t begin, end; /* for the trace */
    int64_t queued_at;
    _Atomic(fwr_task_state) state; /* for reports; changes without the lock */
} fwr_task;

struct fwr_channel {
    int number;
    fwr_stream *stream;
    fwr_worker *worker;
    fwr_task tasks[FWR_MAX_DEPTH];
    uint64_t stalled_round; /* the round of polling in which one of its fences was not complete */
};

typedef enum fwr_threading {
    FWR_THREADING_DEVICE_THREAD,
    FWR_THREADING_ONE_THREAD,
    FWR_THREADING_PER_CHANNEL,
} fwr_threading;

typedef struct fwr_lane_runner_plan {
    const char *name; /* outlives the track */
    int channels, depth;
    bool urgent_channel, streams;
    fwr_threading threading;
} fwr_lane_runner_plan;

/* A lane, with the streams and threads that run it. */
typedef struct fwr_lane_runner {
    fwr_lane lane;
    const char *name;
    fwr_executor *executor;
    int channel_count; /* the urgent one included */
    fwr_channel channels[FWR_MAX_CHANNELS + 1];
    fwr_worker workers[FWR_MAX_CHANNELS + 1];
} fwr_lane_runner;

struct fwr_executor {
    fwr_device *device;
    fwr_mutex lock;
    fwr_sched sched;

    /* Shared by the device's pipelines. With one copy engine, `download` is `upload`; on the CPU,
     * both are `compute`. */
    fwr_lane_runner *upload, *download, *compute;

    fwr_worker device_thread;
    struct fwr_fence_poll_list new_polls;
    int64_t asleep_until;     /* the device thread; zero while it is awake */
    atomic_bool wake_pending; /* lets it spin without the lock */
    fwr_device_clock clock;

    TAILQ_HEAD(, fwr_pipeline) pipelines;
    TAILQ_HEAD(, fwr_timeline) timelines;
    fwr_worker watchdog;
    bool watchdog_woken;

    bool lost; /* the device is of no further use, and `loss` says why */
    char loss[1024];
    bool signals_lost; /* some wait may be in vain */
};

/* ---- shell.c ---- */

/* Sets `device->executor`, which fwr_executor_destroy() accepts even after a failure. */
fwr_status fwr_executor_create(fwr_device *device);
void fwr_executor_destroy(fwr_executor *executor);

/* The last release destroys the shell and the device, so it cannot be on one of their threads. */
void fwr_device_retain(fwr_device *device);
void fwr_device_release(fwr_device *device);

/* Takes the lock, and tells the scheduler the time. */
void fwr_executor_lock(fwr_executor *executor);

/* Carries out the scheduler's commands. */
void fwr_executor_dispatch(fwr_executor *executor);

/* Pumps, and releases the lock. */
void fwr_executor_unlock(fwr_executor *executor);

/* Sleeps on `cond`; pump first if there was an event. False once `deadline` has passed. */
bool fwr_executor_sleep(fwr_executor *executor, fwr_cond *cond, int64_t deadline);

/* A party of the caller's. `ready` is called with the lock, when its waits are over, and any number
 * of times while one is in vain. */
typedef struct fwr_external_waiter {
    fwr_participant participant;
    void (*ready)(struct fwr_external_waiter *waiter);
} fwr_external_waiter;

/* ---- track.c ---- */

/* Without the lock. `*runner` is set whenever there is something to destroy. */
fwr_status fwr_lane_runner_create(fwr_executor *executor, const fwr_lane_runner_plan *plan,
                                  fwr_lane_runner **runner);
void fwr_lane_runner_destroy(fwr_lane_runner *runner);

/* Without the lock. Stopping lets it finish its chores first, and accepts a zeroed worker. */
fwr_status fwr_worker_start(fwr_worker *worker, fwr_executor *executor, const char *name,
                            void *(*main)(void *));
void fwr_worker_stop(fwr_worker *worker);

/* The `main` of a worker that only does chores. */
void *fwr_worker_main(void *worker);

/* With the lock. */
void fwr_worker_enqueue(fwr_worker *worker, fwr_work_item *work_item);

/* ---- device_thread.c ---- */

void *fwr_device_thread_main(void *worker);

/* With the lock. The fence has been recorded. */
void fwr_executor_poll_fence(fwr_executor *executor, fwr_fence_poll *poll);
void fwr_executor_wake(fwr_executor *executor);

/* As fwr_executor_poll_fence(), from a chore of the device thread, which needs no lock for it. */
void fwr_device_thread_poll_fence(fwr_fence_poll *poll);

/* ---- fault.c ---- */

/* Without the lock, after a failure that may be the device's. If that is lost, it fails all its
 * pipelines in the name of the kernels that ran, and makes that this thread's message. */
void fwr_executor_check_device(fwr_executor *executor);

/* With the lock. If `status` is an error, the signals that the party still owes are lost. */
void fwr_participant_lose_signals(const fwr_participant *participant, fwr_status status,
                                  const char *cause);

/* With the lock. Fails if a wait that is not over is in vain, because a signal was lost. */
fwr_status fwr_wait_status(const fwr_sync_point *wait);

/* With the lock. Tells those who wait in vain; true if that has failed a pipeline. */
bool fwr_fail_unsatisfiable_waits(fwr_executor *executor);

/* ---- watchdog.c ---- */

void *fwr_watchdog_main(void *worker);

/* With the lock: a pipeline has begun to start, to end or to be freed. */
void fwr_executor_wake_watchdog(fwr_executor *executor);

#define FWR_CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

#endif
