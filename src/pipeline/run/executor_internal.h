/* The executor's state, for src/pipeline only. */
#ifndef FWR_PIPELINE_RUN_EXECUTOR_INTERNAL_H
#define FWR_PIPELINE_RUN_EXECUTOR_INTERNAL_H

#include "base/first_error.h"
#include "pipeline/run/device_clock.h"
#include "pipeline/run/executor.h"
#include "pipeline/run/worker.h"
#include "sched/sched.h"

/* The executor's calls into the layers above it. All but `destroy` are made with the lock. */
typedef struct fwr_executor_ops {
    void (*handle_command)(fwr_executor *executor, const fwr_command *command);
    /* If `status` is an error, the signals that the participant has declared will never come. */
    void (*lose_signals)(const fwr_participant *participant, fwr_status status, const char *cause);
    /* Called while `signals_lost`; true if it failed a pipeline, which gives more commands. */
    bool (*fail_unsatisfiable_waits)(fwr_executor *executor);
    void (*destroy)(fwr_executor *executor);
} fwr_executor_ops;

/* A participant that is not a job. `ready` is called with the lock when its waits are satisfied,
 * and any number of times while one of them is unsatisfiable. */
typedef struct fwr_external_waiter {
    fwr_participant participant;
    void (*ready)(struct fwr_external_waiter *waiter);
} fwr_external_waiter;

TAILQ_HEAD(fwr_fence_poll_list, fwr_fence_poll);

struct fwr_executor {
    const fwr_executor_ops *ops;
    fwr_device *device;
    fwr_mutex lock;
    fwr_sched sched;

    /* Shared by the device's pipelines. With one copy engine, `download` is `upload`; on the CPU,
     * both are `compute`. */
    struct fwr_lane_runner *upload, *download, *compute;

    fwr_worker device_thread;
    struct fwr_fence_poll_list new_polls;
    int64_t asleep_until;     /* of the device thread; zero while it is awake */
    atomic_bool wake_pending; /* lets the device thread spin without the lock */
    fwr_device_clock clock;

    TAILQ_HEAD(, fwr_pipeline) pipelines;
    TAILQ_HEAD(, fwr_timeline) timelines;
    fwr_worker watchdog;
    bool watchdog_woken;

    fwr_first_error device_error; /* FWR_ERR_DEVICE once the device is lost */
    bool signals_lost;            /* some wait may be unsatisfiable */
};

/* All of these need the lock. */

static inline bool fwr_executor_device_lost(const fwr_executor *executor) {
    return executor->device_error.status != FWR_OK;
}

/* Carries out the scheduler's pending commands. */
void fwr_executor_dispatch(fwr_executor *executor);

/* Wakes the device thread. */
void fwr_executor_wake(fwr_executor *executor);

/* Has the watchdog recompute its deadlines: a pipeline is starting, ending or being freed. */
void fwr_executor_wake_watchdog(fwr_executor *executor);

#endif
