/* A timeline's state, which is under the executor's lock. */
#ifndef FWR_PIPELINE_SYNC_TIMELINE_INTERNAL_H
#define FWR_PIPELINE_SYNC_TIMELINE_INTERNAL_H

#include "base/first_error.h"
#include "pipeline/run/executor_internal.h"

#include <frameweir/timeline.h>

typedef enum fwr_deferred_state {
    FWR_DEFERRED_FREE,
    FWR_DEFERRED_WAITING,   /* a deferred launch whose wait is pending */
    FWR_DEFERRED_READY,     /* it is with the timeline's worker, or its fence is being recorded */
    FWR_DEFERRED_ON_STREAM, /* the device thread polls its fence */
} fwr_deferred_state;

/* Signals that are given when work on the caller's stream completes: the work that is there now, or
 * that of a deferred launch. */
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

    /* The highest signal that was lost, and the first error that lost one. Until the counter
     * reaches that value by other means, waits that have no declared signaller are unsatisfiable.
     */
    uint64_t lost_value;
    fwr_first_error error;

    int max_pending;
    /* `max_pending` for stream signals, then as many for launches. */
    fwr_deferred_signal deferred[];
};

#endif
