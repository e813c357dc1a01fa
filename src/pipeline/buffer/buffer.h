/* Buffers: blocks that the caller owns, and frames that it keeps past their pipeline. */
#ifndef FWR_PIPELINE_BUFFER_BUFFER_H
#define FWR_PIPELINE_BUFFER_BUFFER_H

#include <frameweir/buffer.h>

/* With the lock, once the pipeline has ended and has no references. Takes the blocks of its kept
 * frames out of their pools, and gives them to their buffers. */
void fwr_buffers_detach(fwr_pipeline *pipeline);

#endif
