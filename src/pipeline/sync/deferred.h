/* Signals from the caller's streams, and launches that are deferred until a signal. */
#ifndef FWR_PIPELINE_SYNC_DEFERRED_H
#define FWR_PIPELINE_SYNC_DEFERRED_H

#include "sched/timeline.h"

#include <frameweir/timeline.h>

/* Without the lock. Defers `launch`; if that is NULL, signals after the work now on `stream`. */
fwr_status fwr_deferred_add(fwr_timeline *timeline, const fwr_defer_params *launch, void *stream,
                            const fwr_participant_args *args);

/* The `main` of a timeline's worker. */
void *fwr_deferred_main(void *worker);

/* With the lock. Whether `participant` is a deferred launch that this thread is running or has yet
 * to run. */
bool fwr_this_thread_launches(const fwr_participant *participant);

#endif
