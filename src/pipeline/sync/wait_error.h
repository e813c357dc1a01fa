/* How a wait on a timeline fails: it times out, or it becomes unsatisfiable because its signaller
 * failed or the device was lost. Every function needs the lock. */
#ifndef FWR_PIPELINE_SYNC_WAIT_ERROR_H
#define FWR_PIPELINE_SYNC_WAIT_ERROR_H

#include "pipeline/run/executor.h"
#include "sched/sched.h"

#include <frameweir/timeline.h>

/* Sets the message of a wait for `value` that timed out, and returns FWR_TIMEOUT. */
fwr_status fwr_timeline_timeout_error(const fwr_timeline *timeline, uint64_t value);

/* If `status` is an error, the signals that the participant has declared are lost. */
void fwr_participant_lose_signals(const fwr_participant *participant, fwr_status status,
                                  const char *cause);

/* Fails if a pending wait is unsatisfiable. */
fwr_status fwr_wait_status(const fwr_sync_point *wait);

/* Wakes the participants whose waits are unsatisfiable. At the first that is a job, it fails that
 * job's pipeline and returns true. */
bool fwr_fail_unsatisfiable_waits(fwr_executor *executor);

#endif
