/* The caller's own streams as signallers, and launches that are deferred until a signal.
 *
 * A stream is never made to wait. Its work is held back on the host, and its progress is polled. */
#include "base/arith.h"
#include "base/error.h"
#include "base/os/clock.h"
#include "pipeline/timeline.h"

#include <stdio.h>

static _Thread_local const fwr_timeline *launching_for;

bool fwr_this_thread_launches(const fwr_party *party) {
    const fwr_timeline *timeline = launching_for;

    for (int i = 0; timeline && i < timeline->max_pending; i++) {
        const fwr_promise *promise = &timeline->promises[timeline->max_pending + i];

        if (party == &promise->guest.party)
            return promise->state != FWR_PROMISE_ON_STREAM;
    }
    return false;
}

/* With the lock, on the thread that has the message. */
static void end_promise(fwr_promise *promise, fwr_status status) {
    fwr_party_fail(&promise->guest.party, status, fwr_last_error());
    fwr_party_leave(promise->timeline->counter.sched, &promise->guest.party, status == FWR_OK);
    promise->state = FWR_PROMISE_FREE;
    fwr_wake_all(&promise->timeline->settled);
}

static void stream_got_there(fwr_watch *watch) {
    end_promise(FWR_OWNER(watch, fwr_promise, watch), watch->status);
}

/* The work is on `stream`, unless `status` says that it failed. */
static fwr_status follow_stream(fwr_promise *promise, void *stream, fwr_status status) {
    fwr_device *device = promise->timeline->device;
    const bool fenced =
        promise->watch.fence && stream != FWR_NO_STREAM && promise->guest.party.signal_count > 0;

    if (status == FWR_OK && fenced)
        status = device->ops->fence_record(device, promise->watch.fence, stream);
    if (status >= FWR_ERR_USAGE)
        fwr_shell_examine(device->shell);

    fwr_shell_enter(device->shell);
    if (status == FWR_OK && fenced) {
        promise->state = FWR_PROMISE_ON_STREAM;
        promise->watch.done = stream_got_there;
        fwr_shell_watch(device->shell, &promise->watch);
    } else {
        end_promise(promise, status);
    }
    fwr_shell_leave(device->shell);
    return status;
}

/* With the lock. */
static void make_due(fwr_guest *guest) {
    fwr_promise *promise = (fwr_promise *)guest;

    if (promise->state != FWR_PROMISE_PARKED)
        return;
    promise->state = FWR_PROMISE_DUE;
    fwr_worker_give(&promise->timeline->worker, &promise->chore);
}

/* With the lock. Makes the launches that are out of time due, and says when the next will be. */
static int64_t time_out(fwr_timeline *timeline) {
    int64_t next = FWR_NEVER;

    for (int i = 0; i < timeline->max_pending; i++) {
        fwr_promise *promise = &timeline->promises[timeline->max_pending + i];

        if (promise->state != FWR_PROMISE_PARKED)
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
static fwr_status result_of_wait(const fwr_promise *promise) {
    if (promise->timed_out)
        return fwr_timeline_overdue(promise->timeline, promise->value);
    if (promise->guest.party.unmet == 0)
        return FWR_OK;
    FWR_TRY(fwr_wait_prospects(&promise->guest.party.waits[0]));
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
    fwr_timeline *timeline = FWR_OWNER(worker, fwr_timeline, worker);
    fwr_shell *shell = worker->shell;

    launching_for = timeline;
    shell->device->ops->bind_thread(shell->device);

    fwr_shell_enter(shell);
    while (!worker->closing) {
        const int64_t next_timeout = time_out(timeline);
        fwr_chore *chore = TAILQ_FIRST(&worker->chores);
        if (!chore) {
            fwr_shell_sleep(shell, &worker->wake, next_timeout);
            continue;
        }

        fwr_promise *promise = FWR_OWNER(chore, fwr_promise, chore);
        const fwr_defer_params *launch = &promise->launch;
        const fwr_status waited = result_of_wait(promise);

        TAILQ_REMOVE(&worker->chores, chore, link);
        fwr_shell_leave(shell);
        follow_stream(promise, launch->stream, run_launch(launch, waited));
        fwr_shell_enter(shell);
    }
    fwr_shell_leave(shell);
    return NULL;
}

/* With the lock. */
static fwr_status enter(fwr_timeline *timeline, const fwr_defer_params *launch,
                        const fwr_party_terms *terms, fwr_promise **result) {
    fwr_promise *promise = &timeline->promises[launch ? timeline->max_pending : 0];
    const fwr_promise *end = promise + timeline->max_pending;

    while (promise < end && promise->state != FWR_PROMISE_FREE)
        promise++;
    if (promise == end)
        return fwr_fail(
            FWR_TIMEOUT,
            "timeline \"%s\" has %d %s open already; try again later, or raise max_pending",
            timeline->name, timeline->max_pending, launch ? "deferred launches" : "stream signals");

    FWR_TRY(fwr_party_enter(timeline->counter.sched, &promise->guest.party,
                            launch ? "a deferred launch" : "a stream",
                            launch ? launch->priority : 0, terms));
    promise->state = launch ? FWR_PROMISE_PARKED : FWR_PROMISE_DUE;
    *result = promise;
    if (!launch)
        return FWR_OK;

    promise->guest.ready = make_due;
    promise->launch = *launch;
    promise->value = terms->waits[0].value;
    promise->deadline = launch->timeout ? fwr_deadline(launch->timeout) : FWR_NEVER;
    promise->timed_out = false;
    if (promise->guest.party.unmet == 0)
        make_due(&promise->guest);
    else if (promise->deadline != FWR_NEVER)
        fwr_wake_one(&timeline->worker.wake);
    return FWR_OK;
}

fwr_status fwr_promise_make(fwr_timeline *timeline, const fwr_defer_params *launch, void *stream,
                            const fwr_party_terms *terms) {
    fwr_shell *shell = timeline->device->shell;
    fwr_promise *promise;

    fwr_shell_enter(shell);
    const fwr_status status = enter(timeline, launch, terms, &promise);
    fwr_shell_leave(shell);

    return status != FWR_OK || launch ? status : follow_stream(promise, stream, FWR_OK);
}
