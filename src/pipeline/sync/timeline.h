/* Creates, signals and waits for timelines on the host. No function is called with the lock. */
#ifndef FWR_PIPELINE_SYNC_TIMELINE_H
#define FWR_PIPELINE_SYNC_TIMELINE_H

#include "sched/timeline.h"

#include <frameweir/timeline.h>

/* `params` has its defaults filled in. */
fwr_status fwr_timeline_open(fwr_device *device, const fwr_timeline_params *params,
                             fwr_timeline **timeline);

/* Waits for pending stream signals. Fails, and frees nothing, while the timeline is in use. */
fwr_status fwr_timeline_close(fwr_timeline *timeline);

fwr_device *fwr_timeline_device(const fwr_timeline *timeline);
uint64_t fwr_timeline_read(fwr_timeline *timeline);
void fwr_timeline_raise(fwr_timeline *timeline, uint64_t value);

/* Blocks until the single wait of `args` is satisfied. */
fwr_status fwr_timeline_await(fwr_timeline *timeline, int priority,
                              const fwr_participant_args *args, int64_t deadline);

/* Validates the caller's waits and signals, which must be on timelines of `device`. If `donates`,
 * signallers inherit the priority of the waits. */
fwr_status fwr_participant_args_of(const fwr_device *device, const fwr_point *waits,
                                   size_t wait_count, const fwr_point *signals, size_t signal_count,
                                   bool donates, fwr_participant_args *args);

#endif
