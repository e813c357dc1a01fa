/* Frees blocks once the caller's streams have done with them, without waiting for that. */
#ifndef FWR_DEVICE_DEFERRED_FREE_H
#define FWR_DEVICE_DEFERRED_FREE_H

#include "device/device.h"

typedef struct fwr_owned_block {
    void *start;
    fwr_memory memory;
    fwr_allocator allocator;
} fwr_owned_block;

/* Frees the block after the work that is now on the streams: at once if there are none, and else in
 * a later fwr_deferred_free_collect(). */
void fwr_deferred_free(fwr_device *device, const fwr_owned_block *block, fwr_stream *const *streams,
                       int count);

/* Frees the blocks whose work is complete. With `wait`, that is all of them. */
void fwr_deferred_free_collect(fwr_device *device, bool wait);

/* Returns once the work that is now on the stream is complete. */
fwr_status fwr_stream_drain(fwr_device *device, fwr_stream *stream);

#endif
