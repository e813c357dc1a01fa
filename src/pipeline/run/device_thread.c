/* The device thread: submits the library's own work, detects its completion, and advances the
 * scheduler's clock.
 *
 * The driver has no completion notification that is both quick and free of callbacks, so fences are
 * polled. The thread has an estimate of each step's duration: it sleeps through most of that, spins
 * around the expected end, and backs off if the step is late. With nothing on the device it
 * sleeps. */
#include "pipeline/run/device_thread.h"

#include "base/arith.h"
#include "base/os/clock.h"
#include "pipeline/run/device_loss.h"
#include "pipeline/run/executor_internal.h"
#include "pipeline/run/lane.h"

/* Nanoseconds. */
enum {
    SPIN_BEFORE = 60000,
    SPIN_AFTER = 100000,
    SPIN_WHEN_IDLE = 30000, /* spares a fast producer the cost of waking this thread */
    MIN_SLEEP = 20000,
    MAX_SLEEP = 1000000,
};

typedef struct poller {
    fwr_executor *executor;
    struct fwr_fence_poll_list polls, complete;
    struct fwr_work_item_list work_items;
    uint64_t round;
    int64_t next_poll; /* FWR_NEVER if there is nothing to poll */
    int64_t last_complete;
} poller;

static _Thread_local poller *this_poller;

void fwr_device_thread_poll_fence(fwr_fence_poll *poll) {
    poll->since = 0;
    TAILQ_INSERT_TAIL(&this_poller->polls, poll, link);
}

static int64_t sleep_time(const fwr_fence_poll *poll, int64_t now) {
    const int64_t left = poll->since + poll->expected - now;

    if (left > SPIN_BEFORE)
        return FWR_MIN(left / 2, MAX_SLEEP);
    if (-left < SPIN_AFTER)
        return 0;
    return FWR_CLAMP(-left / 8, MIN_SLEEP, MAX_SLEEP);
}

static void poll_fences(poller *p) {
    fwr_device *device = p->executor->device;
    const int64_t now = fwr_now();

    p->round++;
    p->next_poll = FWR_NEVER;
    for (fwr_fence_poll *poll = TAILQ_FIRST(&p->polls), *next; poll; poll = next) {
        next = TAILQ_NEXT(poll, link);
        if (poll->channel && poll->channel->stalled_round == p->round)
            continue;
        if (!poll->since)
            poll->since = now;

        poll->status =
            poll->query ? poll->query(poll) : device->ops->fence_poll(device, poll->fence);
        if (poll->status == FWR_TIMEOUT) {
            if (poll->channel)
                poll->channel->stalled_round = p->round;
            p->next_poll = FWR_MIN(p->next_poll, now + sleep_time(poll, now));
            continue;
        }

        poll->took = now - poll->since;
        if (poll->inspect && poll->status == FWR_OK)
            poll->inspect(poll);
        TAILQ_REMOVE(&p->polls, poll, link);
        TAILQ_INSERT_TAIL(&p->complete, poll, link);
        p->last_complete = now;

        /* fwr_last_error() holds one message, so report this failure before the next poll. */
        if (poll->status != FWR_OK) {
            fwr_executor_check_device(p->executor);
            p->next_poll = now;
            return;
        }
    }
}

/* Submits and polls without the lock, until a fence completes or it is time to sleep. */
static void work(poller *p) {
    for (fwr_work_item *work_item; (work_item = TAILQ_FIRST(&p->work_items));) {
        TAILQ_REMOVE(&p->work_items, work_item, link);
        work_item->run(work_item);
    }

    for (;;) {
        poll_fences(p);
        if (!TAILQ_EMPTY(&p->complete) ||
            atomic_load_explicit(&p->executor->wake_pending, memory_order_relaxed))
            return;

        const int64_t now = fwr_now();
        if (p->next_poll > now && now - p->last_complete > SPIN_WHEN_IDLE)
            return;
        fwr_thread_yield();
    }
}

void *fwr_device_thread_main(void *arg) {
    fwr_worker *worker = arg;
    fwr_executor *executor = worker->executor;
    poller p = {.executor = executor, .next_poll = FWR_NEVER};

    TAILQ_INIT(&p.polls);
    TAILQ_INIT(&p.complete);
    TAILQ_INIT(&p.work_items);
    this_poller = &p;
    fwr_thread_reduce_timer_slack();
    executor->device->ops->bind_thread(executor->device);

    fwr_executor_lock(executor);
    while (!worker->closing) {
        const bool idle = TAILQ_EMPTY(&p.complete);

        for (fwr_fence_poll *poll; (poll = TAILQ_FIRST(&p.complete));) {
            TAILQ_REMOVE(&p.complete, poll, link);
            poll->done(poll);
        }
        fwr_executor_dispatch(executor);

        if (idle && TAILQ_EMPTY(&worker->work_items) && TAILQ_EMPTY(&executor->new_polls)) {
            executor->asleep_until =
                FWR_MAX(1, FWR_MIN(p.next_poll, executor->sched.next_deadline));
            fwr_executor_sleep(executor, &worker->wake, executor->asleep_until);
            executor->asleep_until = 0;
        }
        TAILQ_CONCAT(&p.work_items, &worker->work_items, link);
        TAILQ_CONCAT(&p.polls, &executor->new_polls, link);
        atomic_store_explicit(&executor->wake_pending, false, memory_order_relaxed);

        fwr_unlock(&executor->lock);
        work(&p);
        fwr_executor_lock(executor);
    }
    fwr_unlock(&executor->lock);
    this_poller = NULL;
    return NULL;
}
