/* A device's list of blocks that wait for fences. It has no lock: a thread takes the whole list. */
#include "device/deferred_free.h"

#include "base/error.h"

#include <stdlib.h>

typedef struct fwr_pending_block {
    struct fwr_pending_block *next;
    fwr_owned_block block;
    int count; /* of fences that are not known to be complete */
    fwr_fence *fences[];
} pending_block;

static void free_block(const fwr_owned_block *block) {
    block->allocator.free(block->allocator.owner, block->memory, block->start);
}

static fwr_status record_fence(fwr_device *device, fwr_stream *stream, fwr_fence **fence) {
    FWR_TRY(device->ops->fence_create(device, FWR_FENCE_SLEEPING, fence));

    const fwr_status status = device->ops->fence_record(device, *fence, stream);
    if (status != FWR_OK)
        device->ops->fence_destroy(device, *fence);
    return status;
}

fwr_status fwr_stream_drain(fwr_device *device, fwr_stream *stream) {
    fwr_fence *fence;

    FWR_TRY(record_fence(device, stream, &fence));

    const fwr_status status = device->ops->fence_wait(device, fence);
    device->ops->fence_destroy(device, fence);
    return status;
}

static void push(fwr_device *device, pending_block *pending) {
    pending->next = atomic_load(&device->pending_blocks);
    while (!atomic_compare_exchange_weak(&device->pending_blocks, &pending->next, pending))
        ;
}

void fwr_deferred_free(fwr_device *device, const fwr_owned_block *block, fwr_stream *const *streams,
                       int count) {
    pending_block *pending =
        count ? calloc(1, sizeof *pending + (size_t)count * sizeof *pending->fences) : NULL;

    for (int i = 0; i < count; i++) {
        if (pending && record_fence(device, streams[i], &pending->fences[pending->count]) == FWR_OK)
            pending->count++;
        else
            fwr_stream_drain(device, streams[i]);
    }
    if (pending) {
        pending->block = *block;
        push(device, pending);
    } else {
        free_block(block);
    }
}

/* A fence that fails counts as complete: the device is lost, and runs nothing more. */
static bool is_idle(fwr_device *device, pending_block *pending, bool wait) {
    for (; pending->count > 0; pending->count--) {
        fwr_fence *fence = pending->fences[pending->count - 1];

        if ((wait ? device->ops->fence_wait : device->ops->fence_poll)(device, fence) ==
            FWR_TIMEOUT)
            return false;
        device->ops->fence_destroy(device, fence);
    }
    return true;
}

void fwr_deferred_free_collect(fwr_device *device, bool wait) {
    pending_block *pending = atomic_exchange(&device->pending_blocks, NULL);

    for (pending_block *next; pending; pending = next) {
        next = pending->next;
        if (is_idle(device, pending, wait)) {
            free_block(&pending->block);
            free(pending);
        } else {
            push(device, pending);
        }
    }
}
