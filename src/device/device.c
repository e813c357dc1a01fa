/* Picks a back end, and adds what every device has. */
#include "device/device.h"

#include "base/arith.h"
#include "base/error.h"
#include "base/log.h"
#include "base/os/fork.h"
#include "base/os/sysinfo.h"
#include "device/cache.h"
#include "device/deferred_free.h"
#include "frame/copy.h"

#include <stdio.h>

enum {
    MAX_THREADS = 1024
};

static fwr_status create_back_end(const fwr_device_params *params, fwr_device **device) {
    switch (params->kind) {
    case FWR_DEVICE_CPU:
        return fwr_cpu_device_create(params, device);
    case FWR_DEVICE_CUDA:
        return fwr_cuda_device_create(params, device);
    case FWR_DEVICE_AUTO:
        if (fwr_cuda_device_create(params, device) == FWR_OK) {
            fwr_notice(&params->log, "running on cuda:%d, %s", (*device)->info.index,
                       (*device)->name);
            return FWR_OK;
        }
        fwr_log_write(&params->log, fwr_cuda_is_inherited() ? FWR_LOG_WARNING : FWR_LOG_NOTICE,
                      "running on the CPU: %s", fwr_last_error());
        return fwr_cpu_device_create(params, device);
    }
    return fwr_fail(FWR_ERR_USAGE, "%d is no kind of device", (int)params->kind);
}

fwr_status fwr_device_create(const fwr_device_params *params, fwr_device **result) {
    fwr_device *device;

    if (params->index < 0 || params->copy_engines < 0)
        return fwr_fail(FWR_ERR_USAGE, "a device's index and copy engines cannot be negative");
    if (params->threads < 0 || params->threads > MAX_THREADS)
        return fwr_fail(FWR_ERR_USAGE, "a device takes 1 to %d threads, not %d", MAX_THREADS,
                        params->threads);
    FWR_TRY(create_back_end(params, &device));

    if (fwr_device_is_cuda(device)) {
        snprintf(device->id, sizeof device->id, "cuda:%d", device->info.index);
        if (params->copy_engines)
            device->info.copy_engines = params->copy_engines;
    } else {
        snprintf(device->id, sizeof device->id, "cpu");
    }
    device->uncached_ops = device->ops;
    device->own_ops = *device->ops;
    device->ops = &device->own_ops;
    device->info.id = device->id;
    device->info.name = device->name;
    device->info.threads = params->threads ? params->threads : fwr_host_cores();
    device->fork_generation = fwr_fork_generation();
    device->log = params->log;
    device->avx2 = fwr_host_has_avx2();

    fwr_status status = fwr_thread_pool_create(device->info.threads, &device->thread_pool);
    if (status == FWR_OK && params->cache_size)
        status = fwr_device_cache_enable(device, params->cache_size);
    if (status != FWR_OK) {
        fwr_device_destroy(device);
        return status;
    }
    *result = device;
    return FWR_OK;
}

void fwr_device_destroy(fwr_device *device) {
    if (!device)
        return;
    if (device->nvdec_pool)
        device->destroy_nvdec_pool(device->nvdec_pool);
    fwr_thread_pool_destroy(device->thread_pool);
    fwr_deferred_free_collect(device, true);
    fwr_device_cache_destroy(device);
    device->ops->destroy(device);
}

bool fwr_device_is_inherited(const fwr_device *device) {
    return device->fork_generation != fwr_fork_generation();
}

fwr_status fwr_device_check_process(const fwr_device *device) {
    if (!fwr_device_is_inherited(device))
        return FWR_OK;
    return fwr_fail(FWR_ERR_USAGE,
                    "the device %s was opened before fork(), and does not work in the child; %s, "
                    "or start workers with spawn (in PyTorch, multiprocessing_context=\"spawn\")",
                    device->id,
                    fwr_device_is_cuda(device) ? "fork before the first use of CUDA"
                                               : "open a new device in the child");
}

fwr_status fwr_device_upload(fwr_device *device, const void *data, size_t size, void **block) {
    FWR_TRY(device->ops->alloc(device, FWR_MEMORY_DEVICE, size, block));
    return device->ops->write(device, *block, data, size);
}

static fwr_status alloc_block(void *owner, fwr_memory memory, size_t size, void **block) {
    fwr_device *device = owner;

    return device->ops->alloc(device, memory, size, block);
}

static void free_block(void *owner, fwr_memory memory, void *block) {
    fwr_device *device = owner;

    device->ops->free(device, memory, block);
}

fwr_allocator fwr_device_allocator(fwr_device *device) {
    return (fwr_allocator){alloc_block, free_block, device};
}

static fwr_status alloc_pinned(void *owner, fwr_memory memory, size_t size, void **block) {
    (void)memory;
    return alloc_block(owner, FWR_MEMORY_HOST, size, block);
}

static void free_pinned(void *owner, fwr_memory memory, void *block) {
    (void)memory;
    free_block(owner, FWR_MEMORY_HOST, block);
}

fwr_allocator fwr_device_pinned_allocator(fwr_device *device) {
    return (fwr_allocator){alloc_pinned, free_pinned, device};
}

/* Pooled frames have one layout, so one contiguous copy covers all their planes. */
static fwr_status transfer_block(fwr_device *device, fwr_stream *stream,
                                 const fwr_image_transfer *t, size_t pieces) {
    const size_t size = fwr_frame_bytes(t->format);
    const size_t piece_size = FWR_ROUND_UP(FWR_DIV_UP(size, pieces), FWR_PLANE_ALIGN);
    const size_t start = piece_size * (size_t)t->piece;

    if (start >= size)
        return FWR_OK;

    const size_t bytes = FWR_MIN(piece_size, size - start);
    const fwr_copy copy = {.to = (char *)t->to->data[0] + start,
                           .from = (const char *)t->from->data[0] + start,
                           .to_stride = bytes,
                           .from_stride = bytes,
                           .bytes = bytes,
                           .rows = 1,
                           .to_memory = t->to_memory,
                           .from_memory = t->from_memory};
    return device->ops->copy(device, stream, &copy);
}

static fwr_status transfer_plane(fwr_device *device, fwr_stream *stream,
                                 const fwr_image_transfer *t, size_t pieces, int plane) {
    const size_t height = (size_t)fwr_plane_height(t->format, plane);
    const size_t top = height * (size_t)t->piece / pieces;
    fwr_copy copy = {.to_stride = (size_t)t->to->stride[plane],
                     .from_stride = (size_t)t->from->stride[plane],
                     .bytes = fwr_plane_row_bytes(t->format, plane),
                     .rows = height * ((size_t)t->piece + 1) / pieces - top,
                     .to_memory = t->to_memory,
                     .from_memory = t->from_memory};

    if (t->to->stride[plane] < 0 || t->from->stride[plane] < 0)
        return fwr_fail(FWR_ERR_USAGE, "an image in device memory cannot have a negative stride");
    copy.to = (char *)t->to->data[plane] + top * copy.to_stride;
    copy.from = (const char *)t->from->data[plane] + top * copy.from_stride;
    return copy.rows ? device->ops->copy(device, stream, &copy) : FWR_OK;
}

fwr_status fwr_device_transfer(fwr_device *device, fwr_stream *stream,
                               const fwr_image_transfer *t) {
    const size_t pieces = (size_t)FWR_MAX(t->pieces, 1);

    if (!fwr_device_is_cuda(device) ||
        (t->to_memory == FWR_MEMORY_HOST && t->from_memory == FWR_MEMORY_HOST)) {
        if (t->piece == 0)
            fwr_image_copy(device->thread_pool, t->format, t->to, t->from);
        return FWR_OK;
    }
    if (t->pooled)
        return transfer_block(device, stream, t, pieces);

    for (int plane = 0; plane < fwr_layout_of(t->format->pixel)->planes; plane++)
        FWR_TRY(transfer_plane(device, stream, t, pieces, plane));
    return FWR_OK;
}
