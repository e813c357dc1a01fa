/* Timelines, and the host threads that wait for them. */
#include "pipeline/sync/timeline.h"

#include "base/os/clock.h"
#include "pipeline/run/failure.h"
#include "pipeline/run/pipeline.h"
#include "pipeline/run/reentrancy.h"
#include "pipeline/sync/deferred.h"
#include "pipeline/sync/timeline_internal.h"
#include "pipeline/sync/wait_error.h"

#include <stdio.h>
#include <stdlib.h>

/* How far a callback's wait is followed from signaller to signaller. */
enum {
    MAX_CHAIN_DEPTH = 6
};

_Static_assert(FWR_MAX_POINTS <= FWR_MAX_SYNC_POINTS, "the scheduler holds every point of a job");

static fwr_status sync_points_of(const fwr_device *device, const fwr_point *points, size_t count,
                                 bool donates, fwr_sync_point_args *sync_points) {
    if (count > FWR_MAX_POINTS || (count > 0 && !points))
        return fwr_fail(FWR_ERR_USAGE,
                        "give up to %d waits and as many signals, each with its array",
                        FWR_MAX_POINTS);

    for (size_t i = 0; i < count; i++) {
        if (!points[i].timeline || points[i].timeline->device != device)
            return fwr_fail(FWR_ERR_USAGE,
                            "a timeline is NULL or of another device; make it on the "
                            "device that uses it");
        sync_points[i] =
            (fwr_sync_point_args){&points[i].timeline->counter, points[i].value, donates};
    }
    return FWR_OK;
}

fwr_status fwr_participant_args_of(const fwr_device *device, const fwr_point *waits,
                                   size_t wait_count, const fwr_point *signals, size_t signal_count,
                                   bool donates, fwr_participant_args *args) {
    FWR_TRY(sync_points_of(device, waits, wait_count, donates, args->waits));
    FWR_TRY(sync_points_of(device, signals, signal_count, false, args->signals));
    args->wait_count = (int)wait_count;
    args->signal_count = (int)signal_count;
    return FWR_OK;
}

static void free_timeline(fwr_timeline *timeline) {
    fwr_device *device = timeline->device;

    fwr_worker_stop(&timeline->worker);
    fwr_executor_lock(device->executor);
    TAILQ_REMOVE(&device->executor->timelines, timeline, link);
    fwr_executor_unlock(device->executor);
    for (int i = 0; i < 2 * timeline->max_pending && timeline->deferred[i].poll.fence; i++)
        device->ops->fence_destroy(device, timeline->deferred[i].poll.fence);
    fwr_cond_destroy(&timeline->deferred_done);
    free(timeline);
    fwr_device_release(device);
}

static fwr_status create_fences_and_worker(fwr_timeline *timeline) {
    fwr_device *device = timeline->device;

    for (int i = 0; i < 2 * timeline->max_pending; i++) {
        fwr_deferred_signal *deferred = &timeline->deferred[i];

        deferred->timeline = timeline;
        if (fwr_device_is_cuda(device))
            FWR_TRY(device->ops->fence_create(device, FWR_FENCE_POLLED, &deferred->poll.fence));
    }
    return fwr_worker_start(&timeline->worker, device->executor, "timeline", fwr_deferred_main);
}

fwr_status fwr_timeline_open(fwr_device *device, const fwr_timeline_params *params,
                             fwr_timeline **result) {
    fwr_timeline *timeline =
        calloc(1, sizeof *timeline + 2 * (size_t)params->max_pending * sizeof(fwr_deferred_signal));
    if (!timeline)
        return fwr_out_of_memory();

    fwr_device_retain(device);
    timeline->device = device;
    timeline->max_pending = params->max_pending;
    snprintf(timeline->name, sizeof timeline->name, "%s", params->name);
    fwr_counter_init(&timeline->counter, &device->executor->sched, timeline->name, params->value);
    fwr_cond_init(&timeline->deferred_done);
    fwr_executor_lock(device->executor);
    TAILQ_INSERT_TAIL(&device->executor->timelines, timeline, link);
    fwr_executor_unlock(device->executor);

    const fwr_status status = create_fences_and_worker(timeline);
    if (status != FWR_OK) {
        free_timeline(timeline);
        return status;
    }
    *result = timeline;
    return FWR_OK;
}

static bool has_deferred_in_flight(const fwr_timeline *timeline) {
    for (int i = 0; i < 2 * timeline->max_pending; i++) {
        if (timeline->deferred[i].state > FWR_DEFERRED_WAITING)
            return true;
    }
    return false;
}

fwr_status fwr_timeline_close(fwr_timeline *timeline) {
    fwr_executor *executor = timeline->device->executor;
    const fwr_counter *counter = &timeline->counter;
    bool from_own_launch = false;

    fwr_executor_lock(executor);
    for (int i = 0; i < 2 * timeline->max_pending; i++)
        from_own_launch |= timeline->deferred[i].state == FWR_DEFERRED_READY &&
                           fwr_this_thread_launches(&timeline->deferred[i].waiter.participant);
    while (!from_own_launch && has_deferred_in_flight(timeline))
        fwr_executor_sleep(executor, &timeline->deferred_done, FWR_NEVER);
    const bool in_use = !TAILQ_EMPTY(&counter->waits) || !TAILQ_EMPTY(&counter->signals);
    fwr_executor_unlock(executor);

    if (from_own_launch)
        return fwr_fail(FWR_ERR_DEADLOCK,
                        "timeline \"%s\" cannot be destroyed from one of its own "
                        "launches; do it on another thread",
                        timeline->name);
    if (in_use)
        return fwr_fail(
            FWR_ERR_USAGE,
            "timeline \"%s\" is still waited for, or has a signal declared; signal it, or "
            "cancel those jobs, first",
            timeline->name);
    free_timeline(timeline);
    return FWR_OK;
}

fwr_device *fwr_timeline_device(const fwr_timeline *timeline) {
    return timeline->device;
}

uint64_t fwr_timeline_read(fwr_timeline *timeline) {
    fwr_executor_lock(timeline->device->executor);
    const uint64_t value = timeline->counter.value;
    fwr_executor_unlock(timeline->device->executor);
    return value;
}

void fwr_timeline_raise(fwr_timeline *timeline, uint64_t value) {
    fwr_executor_lock(timeline->device->executor);
    fwr_counter_raise(&timeline->counter, value);
    fwr_executor_unlock(timeline->device->executor);
}

static bool wait_depends_on_this_thread(const fwr_sync_point *wait, int depth);

static bool depends_on_this_thread(const fwr_participant *participant, int depth) {
    if (fwr_this_thread_launches(participant) ||
        (participant->job && fwr_this_thread_blocks(participant->job)))
        return true;

    for (int i = 0; depth > 0 && i < participant->wait_count; i++) {
        if (participant->waits[i].counter &&
            wait_depends_on_this_thread(&participant->waits[i], depth - 1))
            return true;
    }
    return false;
}

/* Whether a signal of exactly this value is declared, and no signaller can reach it before this
 * thread's callback returns. As in cycle detection, the host is assumed to signal any other
 * value. */
static bool wait_depends_on_this_thread(const fwr_sync_point *wait, int depth) {
    const fwr_sync_point *signal;
    bool any = false;

    TAILQ_FOREACH(signal, &wait->counter->signals, link) {
        if (signal->value < wait->value)
            continue;
        if (!depends_on_this_thread(signal->participant, depth))
            return false;
        any |= signal->value == wait->value;
    }
    return any;
}

typedef struct thread_waiter {
    fwr_external_waiter waiter;
    fwr_pipeline *own; /* whose stage waits, so that its abort ends the wait; or NULL */
    fwr_cond *ready;
} thread_waiter;

static void wake_waiter(fwr_external_waiter *waiter) {
    fwr_cond_broadcast(((thread_waiter *)waiter)->ready);
}

/* With the lock. */
static fwr_status sleep_until_ready(fwr_timeline *timeline, thread_waiter *w, int64_t deadline) {
    fwr_executor *executor = timeline->device->executor;
    const fwr_sync_point *wait = &w->waiter.participant.waits[0];

    fwr_executor_dispatch(executor);
    while (w->waiter.participant.unmet > 0) {
        if (w->own)
            FWR_TRY(fwr_pipeline_status(w->own));
        FWR_TRY(fwr_wait_status(wait));
        if (deadline <= executor->sched.now)
            return fwr_timeline_timeout_error(timeline, wait->value);
        if (wait_depends_on_this_thread(wait, MAX_CHAIN_DEPTH))
            return fwr_fail(
                FWR_ERR_DEADLOCK,
                "a callback waits for timeline \"%s\" to reach %llu, which only work behind "
                "that callback will signal; wait on another thread",
                timeline->name, (unsigned long long)wait->value);
        fwr_executor_sleep(executor, w->ready, deadline);
    }
    return FWR_OK;
}

fwr_status fwr_timeline_await(fwr_timeline *timeline, int priority,
                              const fwr_participant_args *args, int64_t deadline) {
    fwr_device *device = timeline->device;
    fwr_executor *executor = device->executor;
    fwr_pipeline *own = fwr_this_thread_pipeline();
    fwr_cond ready;
    thread_waiter w = {.waiter.ready = wake_waiter, .ready = &ready};

    if (own && own->executor == executor) {
        w.own = own;
        w.ready = &own->changed;
    }

    /* The signaller may destroy the timeline, and the device with it, before this thread wakes. */
    fwr_device_retain(device);
    fwr_cond_init(&ready);
    fwr_executor_lock(executor);
    fwr_status status = fwr_participant_register(&executor->sched, &w.waiter.participant,
                                                 "a waiting thread", priority, args);
    if (status == FWR_OK) {
        status = sleep_until_ready(timeline, &w, deadline);
        fwr_participant_unregister(&executor->sched, &w.waiter.participant, false);
    }
    fwr_executor_unlock(executor);
    fwr_cond_destroy(&ready);
    fwr_device_release(device);
    return status;
}
