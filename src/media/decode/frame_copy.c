/* Copies, and where it must converts, decoded frames. */
#include "media/decode/frame_copy.h"

#include "frame/copy.h"
#include "media/ffmpeg/log.h"
#include "media/ffmpeg/pixfmt.h"

#include <libavutil/hwcontext.h>
#include <libswscale/swscale.h>

enum {
    UNIT = 1 << 16 /* swscale's fixed-point 1 */
};

static bool is_surface(const AVFrame *frame) {
    return frame->format == AV_PIX_FMT_CUDA;
}

static enum AVPixelFormat pixels_of(const AVFrame *frame) {
    return is_surface(frame) ? ((const AVHWFramesContext *)frame->hw_frames_ctx->data)->sw_format
                             : (enum AVPixelFormat)frame->format;
}

fwr_status fwr_frame_copier_format(const AVFrame *frame, fwr_format *format) {
    const enum AVPixelFormat pixels = pixels_of(frame);

    *format = (fwr_format){.width = frame->width - (int)frame->crop_left,
                           .height = frame->height - (int)frame->crop_top,
                           .pixel = fwr_pixel_nearest(pixels),
                           .color = fwr_color_from_av(frame, pixels)};
    return fwr_format_complete(format);
}

fwr_status fwr_frame_copier_open(fwr_frame_copier *d, fwr_source *footage, fwr_device *device,
                                 const fwr_pool *pool) {
    d->footage = footage;
    d->device = device;
    d->pool = pool;
    if (pool->memory == FWR_MEMORY_DEVICE && fwr_device_is_cuda(device))
        return device->ops->fence_create(device, FWR_FENCE_SLEEPING, &d->fence);
    return FWR_OK;
}

void fwr_frame_copier_close(fwr_frame_copier *d) {
    sws_freeContext(d->scaler);
    av_frame_free(&d->downloaded);
    fwr_pool_destroy(&d->staging);
    if (d->upload)
        d->device->ops->stream_destroy(d->device, d->upload);
    if (d->fence)
        d->device->ops->fence_destroy(d->device, d->fence);
}

/* FFmpeg crops a surface only on the right and at the bottom. */
static fwr_image view_of(const AVFrame *frame, fwr_pixel_format pixel) {
    const fwr_pixel_layout *layout = fwr_layout_of(pixel);
    fwr_image image = fwr_image_from_av(frame, pixel);

    for (int i = 0; i < layout->planes; i++) {
        const fwr_plane_layout *plane = &layout->plane[i];

        image.data[i] = (char *)image.data[i] +
                        (ptrdiff_t)(frame->crop_top >> plane->shift_y) * image.stride[i] +
                        (frame->crop_left >> plane->shift_x) * (size_t)plane->element_bytes;
    }
    return image;
}

/* The source may be unmapped or reused on return, so it waits even after a failure. */
static fwr_status copy_to_card(fwr_frame_copier *d, fwr_stream *stream, const fwr_image *to,
                               const fwr_image *from, fwr_memory from_memory) {
    fwr_device *device = d->device;
    const fwr_image_transfer transfer = {.format = &d->pool->format,
                                         .to = to,
                                         .from = from,
                                         .to_memory = FWR_MEMORY_DEVICE,
                                         .from_memory = from_memory};
    const fwr_status status = fwr_device_transfer(device, stream, &transfer);

    FWR_TRY(device->ops->fence_record(device, d->fence, stream));
    FWR_TRY(device->ops->fence_wait(device, d->fence));
    return status;
}

static fwr_status download(fwr_frame_copier *d, const AVFrame *surface) {
    if (!d->downloaded)
        d->downloaded = av_frame_alloc();
    if (!d->downloaded)
        return fwr_out_of_memory();
    av_frame_unref(d->downloaded);

    int code = av_hwframe_transfer_data(d->downloaded, surface, 0);
    if (code >= 0)
        code = av_frame_copy_props(d->downloaded, surface);
    if (code >= 0)
        code = av_frame_apply_cropping(d->downloaded, AV_FRAME_CROP_UNALIGNED);
    if (code < 0)
        return fwr_fail(FWR_ERR_DEVICE, "cannot fetch a frame from NVDEC: %s", fwr_av_error(code));
    return FWR_OK;
}

static const int *coefficients(const fwr_format *format) {
    return sws_getCoefficients(format->color.matrix == FWR_BT709    ? SWS_CS_ITU709
                               : format->color.matrix == FWR_BT2020 ? SWS_CS_BT2020
                                                                    : SWS_CS_ITU601);
}

static fwr_status convert(fwr_frame_copier *d, const AVFrame *frame, const fwr_format *from,
                          const fwr_image *image) {
    const fwr_format *to = &d->pool->format;
    AVFrame view = {0};

    fwr_image_to_av(image, to, &view);
    d->scaler = sws_getCachedContext(
        d->scaler, frame->width, frame->height, frame->format, to->width, to->height, view.format,
        SWS_BICUBIC | SWS_ACCURATE_RND | SWS_FULL_CHR_H_INT, NULL, NULL, NULL);
    if (d->scaler)
        sws_setColorspaceDetails(d->scaler, coefficients(from), from->color.range == FWR_RANGE_FULL,
                                 coefficients(to), to->color.range == FWR_RANGE_FULL, 0, UNIT,
                                 UNIT);

    if (!d->scaler || sws_scale(d->scaler, (const uint8_t *const *)frame->data, frame->linesize, 0,
                                frame->height, view.data, view.linesize) < 0)
        return fwr_fail(FWR_ERR_UNSUPPORTED, "cannot convert the pixels of %s to %s: %s",
                        d->footage->recording.name, fwr_format_name(to->pixel),
                        fwr_av_error(AVERROR(EINVAL)));
    return FWR_OK;
}

/* swscale writes into a row's padding, which the caller's own buffers may lack. */
static fwr_status put_by_staging(fwr_frame_copier *d, const AVFrame *frame, const fwr_format *from,
                                 const fwr_image *to) {
    fwr_device *device = d->device;
    const fwr_allocator allocator = fwr_device_allocator(device);

    if (!d->staging.count)
        FWR_TRY(fwr_pool_create(&d->staging, &d->pool->format, FWR_MEMORY_HOST, 1, &allocator));

    const fwr_image *staged = &d->staging.frames[0].image;
    FWR_TRY(convert(d, frame, from, staged));
    if (!d->fence) {
        fwr_image_copy(device->thread_pool, &d->pool->format, to, staged);
        return FWR_OK;
    }
    if (!d->upload)
        FWR_TRY(device->ops->stream_create(device, false, &d->upload));
    return copy_to_card(d, d->upload, to, staged, FWR_MEMORY_HOST);
}

fwr_status fwr_frame_copier_put(fwr_frame_copier *d, const AVFrame *frame, fwr_stream *stream,
                                const fwr_image *to) {
    const fwr_format *wanted = &d->pool->format;
    fwr_format format;

    FWR_TRY(fwr_frame_copier_format(frame, &format));
    format.color.siting = wanted->color.siting;
    atomic_fetch_add(&d->footage->counts.copies, 1);

    const bool same = fwr_format_equal(&format, wanted);
    if (same && fwr_pixel_from_av(pixels_of(frame)) && is_surface(frame) == (d->fence != NULL)) {
        const fwr_image from = view_of(frame, format.pixel);

        if (d->fence)
            return copy_to_card(d, stream, to, &from, FWR_MEMORY_DEVICE);
        fwr_image_copy(d->device->thread_pool, wanted, to, &from);
        return FWR_OK;
    }

    if ((format.width != wanted->width || format.height != wanted->height) &&
        fwr_source_first(d->footage, FWR_REMARK_CHANGE))
        fwr_notice(d->footage->log, "%s changes size to %dx%d; such frames are scaled to %dx%d",
                   d->footage->recording.name, format.width, format.height, wanted->width,
                   wanted->height);
    if (is_surface(frame)) {
        FWR_TRY(download(d, frame));
        frame = d->downloaded;
    }
    if (d->fence || !d->pool->allocator.alloc)
        return put_by_staging(d, frame, &format, to);
    return convert(d, frame, &format, to);
}
