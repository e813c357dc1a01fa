/* The inside of a timeline. */
#ifndef FWR_PIPELINE_SYNC_TIMELINE_H
#define FWR_PIPELINE_SYNC_TIMELINE_H

#include "pipeline/run/executor.h"

#include <frameweir/timeline.h>

typedef enum fwr_deferred_state {
    FWR_DEFERRED_FREE,
    FWR_DEFERRED_WAITING, /* a deferred launch whose wait is not over */
    FWR_DEFERRED_READY,   /* it is with the timeline's thread, or its fence is being recorded */
    FWR_DEFERRED_ON_STREAM,
} fwr_deferred_state;

/* Signals that the caller's stream will earn: with the work on it now, or with a deferred launch's.
 */
typedef struct fwr_deferred_signal {
    fwr_external_waiter waiter;
    fwr_work_item work_item;
    fwr_fence_poll poll;
    fwr_timeline *timeline;
    fwr_deferred_state state;
    fwr_defer_params launch;
    uint64_t value; /* that a deferred launch waits for */
    int64_t deadline;
    bool timed_out;
} fwr_deferred_signal;

struct fwr_timeline {
    fwr_counter counter;
    fwr_device *device;
    char name[64];
    fwr_worker worker; /* runs deferred launches, and times them out */
    fwr_cond deferred_done;
    TAILQ_ENTRY(fwr_timeline) link;

    /* The highest signal that a failure has cost it. Until it gets there by other means, waits that
     * nobody has declared a signal for are in vain. */
    uint64_t lost_value;
    fwr_status failure;
    char cause[1024];

    int max_pending;
    fwr_deferred_signal
        deferred[]; /* `max_pending` for stream signals, then as many for launches */
};

/* ---- timeline.c. None is called with the lock. ---- */

fwr_status fwr_timeline_open(fwr_device *device, const fwr_timeline_params *params,
                             fwr_timeline **timeline);
fwr_status fwr_timeline_close(fwr_timeline *timeline);

/* Blocks until the one wait of `args` is over. */
fwr_status fwr_timeline_await(fwr_timeline *timeline, int priority,
                              const fwr_participant_args *args, int64_t deadline);

/* Sets the message of a wait that timed out. With the lock. */
fwr_status fwr_timeline_timeout_error(const fwr_timeline *timeline, uint64_t value);

/* ---- promise.c ---- */

void *fwr_timeline_main(void *worker);

/* Whether `participant` is a deferred launch that this thread has yet to run, or is running. */
bool fwr_this_thread_launches(const fwr_participant *participant);

/* With a NULL `launch`, signals after the work now on `stream`. Neither is called with the lock. */
fwr_status fwr_deferred_add(fwr_timeline *timeline, const fwr_defer_params *launch, void *stream,
                            const fwr_participant_args *args);

/* Checks a caller's waits and signals, which must be on timelines of `device`. */
fwr_status fwr_participant_args_of(const fwr_device *device, const fwr_point *waits,
                                   size_t wait_count, const fwr_point *signals, size_t signal_count,
                                   bool donates, fwr_participant_args *args);

#endif
