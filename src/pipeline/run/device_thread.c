/* The device thread: submits the library's own work, notices when it is complete, and keeps time.
 *
 * The driver has no way to announce completion that is both quick and free of callbacks, so fences
 * are polled. The thread knows roughly how long each step takes: it sleeps through most of that,
 * spins around the expected end, and backs off if the step is late. With nothing on the device it
 * sleeps. */
#include "base/arith.h"
#include "base/os/clock.h"
#include "pipeline/run/executor.h"

/* Nanoseconds. */
enum {
    SPIN_BEFORE = 60000,
    SPIN_AFTER = 100000,
    SPIN_WHEN_IDLE = 30000, /* spares a fast producer the cost of waking this thread */
    SHORTEST_NAP = 20000,
    LONGEST_NAP = 1000000,
};

typedef struct poller {
    fwr_executor *executor;
    struct fwr_fence_poll_list watches, complete;
    struct fwr_work_item_list work_items;
    uint64_t round;
    int64_t next_poll; /* FWR_NEVER if there is nothing to poll */
    int64_t last_complete;
} poller;

static _Thread_local poller *this_poller;

void fwr_executor_wake(fwr_executor *executor) {
    atomic_store_explicit(&executor->news, true, memory_order_relaxed);
    if (executor->asleep_until) {
        executor->asleep_until = 0;
        fwr_wake_one(&executor->device_thread.wake);
    }
}

void fwr_executor_poll_fence(fwr_executor *executor, fwr_fence_poll *watch) {
    watch->since = 0;
    TAILQ_INSERT_TAIL(&executor->new_watches, watch, link);
    fwr_executor_wake(executor);
}

void fwr_device_thread_watch(fwr_fence_poll *watch) {
    watch->since = 0;
    TAILQ_INSERT_TAIL(&this_poller->watches, watch, link);
}

static int64_t nap_for(const fwr_fence_poll *watch, int64_t now) {
    const int64_t left = watch->since + watch->expected - now;

    if (left > SPIN_BEFORE)
        return FWR_MIN(left / 2, LONGEST_NAP);
    if (-left < SPIN_AFTER)
        return 0;
    return FWR_CLAMP(-left / 8, SHORTEST_NAP, LONGEST_NAP);
}

static void poll_fences(poller *p) {
    fwr_device *device = p->executor->device;
    const int64_t now = fwr_now();

    p->round++;
    p->next_poll = FWR_NEVER;
    for (fwr_fence_poll *watch = TAILQ_FIRST(&p->watches), *next; watch; watch = next) {
        next = TAILQ_NEXT(watch, link);
        if (watch->channel && watch->channel->stalled_round == p->round)
            continue;
        if (!watch->since)
            watch->since = now;

        watch->status =
            watch->poll ? watch->poll(watch) : device->ops->fence_poll(device, watch->fence);
        if (watch->status == FWR_TIMEOUT) {
            if (watch->channel)
                watch->channel->stalled_round = p->round;
            p->next_poll = FWR_MIN(p->next_poll, now + nap_for(watch, now));
            continue;
        }

        watch->took = now - watch->since;
        if (watch->inspect && watch->status == FWR_OK)
            watch->inspect(watch);
        TAILQ_REMOVE(&p->watches, watch, link);
        TAILQ_INSERT_TAIL(&p->complete, watch, link);
        p->last_complete = now;

        /* A thread has one message, so a failure is reported before another can replace it. */
        if (watch->status != FWR_OK) {
            fwr_executor_check_device(p->executor);
            p->next_poll = now;
            return;
        }
    }
}

/* Works and polls without the lock, until there is something to report or time to sleep. */
static void work(poller *p) {
    for (fwr_work_item *work_item; (work_item = TAILQ_FIRST(&p->work_items));) {
        TAILQ_REMOVE(&p->work_items, work_item, link);
        work_item->run(work_item);
    }

    for (;;) {
        poll_fences(p);
        if (!TAILQ_EMPTY(&p->complete) ||
            atomic_load_explicit(&p->executor->news, memory_order_relaxed))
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

    TAILQ_INIT(&p.watches);
    TAILQ_INIT(&p.complete);
    TAILQ_INIT(&p.work_items);
    this_poller = &p;
    fwr_thread_wake_promptly();
    executor->device->ops->bind_thread(executor->device);

    fwr_executor_lock(executor);
    while (!worker->closing) {
        const bool idle = TAILQ_EMPTY(&p.complete);

        for (fwr_fence_poll *watch; (watch = TAILQ_FIRST(&p.complete));) {
            TAILQ_REMOVE(&p.complete, watch, link);
            watch->done(watch);
        }
        fwr_executor_dispatch(executor);

        if (idle && TAILQ_EMPTY(&worker->work_items) && TAILQ_EMPTY(&executor->new_watches)) {
            executor->asleep_until =
                FWR_MAX(1, FWR_MIN(p.next_poll, executor->sched.next_deadline));
            fwr_executor_sleep(executor, &worker->wake, executor->asleep_until);
            executor->asleep_until = 0;
        }
        TAILQ_CONCAT(&p.work_items, &worker->work_items, link);
        TAILQ_CONCAT(&p.watches, &executor->new_watches, link);
        atomic_store_explicit(&executor->news, false, memory_order_relaxed);

        fwr_unlock(&executor->lock);
        work(&p);
        fwr_executor_lock(executor);
    }
    fwr_unlock(&executor->lock);
    this_poller = NULL;
    return NULL;
}
