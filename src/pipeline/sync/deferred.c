/* The caller's own streams as signallers, and launches that are deferred until a signal.
 *
 * A stream is never made to wait. Its work is held back on the host, and its progress is polled. */
#include "base/arith.h"
#include "base/error.h"
#include "base/os/clock.h"
#include "pipeline/sync/timeline.h"

#include <stdio.h>

static _Thread_local const fwr_timeline *launching_for;

bool fwr_this_thread_launches(const fwr_participant *participant) {
    const fwr_timeline *timeline = launching_for;

    for (int i = 0; timeline && i < timeline->max_pending; i++) {
        const fwr_deferred_signal *promise = &timeline->promises[timeline->max_pending + i];

        if (participant == &promise->guest.participant)
            return promise->state != FWR_DEFERRED_ON_STREAM;
    }
    return false;
}

/* With the lock, on the thread that has the message. */
static void end_promise(fwr_deferred_signal *promise, fwr_status status) {
    fwr_participant_fail(&promise->guest.participant, status, fwr_last_error());
    fwr_participant_unregister(promise->timeline->counter.sched, &promise->guest.participant,
                               status == FWR_OK);
    promise->state = FWR_DEFERRED_FREE;
    fwr_wake_all(&promise->timeline->settled);
}

static void stream_got_there(fwr_fence_poll *watch) {
    end_promise(FWR_CONTAINER_OF(watch, fwr_deferred_signal, watch), watch->status);
}

/* The work is on `stream`, unless `status` says that it failed. */
static fwr_status follow_stream(fwr_deferred_signal *promise, void *stream, fwr_status status) {
    fwr_device *device = promise->timeline->device;
    const bool fenced = promise->watch.fence && stream != FWR_NO_STREAM &&
                        promise->guest.participant.signal_count > 0;

    if (status == FWR_OK && fenced)
        status = device->ops->fence_record(device, promise->watch.fence, stream);
    if (status >= FWR_ERR_USAGE)
        fwr_executor_check_device(device->executor);

    fwr_executor_lock(device->executor);
    if (status == FWR_OK && fenced) {
        promise->state = FWR_DEFERRED_ON_STREAM;
        promise->watch.done = stream_got_there;
        fwr_executor_poll_fence(device->executor, &promise->watch);
    } else {
        end_promise(promise, status);
    }
    fwr_executor_unlock(device->executor);
    return status;
}

/* With the lock. */
static void make_due(fwr_external_waiter *guest) {
    fwr_deferred_signal *promise = (fwr_deferred_signal *)guest;

    if (promise->state != FWR_DEFERRED_PARKED)
        return;
    promise->state = FWR_DEFERRED_DUE;
    fwr_worker_give(&promise->timeline->worker, &promise->work_item);
}

/* With the lock. Makes the launches that are out of time due, and says when the next will be. */
static int64_t time_out(fwr_timeline *timeline) {
    int64_t next = FWR_NEVER;

    for (int i = 0; i < timeline->max_pending; i++) {
        fwr_deferred_signal *promise = &timeline->promises[timeline->max_pending + i];

        if (promise->state != FWR_DEFERRED_PARKED)
            continue;
        if (promise->deadline > timeline->counter.sched->now) {
            next = FWR_MIN(next, promise->deadline);
            continue;
        }
        promise->timed_out = true;
        make_due(&promise->guest);
    }
    return next;
}

/* With the lock. */
static fwr_status result_of_wait(const fwr_deferred_signal *promise) {
    if (promise->timed_out)
        return fwr_timeline_overdue(promise->timeline, promise->value);
    if (promise->guest.participant.unmet == 0)
        return FWR_OK;
    FWR_TRY(fwr_wait_prospects(&promise->guest.participant.waits[0]));
    /* Another signaller has come forward, but only after the launch was given up. */
    return fwr_fail(FWR_ERR_ABANDONED, "a signaller of timeline \"%s\" failed",
                    promise->timeline->name);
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

void *fwr_timeline_main(void *arg) {
    fwr_worker *worker = arg;
    fwr_timeline *timeline = FWR_CONTAINER_OF(worker, fwr_timeline, worker);
    fwr_executor *executor = worker->executor;

    launching_for = timeline;
    executor->device->ops->bind_thread(executor->device);

    fwr_executor_lock(executor);
    while (!worker->closing) {
        const int64_t next_timeout = time_out(timeline);
        fwr_work_item *work_item = TAILQ_FIRST(&worker->work_items);
        if (!work_item) {
            fwr_executor_sleep(executor, &worker->wake, next_timeout);
            continue;
        }

        fwr_deferred_signal *promise = FWR_CONTAINER_OF(work_item, fwr_deferred_signal, work_item);
        const fwr_defer_params *launch = &promise->launch;
        const fwr_status waited = result_of_wait(promise);

        TAILQ_REMOVE(&worker->work_items, work_item, link);
        fwr_executor_unlock(executor);
        follow_stream(promise, launch->stream, run_launch(launch, waited));
        fwr_executor_lock(executor);
    }
    fwr_executor_unlock(executor);
    return NULL;
}

/* With the lock. */
static fwr_status enter(fwr_timeline *timeline, const fwr_defer_params *launch,
                        const fwr_participant_args *terms, fwr_deferred_signal **result) {
    fwr_deferred_signal *promise = &timeline->promises[launch ? timeline->max_pending : 0];
    const fwr_deferred_signal *end = promise + timeline->max_pending;

    while (promise < end && promise->state != FWR_DEFERRED_FREE)
        promise++;
    if (promise == end)
        return fwr_fail(
            FWR_TIMEOUT,
            "timeline \"%s\" has %d %s open already; try again later, or raise max_pending",
            timeline->name, timeline->max_pending, launch ? "deferred launches" : "stream signals");

    FWR_TRY(fwr_participant_register(timeline->counter.sched, &promise->guest.participant,
                                     launch ? "a deferred launch" : "a stream",
                                     launch ? launch->priority : 0, terms));
    promise->state = launch ? FWR_DEFERRED_PARKED : FWR_DEFERRED_DUE;
    *result = promise;
    if (!launch)
        return FWR_OK;

    promise->guest.ready = make_due;
    promise->launch = *launch;
    promise->value = terms->waits[0].value;
    promise->deadline = launch->timeout ? fwr_deadline(launch->timeout) : FWR_NEVER;
    promise->timed_out = false;
    if (promise->guest.participant.unmet == 0)
        make_due(&promise->guest);
    else if (promise->deadline != FWR_NEVER)
        fwr_wake_one(&timeline->worker.wake);
    return FWR_OK;
}

fwr_status fwr_deferred_make(fwr_timeline *timeline, const fwr_defer_params *launch, void *stream,
                             const fwr_participant_args *terms) {
    fwr_executor *executor = timeline->device->executor;
    fwr_deferred_signal *promise;

    fwr_executor_lock(executor);
    const fwr_status status = enter(timeline, launch, terms, &promise);
    fwr_executor_unlock(executor);

    return status != FWR_OK || launch ? status : follow_stream(promise, stream, FWR_OK);
}
