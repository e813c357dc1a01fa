/* Does for one frame, on one stream, what the stages of fwr_add_tensor() do in a pipeline. */
#include "api/clips/frame_writer.h"

#include "base/arith.h"
#include "base/error.h"
#include "frame/copy.h"
#include "media/ffmpeg/container.h"
#include "stages/lut/lut.h"
#include "stages/lut/tone_map.h"

#include <string.h>

static void free_scratch(fwr_scratch_frame *s) {
    if (s->block)
        s->device->ops->free(s->device, s->memory, s->block);
    s->block = NULL;
    s->size = 0;
}

static fwr_status lend_block(void *owner, fwr_memory memory, size_t size, void **block) {
    fwr_scratch_frame *s = owner;

    if (size > s->size) {
        free_scratch(s);
        FWR_TRY(s->device->ops->alloc(s->device, memory, size, &s->block));
        s->size = size;
    }
    *block = s->block;
    return FWR_OK;
}

static void keep_block(void *owner, fwr_memory memory, void *block) {
    (void)owner;
    (void)memory;
    (void)block;
}

static fwr_status lay_out(fwr_scratch_frame *s, const fwr_format *format) {
    fwr_pool_destroy(&s->pool);
    return fwr_pool_create(&s->pool, format, s->memory, 1,
                           &(fwr_allocator){lend_block, keep_block, s});
}

fwr_status fwr_frame_writer_open(fwr_frame_writer *w, const fwr_tensor_writer *kernel,
                                 const fwr_tensor_params *tensor) {
    fwr_device *device = kernel->device;

    w->kernel = kernel;
    w->tensor = tensor;
    w->pinned = (fwr_scratch_frame){.device = device, .memory = FWR_MEMORY_HOST};
    w->uploaded = (fwr_scratch_frame){.device = device, .memory = FWR_MEMORY_DEVICE};
    w->tone_mapped = w->uploaded;
    if (!fwr_device_is_cuda(device))
        return FWR_OK;
    FWR_TRY(device->ops->stream_create(device, false, &w->stream));
    return device->ops->fence_create(device, FWR_FENCE_SLEEPING, &w->fence);
}

static void drop_tone_map(fwr_frame_writer *w) {
    if (w->tone_map)
        w->tone_map->ops->destroy(w->tone_map);
    w->tone_map = NULL;
}

void fwr_frame_writer_close(fwr_frame_writer *w) {
    fwr_scratch_frame *const scratch[] = {&w->pinned, &w->uploaded, &w->tone_mapped};

    for (int i = 0; i < FWR_COUNT(scratch); i++) {
        fwr_pool_destroy(&scratch[i]->pool);
        free_scratch(scratch[i]);
    }
    drop_tone_map(w);
    if (w->fence)
        w->kernel->device->ops->fence_destroy(w->kernel->device, w->fence);
    if (w->stream)
        w->kernel->device->ops->stream_destroy(w->kernel->device, w->stream);
}

static fwr_status upload(fwr_frame_writer *w, const fwr_format *format, fwr_image *image) {
    fwr_device *device = w->kernel->device;

    FWR_TRY(lay_out(&w->pinned, format));
    FWR_TRY(lay_out(&w->uploaded, format));

    const fwr_image_transfer transfer = {.format = format,
                                         .to = &w->uploaded.pool.frames[0].image,
                                         .from = &w->pinned.pool.frames[0].image,
                                         .to_memory = FWR_MEMORY_DEVICE,
                                         .pooled = true};
    fwr_image_copy(device->thread_pool, format, transfer.from, image);
    *image = *transfer.to;
    return fwr_device_transfer(device, w->stream, &transfer);
}

static bool needs_tone_map(const fwr_frame_writer *w, const fwr_video *video) {
    const int depth = video->depth ? video->depth : fwr_layout_of(video->format.pixel)->bits;

    return !w->tensor->keep_hdr && fwr_is_hdr(&video->format) && depth > 8;
}

/* The last table is kept, as a data set's HDR videos tend to be alike. */
static fwr_status prepare_tone_map(fwr_frame_writer *w, const fwr_video *video) {
    const fwr_format sdr = fwr_format_sdr(&video->format);
    const int peak = fwr_tone_map_peak(video);
    fwr_lut lut = {0};

    if (w->tone_map && peak == w->tone_map_peak &&
        !memcmp(&video->format, &w->tone_map_from, sizeof video->format))
        return FWR_OK;
    drop_tone_map(w);
    w->tone_map_from = video->format;
    w->tone_map_peak = peak;

    fwr_status status = fwr_tone_map_lut(&video->format.color, peak, &lut);
    if (status == FWR_OK)
        status = fwr_lut_create(w->kernel->device, video, &sdr, &lut, &w->tone_map);
    if (status == FWR_OK)
        status = w->tone_map->ops->prepare(w->tone_map, &(fwr_stage_setup){.channels = 1});
    if (status != FWR_OK)
        drop_tone_map(w);
    fwr_lut_free(&lut);
    return status;
}

static fwr_status tone_map(fwr_frame_writer *w, const fwr_video *video, fwr_stream *stream,
                           fwr_image *image) {
    fwr_device *device = w->kernel->device;
    fwr_launch launch;

    FWR_TRY(prepare_tone_map(w, video));
    FWR_TRY(lay_out(&w->tone_mapped, &w->tone_map->video.format));

    fwr_frame input = {.image = *image};
    const fwr_step step = {
        .inputs = (fwr_frame *[]){&input}, .input_count = 1, .output = w->tone_mapped.pool.frames};
    *image = step.output->image;
    if (!fwr_device_is_cuda(device))
        return w->tone_map->ops->run(w->tone_map, &step);
    w->tone_map->ops->record(w->tone_map, &step, &launch);
    return device->ops->launch(device, stream, &launch);
}

static fwr_status submit(fwr_frame_writer *w, const fwr_clip_frame *frame, fwr_stream *stream,
                         fwr_tensor_source source, const fwr_tensor_crop *crop, void *to) {
    fwr_image image = frame->image;

    source.image = &image;
    if (w->stream && !frame->stream)
        FWR_TRY(upload(w, source.format, &image));
    if (needs_tone_map(w, &frame->video)) {
        FWR_TRY(tone_map(w, &frame->video, stream, &image));
        source.format = &w->tone_map->video.format;
    }
    return fwr_tensor_write(w->kernel, stream, w->tensor, &source, crop, to);
}

fwr_status fwr_frame_writer_write(fwr_frame_writer *w, const fwr_clip_frame *frame,
                                  const fwr_tensor_crop *crop, void *to, int *width, int *height) {
    fwr_device *device = w->kernel->device;
    fwr_stream *stream = frame->stream ? frame->stream : w->stream;
    const fwr_orientation shown = fwr_container_orientation(&(fwr_container){0}, &frame->video);
    const fwr_tensor_source source = {
        .format = &frame->video.format, .mirror = shown.mirror, .degrees = shown.degrees};

    fwr_tensor_source_size(w->tensor, &source, width, height);

    /* The frame is unmapped next, so this waits even after a failure. */
    const fwr_status status = submit(w, frame, stream, source, crop, to);
    if (stream) {
        FWR_TRY(device->ops->fence_record(device, w->fence, stream));
        FWR_TRY(device->ops->fence_wait(device, w->fence));
    }
    return status;
}
