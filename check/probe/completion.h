/* Learns when each piece of work is done.
 *
 * An event without timing is recorded behind it, which adds nothing to the stream or to its queue,
 * and a thread of the probe's, the surveyor, queries the oldest of each stream. That works while
 * other threads are stuck in the driver; CUPTI's activity records and stream queries do not. */
#ifndef CHECK_PROBE_COMPLETION_H
#define CHECK_PROBE_COMPLETION_H

#include "driver.h"

/* Around each call that queues work. */
void completion_begin_enqueue(CUcontext context, uint32_t context_id);
void completion_end_enqueue(void);

/* Posts the work of `call`, which has just been queued, and later that it is done. */
void completion_track(CUstream stream, const trace_call *call);

/* On return, the surveyor has let go of the context's events. */
void completion_end_context(uint32_t context_id);

/* Nanoseconds so far during which any work was pending. */
int64_t completion_busy_time(void);

#endif
