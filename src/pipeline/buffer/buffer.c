/* The public functions on buffers. A kept frame is a lease until its pipeline is destroyed. */
#include "pipeline/buffer/buffer.h"

#include "base/error.h"
#include "base/params.h"
#include "device/deferred_free.h"
#include "pipeline/run/lease.h"
#include "pipeline/run/pipeline.h"

#include <stdlib.h>
#include <string.h>

struct fwr_buffer {
    fwr_device *device;
    fwr_owned_block block;
    size_t size; /* that may be written; zero for a kept frame */
    fwr_stream **streams;
    int stream_count;

    /* Under the lock. While the lease is set, the block is its pool's. */
    fwr_frame_lease *lease;
    LIST_ENTRY(fwr_buffer) link;
};

static fwr_pool *pool_of(const fwr_frame_lease *lease) {
    return &lease->node->first->inputs[0]->pool;
}

static fwr_status create(fwr_device *device, fwr_buffer **buffer) {
    *buffer = calloc(1, sizeof **buffer);
    if (!*buffer)
        return fwr_out_of_memory();
    fwr_device_retain(device);
    (*buffer)->device = device;
    return FWR_OK;
}

static void destroy(fwr_buffer *buffer) {
    fwr_device_release(buffer->device);
    free(buffer->streams);
    free(buffer);
}

static fwr_status allocate(fwr_buffer *buffer, fwr_memory memory, size_t size) {
    fwr_device *device = buffer->device;

    fwr_deferred_free_collect(device, false);
    buffer->size = size;
    buffer->block = (fwr_owned_block){.memory = memory, .allocator = fwr_device_allocator(device)};
    return device->ops->alloc(device, memory, size, &buffer->block.start);
}

fwr_status fwr_buffer_create(fwr_device *device, fwr_memory memory, size_t size,
                             fwr_buffer **result) {
    fwr_buffer *buffer;

    if (!device || !result || size == 0 || size > PTRDIFF_MAX || (unsigned)memory > 1)
        return fwr_fail(FWR_ERR_USAGE, "a buffer needs a device, a kind of memory, a size, and a "
                                       "pointer for the result");
    *result = NULL;
    FWR_TRY(fwr_device_check_process(device));
    FWR_TRY(create(device, &buffer));

    const fwr_status status = allocate(buffer, memory, size);
    if (status == FWR_OK)
        *result = buffer;
    else
        destroy(buffer);
    return status;
}

void *fwr_buffer_data(const fwr_buffer *buffer) {
    return buffer ? buffer->block.start : NULL;
}

/* A stream of its own keeps the copy from queueing behind any other work. */
static fwr_status copy_now(fwr_device *device, const fwr_copy *copy) {
    fwr_stream *stream;

    if (!fwr_device_is_cuda(device) ||
        (copy->to_memory == FWR_MEMORY_HOST && copy->from_memory == FWR_MEMORY_HOST)) {
        for (size_t row = 0; row < copy->rows; row++)
            memcpy((char *)copy->to + row * copy->to_stride,
                   (const char *)copy->from + row * copy->from_stride, copy->bytes);
        return FWR_OK;
    }

    FWR_TRY(device->ops->stream_create(device, false, &stream));
    fwr_status status = device->ops->copy(device, stream, copy);
    if (status == FWR_OK)
        status = fwr_stream_drain(device, stream);
    device->ops->stream_destroy(device, stream);
    return status;
}

fwr_status fwr_buffer_write(fwr_buffer *buffer, const fwr_buffer_write_params *given) {
    fwr_buffer_write_params params;

    FWR_TRY(FWR_READ_PARAMS(&params, given));
    FWR_TRY(FWR_CHECK_RESERVED(params.reserved));

    const size_t rows = params.rows ? params.rows : 1;
    const size_t stride = params.stride ? params.stride : params.row_size;
    if (!buffer || !params.data || params.row_size == 0 || stride < params.row_size ||
        (unsigned)params.memory > 1)
        return fwr_fail(FWR_ERR_USAGE, "a write needs a buffer, data in a kind of memory, and a "
                                       "row_size that is at most the stride");
    if (params.offset > buffer->size || rows > (buffer->size - params.offset) / params.row_size)
        return fwr_fail(FWR_ERR_USAGE,
                        "%zu rows of %zu bytes at %zu do not fit a buffer that has %zu to write",
                        rows, params.row_size, params.offset, buffer->size);
    FWR_TRY(fwr_device_check_process(buffer->device));

    return copy_now(buffer->device, &(fwr_copy){.to = (char *)buffer->block.start + params.offset,
                                                .from = params.data,
                                                .to_stride = params.row_size,
                                                .from_stride = stride,
                                                .bytes = params.row_size,
                                                .rows = rows,
                                                .to_memory = buffer->block.memory,
                                                .from_memory = params.memory});
}

/* With the lock. */
static bool may_stay_in_pool(const fwr_frame_lease *lease) {
    const fwr_endpoint *output = (const fwr_endpoint *)lease->node->first->stage;
    int kept = 0;

    for (const fwr_buffer *other = LIST_FIRST(&lease->node->pipeline->kept); other;
         other = LIST_NEXT(other, link)) {
        if (other->block.start == lease->frame.image.data[0])
            return false;
        kept += other->lease->node == lease->node;
    }
    return pool_of(lease)->allocator.free && kept < output->max_held - 1;
}

static bool keep_in_pool(fwr_buffer *buffer, fwr_frame_lease *lease) {
    fwr_pipeline *p = lease->node->pipeline;
    const fwr_pool *pool = pool_of(lease);

    fwr_executor_lock(p->executor);
    const bool stays = may_stay_in_pool(lease);
    if (stays) {
        buffer->lease = lease;
        buffer->block =
            (fwr_owned_block){lease->frame.image.data[0], pool->memory, pool->allocator};
        LIST_INSERT_HEAD(&p->kept, buffer, link);
    }
    fwr_executor_unlock(p->executor);
    return stays;
}

/* Moves `image` into a block of the buffer's own, where it has no padding. */
static fwr_status keep_copy(fwr_buffer *buffer, const fwr_stage *output, fwr_image *image) {
    const fwr_format *format = &output->video.format;
    const fwr_image from = *image;

    FWR_TRY(allocate(buffer, output->memory,
                     fwr_image_size(format->pixel, format->width, format->height)));
    memset(image->data, 0, sizeof image->data);
    memset(image->stride, 0, sizeof image->stride);
    image->data[0] = buffer->block.start;
    FWR_TRY(fwr_image_complete(image, format));

    for (int i = 0; i < fwr_layout_of(format->pixel)->planes; i++)
        FWR_TRY(copy_now(buffer->device, &(fwr_copy){.to = image->data[i],
                                                     .from = from.data[i],
                                                     .to_stride = (size_t)image->stride[i],
                                                     .from_stride = (size_t)from.stride[i],
                                                     .bytes = fwr_plane_row_bytes(format, i),
                                                     .rows = (size_t)fwr_plane_height(format, i),
                                                     .to_memory = output->memory,
                                                     .from_memory = output->memory}));
    buffer->size = 0;
    return FWR_OK;
}

fwr_status fwr_frame_keep(fwr_frame *frame, fwr_buffer **result, fwr_image *image) {
    const fwr_stage *output = frame && frame->lease ? frame->lease->node->first->stage : NULL;
    fwr_buffer *buffer = NULL;

    if (!output || output->kind != FWR_STAGE_OUTPUT || !result || !image) {
        fwr_release(frame);
        return fwr_fail(FWR_ERR_USAGE, "fwr_frame_keep() needs a frame from fwr_pull(), and "
                                       "pointers for the results");
    }
    *result = NULL;
    FWR_TRY(fwr_device_check_process(output->device));
    frame->image.stream = FWR_NO_STREAM;
    *image = frame->image;

    fwr_status status = create(output->device, &buffer);
    if (status != FWR_OK || !keep_in_pool(buffer, frame->lease)) {
        if (status == FWR_OK)
            status = keep_copy(buffer, output, image);
        fwr_release(frame);
    }
    if (status == FWR_OK)
        *result = buffer;
    else
        fwr_buffer_release(buffer);
    return status;
}

void fwr_buffers_detach(fwr_pipeline *p) {
    for (fwr_buffer *buffer = LIST_FIRST(&p->kept); buffer; buffer = LIST_NEXT(buffer, link)) {
        pool_of(buffer->lease)->frames[buffer->lease->frame.slot].image.data[0] = NULL;
        buffer->lease = NULL;
    }
    LIST_INIT(&p->kept);
}

fwr_status fwr_buffer_use_stream(fwr_buffer *buffer, void *stream) {
    if (!buffer)
        return fwr_fail(FWR_ERR_USAGE, "the buffer is NULL");
    if (stream == FWR_NO_STREAM || !fwr_device_is_cuda(buffer->device))
        return FWR_OK;
    for (int i = 0; i < buffer->stream_count; i++) {
        if (buffer->streams[i] == stream)
            return FWR_OK;
    }

    fwr_stream **more = realloc(buffer->streams, (buffer->stream_count + 1U) * sizeof *more);
    if (!more)
        return fwr_out_of_memory();
    buffer->streams = more;
    more[buffer->stream_count++] = stream;
    return FWR_OK;
}

/* Takes the buffer's lease, if it has one, with a reference that keeps the pipeline from being
 * freed. */
static fwr_frame_lease *take_lease(fwr_buffer *buffer) {
    fwr_executor_lock(buffer->device->executor);
    fwr_frame_lease *lease = buffer->lease;
    if (lease) {
        LIST_REMOVE(buffer, link);
        lease->node->pipeline->references++;
    }
    fwr_executor_unlock(buffer->device->executor);
    return lease;
}

/* A lease has a fence for one stream, and only in device memory. */
static void release_lease(const fwr_buffer *buffer, fwr_frame_lease *lease) {
    fwr_pipeline *p = lease->node->pipeline;
    int streams = buffer->stream_count;

    if (streams > 0 && lease->poll.fence)
        lease->frame.image.stream = buffer->streams[--streams];
    for (int i = 0; i < streams; i++)
        fwr_stream_drain(buffer->device, buffer->streams[i]);
    fwr_release(&lease->frame);

    fwr_executor_lock(p->executor);
    if (--p->references == 0)
        fwr_cond_broadcast(&p->changed);
    fwr_executor_unlock(buffer->device->executor);
}

void fwr_buffer_release(fwr_buffer *buffer) {
    if (!buffer || fwr_device_is_inherited(buffer->device))
        return;

    fwr_frame_lease *lease = take_lease(buffer);
    if (lease)
        release_lease(buffer, lease);
    else if (buffer->block.start)
        fwr_deferred_free(buffer->device, &buffer->block, buffer->streams, buffer->stream_count);
    fwr_deferred_free_collect(buffer->device, false);
    destroy(buffer);
}
