/* What a batcher is to the sinks that feed it.
 *
 * A queue holds its pipeline's own frames, so the scheduler does the waiting when it is full. The
 * batcher's lock may be taken under the scheduler's, and so is never held in fwr_release(). */
#ifndef FWR_API_BATCHER_BATCHER_H
#define FWR_API_BATCHER_BATCHER_H

#include "api/batcher/queues.h"

typedef struct fwr_batcher_source {
    fwr_source_queue queue;
    fwr_batcher *batcher;
    const fwr_pipeline *pipeline;
    bool attached, interrupted;
} fwr_batcher_source;

const fwr_device *fwr_batcher_device(const fwr_batcher *batcher);

/* Complete, and `tensor` too. */
const fwr_batcher_params *fwr_batcher_params_of(const fwr_batcher *batcher);

/* The source keeps its batcher alive from the first of these to the second. */
void fwr_batcher_attach(fwr_batcher_source *source);
void fwr_batcher_detach(fwr_batcher_source *source);

/* Takes over a leased frame. FWR_DROPPED if it or an older one was released unused. */
fwr_status fwr_batcher_offer(fwr_batcher_source *source, fwr_frame *frame,
                             const fwr_batched_frame *info);

/* After the last frame. Waits until all are pulled or the source is interrupted, and then holds
 * none of them. */
void fwr_batcher_drain(fwr_batcher_source *source);
void fwr_batcher_interrupt(fwr_batcher_source *source);

#endif
