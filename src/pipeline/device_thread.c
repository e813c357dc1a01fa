/* The device thread: submits the library's own work, notices when it is complete, and keeps time.
 *
 * The driver has no way to announce completion that is both quick and free of callbacks, so fences
 * are polled. The thread knows roughly how long each step takes: it sleeps through most of that,
 * spins around the expected end, and backs off if the step is late. With nothing on the device it
 * sleeps. */
#include "base/arith.h"
#include "base/os/clock.h"
#include "pipeline/executor.h"

/* Nanoseconds. */
enum {
    SPIN_BEFORE = 60000,
    SPIN_AFTER = 100000,
    SPIN_WHEN_IDLE = 30000, /* spares a fast producer the cost of waking this thread */
    SHORTEST_NAP = 20000,
    LONGEST_NAP = 1000000,
};

typedef struct poller {
    fwr_shell *shell;
    struct fwr_watch_list watches, complete;
    struct fwr_chore_list chores;
    uint64_t round;
    int64_t next_poll; /* FWR_NEVER if there is nothing to poll */
    int64_t last_complete;
} poller;

static _Thread_local poller *this_poller;

void fwr_shell_rouse(fwr_shell *shell) {
    atomic_store_explicit(&shell->news, true, memory_order_relaxed);
    if (shell->asleep_until) {
        shell->asleep_until = 0;
        fwr_wake_one(&shell->device_thread.wake);
    }
}

void fwr_shell_watch(fwr_shell *shell, fwr_watch *watch) {
    watch->since = 0;
    TAILQ_INSERT_TAIL(&shell->new_watches, watch, link);
    fwr_shell_rouse(shell);
}

void fwr_device_thread_watch(fwr_watch *watch) {
    watch->since = 0;
    TAILQ_INSERT_TAIL(&this_poller->watches, watch, link);
}

static int64_t nap_for(const fwr_watch *watch, int64_t now) {
    const int64_t left = watch->since + watch->expected - now;

    if (left > SPIN_BEFORE)
        return FWR_MIN(left / 2, LONGEST_NAP);
    if (-left < SPIN_AFTER)
        return 0;
    return FWR_CLAMP(-left / 8, SHORTEST_NAP, LONGEST_NAP);
}

static void poll_fences(poller *p) {
    fwr_device *device = p->shell->device;
    const int64_t now = fwr_now();

    p->round++;
    p->next_poll = FWR_NEVER;
    for (fwr_watch *watch = TAILQ_FIRST(&p->watches), *next; watch; watch = next) {
        next = TAILQ_NEXT(watch, link);
        if (watch->way && watch->way->stalled_round == p->round)
            continue;
        if (!watch->since)
            watch->since = now;

        watch->status =
            watch->poll ? watch->poll(watch) : device->ops->fence_poll(device, watch->fence);
        if (watch->status == FWR_TIMEOUT) {
            if (watch->way)
                watch->way->stalled_round = p->round;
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
            fwr_shell_examine(p->shell);
            p->next_poll = now;
            return;
        }
    }
}

/* Works and polls without the lock, until there is something to report or time to sleep. */
static void work(poller *p) {
    for (fwr_chore *chore; (chore = TAILQ_FIRST(&p->chores));) {
        TAILQ_REMOVE(&p->chores, chore, link);
        chore->run(chore);
    }

    for (;;) {
        poll_fences(p);
        if (!TAILQ_EMPTY(&p->complete) ||
            atomic_load_explicit(&p->shell->news, memory_order_relaxed))
            return;

        const int64_t now = fwr_now();
        if (p->next_poll > now && now - p->last_complete > SPIN_WHEN_IDLE)
            return;
        fwr_thread_yield();
    }
}

void *fwr_device_thread_main(void *arg) {
    fwr_worker *worker = arg;
    fwr_shell *shell = worker->shell;
    poller p = {.shell = shell, .next_poll = FWR_NEVER};

    TAILQ_INIT(&p.watches);
    TAILQ_INIT(&p.complete);
    TAILQ_INIT(&p.chores);
    this_poller = &p;
    fwr_thread_wake_promptly();
    shell->device->ops->bind_thread(shell->device);

    fwr_shell_enter(shell);
    while (!worker->closing) {
        const bool idle = TAILQ_EMPTY(&p.complete);

        for (fwr_watch *watch; (watch = TAILQ_FIRST(&p.complete));) {
            TAILQ_REMOVE(&p.complete, watch, link);
            watch->done(watch);
        }
        fwr_shell_pump(shell);

        if (idle && TAILQ_EMPTY(&worker->chores) && TAILQ_EMPTY(&shell->new_watches)) {
            shell->asleep_until = FWR_MAX(1, FWR_MIN(p.next_poll, shell->sched.next_deadline));
            fwr_shell_sleep(shell, &worker->wake, shell->asleep_until);
            shell->asleep_until = 0;
        }
        TAILQ_CONCAT(&p.chores, &worker->chores, link);
        TAILQ_CONCAT(&p.watches, &shell->new_watches, link);
        atomic_store_explicit(&shell->news, false, memory_order_relaxed);

        fwr_unlock(&shell->lock);
        work(&p);
        fwr_shell_enter(shell);
    }
    fwr_unlock(&shell->lock);
    this_poller = NULL;
    return NULL;
}
