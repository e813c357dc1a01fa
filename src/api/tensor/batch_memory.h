/* The device memory of a batch that is lent out, and the fence on its holder's stream. */
#ifndef FWR_API_TENSOR_BATCH_MEMORY_H
#define FWR_API_TENSOR_BATCH_MEMORY_H

#include "device/device.h"

/* How often to poll a batch that a stream still uses. */
#define FWR_BATCH_POLL FWR_MS(0.2)

typedef struct fwr_batch_memory {
    void *data;
    fwr_fence *fence; /* NULL on the CPU device */
    bool fenced;      /* its last holder's stream may still be using it */
} fwr_batch_memory;

/* `memory` is zeroed, and must be freed even after a failure. */
fwr_status fwr_batch_memory_alloc(fwr_device *device, size_t size, fwr_batch_memory *memory);
void fwr_batch_memory_free(fwr_device *device, fwr_batch_memory *memory);

/* The holder is done with it once `stream` gets here, or at once with FWR_NO_STREAM. */
void fwr_batch_memory_release(fwr_device *device, fwr_batch_memory *memory, void *stream);

/* FWR_TIMEOUT while that stream still uses it. */
fwr_status fwr_batch_memory_poll(fwr_device *device, const fwr_batch_memory *memory);

#endif
