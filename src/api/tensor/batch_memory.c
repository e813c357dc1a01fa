/* Allocates past the device's cache, whose `free` would not wait for the holder's stream. */
#include "api/tensor/batch_memory.h"

#include "base/error.h"

fwr_status fwr_batch_memory_alloc(fwr_device *device, size_t size, fwr_batch_memory *memory) {
    FWR_TRY(device->uncached_ops->alloc(device, FWR_MEMORY_DEVICE, size, &memory->data));
    if (!fwr_device_is_cuda(device))
        return FWR_OK;
    return device->ops->fence_create(device, FWR_FENCE_POLLED, &memory->fence);
}

void fwr_batch_memory_free(fwr_device *device, fwr_batch_memory *memory) {
    if (memory->data)
        device->uncached_ops->free(device, FWR_MEMORY_DEVICE, memory->data);
    if (memory->fence)
        device->ops->fence_destroy(device, memory->fence);
}

void fwr_batch_memory_release(fwr_device *device, fwr_batch_memory *memory, void *stream) {
    memory->fenced = memory->fence && stream != FWR_NO_STREAM &&
                     device->ops->fence_record(device, memory->fence, stream) == FWR_OK;
}

fwr_status fwr_batch_memory_poll(fwr_device *device, const fwr_batch_memory *memory) {
    return memory->fenced ? device->ops->fence_poll(device, memory->fence) : FWR_OK;
}
