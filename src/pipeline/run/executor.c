/* The scheduler's lock, the dispatch loop, and the wake-ups of the executor's threads. */
#include "pipeline/run/executor.h"

#include "base/os/clock.h"
#include "pipeline/run/executor_internal.h"

void fwr_device_retain(fwr_device *device) {
    atomic_fetch_add(&device->references, 1);
}

void fwr_device_release(fwr_device *device) {
    if (atomic_fetch_sub(&device->references, 1) > 1)
        return;
    if (device->executor)
        device->executor->ops->destroy(device->executor);
    fwr_device_destroy(device);
}

void fwr_executor_dispatch(fwr_executor *executor) {
    fwr_command command;

    do {
        while (fwr_sched_next(&executor->sched, &command))
            executor->ops->handle_command(executor, &command);
    } while (executor->signals_lost && executor->ops->fail_unsatisfiable_waits(executor));

    if (executor->sched.next_deadline < executor->asleep_until)
        fwr_executor_wake(executor);
}

static void advance_clock(fwr_executor *executor) {
    const bool had_deadline = executor->sched.next_deadline != FWR_NEVER;

    fwr_sched_advance(&executor->sched, fwr_now());
    if (had_deadline)
        fwr_executor_dispatch(executor);
}

void fwr_executor_lock(fwr_executor *executor) {
    fwr_lock_spinning(&executor->lock);
    advance_clock(executor);
}

void fwr_executor_unlock(fwr_executor *executor) {
    fwr_executor_dispatch(executor);
    fwr_unlock(&executor->lock);
}

bool fwr_executor_sleep(fwr_executor *executor, fwr_cond *cond, int64_t deadline) {
    const bool in_time = fwr_cond_wait(cond, &executor->lock, deadline);

    advance_clock(executor);
    return in_time;
}

int64_t fwr_executor_now(const fwr_executor *executor) {
    return executor->sched.now;
}

void fwr_executor_wake(fwr_executor *executor) {
    atomic_store_explicit(&executor->wake_pending, true, memory_order_relaxed);
    if (executor->asleep_until) {
        executor->asleep_until = 0;
        fwr_cond_signal(&executor->device_thread.wake);
    }
}

void fwr_executor_poll_fence(fwr_executor *executor, fwr_fence_poll *poll) {
    poll->since = 0;
    TAILQ_INSERT_TAIL(&executor->new_polls, poll, link);
    fwr_executor_wake(executor);
}

void fwr_executor_wake_watchdog(fwr_executor *executor) {
    executor->watchdog_woken = true;
    fwr_cond_signal(&executor->watchdog.wake);
}
