/* Runs deferred launches, and gives signals when the caller's stream completes.
 *
 * A stream never waits for a timeline: its work is held back on the host, and its fence is
 * polled. */
#include "pipeline/sync/deferred.h"

#include "base/arith.h"
#include "base/error.h"
#include "base/os/clock.h"
#include "pipeline/run/device_loss.h"
#include "pipeline/sync/timeline_internal.h"
#include "pipeline/sync/wait_error.h"

#include <stdio.h>

static _Thread_local const fwr_timeline *launching_for;

bool fwr_this_thread_launches(const fwr_participant *participant) {
    const fwr_timeline *timeline = launching_for;

    for (int i = 0; timeline && i < timeline->max_pending; i++) {
        const fwr_deferred_signal *deferred = &timeline->deferred[timeline->max_pending + i];

        if (participant == &deferred->waiter.participant)
            return deferred->state != FWR_DEFERRED_ON_STREAM;
    }
    return false;
}

/* With the lock, on the thread whose fwr_last_error() belongs to `status`. */
static void complete_deferred(fwr_deferred_signal *deferred, fwr_status status) {
    fwr_participant_lose_signals(&deferred->waiter.participant, status, fwr_last_error());
    fwr_participant_unregister(deferred->timeline->counter.sched, &deferred->waiter.participant,
                               status == FWR_OK);
    deferred->state = FWR_DEFERRED_FREE;
    fwr_cond_broadcast(&deferred->timeline->deferred_done);
}

static void stream_done(fwr_fence_poll *poll) {
    complete_deferred(FWR_CONTAINER_OF(poll, fwr_deferred_signal, poll), poll->status);
}

/* The work is on `stream`, unless `status` says that it failed. */
static fwr_status signal_after_stream(fwr_deferred_signal *deferred, void *stream,
                                      fwr_status status) {
    fwr_device *device = deferred->timeline->device;
    const bool fenced = deferred->poll.fence && stream != FWR_NO_STREAM &&
                        deferred->waiter.participant.signal_count > 0;

    if (status == FWR_OK && fenced)
        status = device->ops->fence_record(device, deferred->poll.fence, stream);
    if (status >= FWR_ERR_USAGE)
        fwr_executor_check_device(device->executor);

    fwr_executor_lock(device->executor);
    if (status == FWR_OK && fenced) {
        deferred->state = FWR_DEFERRED_ON_STREAM;
        deferred->poll.done = stream_done;
        fwr_executor_poll_fence(device->executor, &deferred->poll);
    } else {
        complete_deferred(deferred, status);
    }
    fwr_executor_unlock(device->executor);
    return status;
}

/* With the lock. */
static void mark_ready(fwr_external_waiter *waiter) {
    fwr_deferred_signal *deferred = (fwr_deferred_signal *)waiter;

    if (deferred->state != FWR_DEFERRED_WAITING)
        return;
    deferred->state = FWR_DEFERRED_READY;
    fwr_worker_enqueue(&deferred->timeline->worker, &deferred->work_item);
}

/* With the lock. Marks the launches that have timed out as ready, and returns the next deadline. */
static int64_t expire_launches(fwr_timeline *timeline) {
    int64_t next = FWR_NEVER;

    for (int i = 0; i < timeline->max_pending; i++) {
        fwr_deferred_signal *deferred = &timeline->deferred[timeline->max_pending + i];

        if (deferred->state != FWR_DEFERRED_WAITING)
            continue;
        if (deferred->deadline > timeline->counter.sched->now) {
            next = FWR_MIN(next, deferred->deadline);
            continue;
        }
        deferred->timed_out = true;
        mark_ready(&deferred->waiter);
    }
    return next;
}

/* With the lock. */
static fwr_status result_of_wait(const fwr_deferred_signal *deferred) {
    if (deferred->timed_out)
        return fwr_timeline_timeout_error(deferred->timeline, deferred->value);
    if (deferred->waiter.participant.unmet == 0)
        return FWR_OK;
    FWR_TRY(fwr_wait_status(&deferred->waiter.participant.waits[0]));
    /* Another signaller has been declared, but only after the launch was abandoned. */
    return fwr_fail(FWR_ERR_ABANDONED, "a signaller of timeline \"%s\" failed",
                    deferred->timeline->name);
}

static fwr_status run_launch(const fwr_defer_params *launch, fwr_status waited) {
    char cause[FWR_MESSAGE_SIZE];

    if (waited != FWR_OK) {
        snprintf(cause, sizeof cause, "%s", fwr_last_error());
        launch->launch(launch->user, launch->stream, waited);
        return fwr_fail(waited, "%s", cause);
    }

    const fwr_status status = launch->launch(launch->user, launch->stream, FWR_OK);
    return status == FWR_OK ? FWR_OK
                            : fwr_fail(status, "a deferred launch returned %d", (int)status);
}

void *fwr_deferred_main(void *arg) {
    fwr_worker *worker = arg;
    fwr_timeline *timeline = FWR_CONTAINER_OF(worker, fwr_timeline, worker);
    fwr_executor *executor = worker->executor;

    launching_for = timeline;
    executor->device->ops->bind_thread(executor->device);

    fwr_executor_lock(executor);
    while (!worker->closing) {
        const int64_t next_timeout = expire_launches(timeline);
        fwr_work_item *work_item = TAILQ_FIRST(&worker->work_items);
        if (!work_item) {
            fwr_executor_sleep(executor, &worker->wake, next_timeout);
            continue;
        }

        fwr_deferred_signal *deferred = FWR_CONTAINER_OF(work_item, fwr_deferred_signal, work_item);
        const fwr_defer_params *launch = &deferred->launch;
        const fwr_status waited = result_of_wait(deferred);

        TAILQ_REMOVE(&worker->work_items, work_item, link);
        fwr_executor_unlock(executor);
        signal_after_stream(deferred, launch->stream, run_launch(launch, waited));
        fwr_executor_lock(executor);
    }
    fwr_executor_unlock(executor);
    return NULL;
}

/* With the lock. */
static fwr_status register_deferred(fwr_timeline *timeline, const fwr_defer_params *launch,
                                    const fwr_participant_args *args,
                                    fwr_deferred_signal **result) {
    fwr_deferred_signal *deferred = &timeline->deferred[launch ? timeline->max_pending : 0];
    const fwr_deferred_signal *end = deferred + timeline->max_pending;

    while (deferred < end && deferred->state != FWR_DEFERRED_FREE)
        deferred++;
    if (deferred == end)
        return fwr_fail(
            FWR_TIMEOUT,
            "timeline \"%s\" has %d %s open already; try again later, or raise max_pending",
            timeline->name, timeline->max_pending, launch ? "deferred launches" : "stream signals");

    FWR_TRY(fwr_participant_register(timeline->counter.sched, &deferred->waiter.participant,
                                     launch ? "a deferred launch" : "a stream",
                                     launch ? launch->priority : 0, args));
    deferred->state = launch ? FWR_DEFERRED_WAITING : FWR_DEFERRED_READY;
    *result = deferred;
    if (!launch)
        return FWR_OK;

    deferred->waiter.ready = mark_ready;
    deferred->launch = *launch;
    deferred->value = args->waits[0].value;
    deferred->deadline = launch->timeout ? fwr_deadline(launch->timeout) : FWR_NEVER;
    deferred->timed_out = false;
    if (deferred->waiter.participant.unmet == 0)
        mark_ready(&deferred->waiter);
    else if (deferred->deadline != FWR_NEVER)
        fwr_cond_signal(&timeline->worker.wake);
    return FWR_OK;
}

fwr_status fwr_deferred_add(fwr_timeline *timeline, const fwr_defer_params *launch, void *stream,
                            const fwr_participant_args *args) {
    fwr_executor *executor = timeline->device->executor;
    fwr_deferred_signal *deferred;

    fwr_executor_lock(executor);
    const fwr_status status = register_deferred(timeline, launch, args, &deferred);
    fwr_executor_unlock(executor);

    return status != FWR_OK || launch ? status : signal_after_stream(deferred, stream, FWR_OK);
}
