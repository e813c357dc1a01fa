/* Tracks the completion of each piece of work.
 *
 * An event without timing is recorded after the work, which takes no slot in the launch queue, and
 * a poller thread queries the oldest event of each stream. That works while other threads are
 * blocked in the driver; CUPTI's activity records and cuStreamQuery() do not. */
#ifndef CHECK_PROBE_COMPLETION_H
#define CHECK_PROBE_COMPLETION_H

#include "driver.h"

/* Around each call that queues work. */
void completion_begin_enqueue(CUcontext context, uint32_t context_id);
void completion_end_enqueue(void);

/* Posts the work of `call`, which has just been queued, and later that it is done. */
void completion_track(CUstream stream, const trace_call *call);

/* On return, the poller no longer uses the context's events. */
void completion_end_context(uint32_t context_id);

/* Nanoseconds so far during which any work was pending. */
int64_t completion_busy_time(void);

#endif
