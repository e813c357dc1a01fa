/* The waiters' threads, and the check of how they woke. */
#include "waiters.h"

#include "base/os/clock.h"

#include <poll.h>
#include <stdio.h>

static void record_result(waiter *w, fwr_status status) {
    w->status = status;
    snprintf(w->message, sizeof w->message, "%s", fwr_last_error());
    w->woken = true;
}

static fwr_status launch(void *user, void *stream, fwr_status status) {
    (void)stream;
    record_result(user, status);
    return FWR_OK;
}

static fwr_status make_call(waiter *w) {
    fwr_status status;
    fwr_frame *frame;
    fwr_surface *surface;

    switch (w->call) {
    case WAIT_TO_PUSH:
        while ((status = push_numbered(w->port, 0, NULL, TIMEOUT, NULL)) == FWR_OK)
            continue;
        return status;
    case WAIT_TO_PULL:
        while ((status = fwr_pull(w->port, TIMEOUT, &frame)) == FWR_OK)
            fwr_release(frame);
        return status;
    case WAIT_ON_DESCRIPTOR:
        if (poll(&(struct pollfd){fwr_port_fd(w->port), POLLIN, 0}, 1, TIMEOUT / FWR_MS(1)) != 1)
            return FWR_TIMEOUT;
        return fwr_pull(w->port, FWR_NO_WAIT, &frame);
    case WAIT_FOR_JOB:
        return fwr_job_wait(w->pipeline, w->job, TIMEOUT);
    case WAIT_FOR_PIPELINE:
        return fwr_pipeline_wait(w->pipeline, TIMEOUT);
    case WAIT_TO_ACQUIRE:
        return fwr_surface_acquire(w->ring, w->key, TIMEOUT, &surface);
    default:
        return fwr_timeline_wait(w->point.timeline, w->point.value, NULL, TIMEOUT);
    }
}

/* A call that nobody wakes still sees the error at its timeout, and returns the right status. */
static void *sleep_in_call(void *arg) {
    waiter *w = arg;
    const int64_t limit = fwr_deadline(TIMEOUT);

    record_result(w, make_call(w));
    w->timed_out = fwr_now() >= limit;
    return NULL;
}

void waiters_start(waiter *waiters, int count) {
    for (waiter *w = waiters; w < waiters + count; w++) {
        if (w->call == WAIT_TO_LAUNCH)
            assert_ok(fwr_timeline_defer(w->point.timeline, w->point.value,
                                         fwr_defer_params(.launch = launch, .user = w)));
        else
            assert_ok(fwr_thread_start(&w->thread, "waiter", sleep_in_call, w));
    }
    fwr_sleep(SHORT_WAIT);
    for (int i = 0; i < count; i++)
        assert_false(waiters[i].woken);
}

void waiters_expect(waiter *waiters, int count, fwr_status status, const char *cause) {
    const int64_t deadline = fwr_deadline(TIMEOUT);

    for (waiter *w = waiters; w < waiters + count; w++) {
        fwr_thread_join(&w->thread);
        while (!w->woken && fwr_now() < deadline)
            fwr_sleep(FWR_MS(1));
    }
    for (const waiter *w = waiters; w < waiters + count; w++) {
        if (!w->woken || w->status != status)
            fail_msg("waiter %d has status %d, not %d: %s", (int)(w - waiters), w->status, status,
                     w->message);
        if (w->timed_out)
            fail_msg("nobody woke waiter %d", (int)(w - waiters));
        assert_contains(w->message, cause);
    }
}
