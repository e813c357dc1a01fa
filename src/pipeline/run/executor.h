/* The executor: runs a device's scheduler on real threads.
 *
 * One lock per device guards the scheduler; "the lock" in src/pipeline and src/share is this one. A
 * thread that has an event takes the lock, posts the event, and turns the resulting commands into
 * tasks for workers. No driver, FFmpeg or user call is made under the lock.
 *
 * The device thread submits the library's own copies and kernels, and polls fences. A step is
 * submitted only when its inputs are complete, so no stream ever waits for another. Stages that may
 * block (decoders, encoders, user code) have their own threads. */
#ifndef FWR_PIPELINE_RUN_EXECUTOR_H
#define FWR_PIPELINE_RUN_EXECUTOR_H

#include "base/os/thread.h"
#include "device/device.h"

#include <sys/queue.h>

#define FWR_CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

typedef struct fwr_executor fwr_executor;

/* A fence that the device thread polls until it is complete. */
typedef struct fwr_fence_poll {
    fwr_fence *fence;
    struct fwr_channel *channel; /* whose fences complete in order; NULL on a foreign stream */
    int64_t expected;            /* estimated nanoseconds, from when it is first in its channel */
    /* Optional: polled instead of the fence, with the results of the device's `fence_poll`. */
    fwr_status (*query)(struct fwr_fence_poll *poll);
    /* Optional; called on the device thread without the lock, before `done`. */
    void (*inspect)(struct fwr_fence_poll *poll);
    /* Called on the device thread with the lock. If `status` is an error, fwr_last_error() has its
     * message. */
    void (*done)(struct fwr_fence_poll *poll);

    int64_t since, took;
    fwr_status status;
    TAILQ_ENTRY(fwr_fence_poll) link;
} fwr_fence_poll;

/* The last release destroys the executor and the device, so it must not be on their threads. */
void fwr_device_retain(fwr_device *device);
void fwr_device_release(fwr_device *device);

/* Takes the lock, and advances the scheduler's clock. */
void fwr_executor_lock(fwr_executor *executor);

/* Dispatches the scheduler's pending commands, and releases the lock. */
void fwr_executor_unlock(fwr_executor *executor);

/* With the lock. The scheduler's time, on the clock of fwr_now(). */
int64_t fwr_executor_now(const fwr_executor *executor);

/* With the lock, and no command pending. Sleeps on `cond`; false once `deadline` has passed. */
bool fwr_executor_sleep(fwr_executor *executor, fwr_cond *cond, int64_t deadline);

/* With the lock. Hands a fence that has been recorded to the device thread. */
void fwr_executor_poll_fence(fwr_executor *executor, fwr_fence_poll *poll);

#endif
