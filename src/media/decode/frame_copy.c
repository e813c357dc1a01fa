/* Copies decoded frames, and converts or scales those that do not match the pool. */
#include "media/decode/frame_copy.h"

#include "frame/copy.h"
#include "media/ffmpeg/log.h"
#include "media/ffmpeg/pixfmt.h"
#include "media/ffmpeg/repack.h"

#include <libavutil/hwcontext.h>
#include <libswscale/swscale.h>

enum {
    SWS_ONE = 1 << 16 /* swscale's fixed-point 1 */
};

static bool is_surface(const AVFrame *frame) {
    return frame->format == AV_PIX_FMT_CUDA;
}

static enum AVPixelFormat sw_format_of(const AVFrame *frame) {
    return is_surface(frame) ? ((const AVHWFramesContext *)frame->hw_frames_ctx->data)->sw_format
                             : (enum AVPixelFormat)frame->format;
}

fwr_status fwr_frame_copier_format(const AVFrame *frame, fwr_format *format) {
    const enum AVPixelFormat pixels = sw_format_of(frame);

    *format = (fwr_format){.width = frame->width - (int)frame->crop_left,
                           .height = frame->height - (int)frame->crop_top,
                           .pixel = fwr_pixel_nearest(pixels),
                           .color = fwr_color_from_av(frame, pixels)};
    return fwr_format_complete(format);
}

int fwr_frame_copier_depth(const AVFrame *frame) {
    const enum AVPixelFormat pixels = sw_format_of(frame);
    const int depth = fwr_av_depth(pixels);

    return depth < fwr_layout_of(fwr_pixel_nearest(pixels))->bits ? depth : 0;
}

fwr_status fwr_frame_copier_open(fwr_frame_copier *c, fwr_decode_context context,
                                 fwr_device *device, const fwr_pool *pool) {
    c->context = context;
    c->device = device;
    c->pool = pool;
    if (pool && pool->memory == FWR_MEMORY_DEVICE && fwr_device_is_cuda(device))
        return device->ops->fence_create(device, FWR_FENCE_SLEEPING, &c->fence);
    return FWR_OK;
}

void fwr_frame_copier_close(fwr_frame_copier *c) {
    sws_freeContext(c->scaler);
    av_frame_free(&c->downloaded);
    av_frame_free(&c->writable);
    fwr_pool_destroy(&c->staging);
    if (c->upload)
        c->device->ops->stream_destroy(c->device, c->upload);
    if (c->fence)
        c->device->ops->fence_destroy(c->device, c->fence);
}

/* FFmpeg crops a surface only on the right and at the bottom. */
bool fwr_frame_copier_view(const AVFrame *frame, fwr_image *view) {
    const fwr_pixel_format pixel = fwr_pixel_from_av(sw_format_of(frame));
    const fwr_pixel_layout *layout = fwr_layout_of(pixel);

    if (!layout)
        return false;

    fwr_image image = fwr_image_from_av(frame, pixel);
    for (int i = 0; i < layout->planes; i++) {
        const fwr_plane_layout *plane = &layout->plane[i];

        image.data[i] = (char *)image.data[i] +
                        (ptrdiff_t)(frame->crop_top >> plane->shift_y) * image.stride[i] +
                        (frame->crop_left >> plane->shift_x) * (size_t)plane->element_bytes;
    }
    *view = image;
    return true;
}

/* The decoded frame may be unmapped or reused on return, so it waits even after a failure. */
fwr_status fwr_frame_copier_copy_on_gpu(fwr_frame_copier *c, fwr_stream *stream,
                                        const fwr_image *to, const fwr_image *from,
                                        fwr_memory from_memory) {
    fwr_device *device = c->device;
    const fwr_image_transfer transfer = {.format = &c->pool->format,
                                         .to = to,
                                         .from = from,
                                         .to_memory = FWR_MEMORY_DEVICE,
                                         .from_memory = from_memory};
    const fwr_status status = fwr_device_transfer(device, stream, &transfer);

    FWR_TRY(device->ops->fence_record(device, c->fence, stream));
    FWR_TRY(device->ops->fence_wait(device, c->fence));
    return status;
}

static fwr_status download(fwr_frame_copier *c, const AVFrame *surface) {
    if (!c->downloaded)
        c->downloaded = av_frame_alloc();
    if (!c->downloaded)
        return fwr_out_of_memory();
    av_frame_unref(c->downloaded);

    int code = av_hwframe_transfer_data(c->downloaded, surface, 0);
    if (code >= 0)
        code = av_frame_copy_props(c->downloaded, surface);
    if (code >= 0)
        code = av_frame_apply_cropping(c->downloaded, AV_FRAME_CROP_UNALIGNED);
    if (code < 0)
        return fwr_fail(FWR_ERR_DEVICE, "cannot download a frame from NVDEC: %s",
                        fwr_av_error(code));
    return FWR_OK;
}

static const int *coefficients(const fwr_format *format) {
    return sws_getCoefficients(format->color.matrix == FWR_BT709    ? SWS_CS_ITU709
                               : format->color.matrix == FWR_BT2020 ? SWS_CS_BT2020
                                                                    : SWS_CS_ITU601);
}

static fwr_status convert(fwr_frame_copier *c, const AVFrame *frame, const fwr_format *from,
                          const fwr_format *to, const fwr_image *image) {
    AVFrame view = {0};

    fwr_image_to_av(image, to, &view);

    /* FFmpeg 5.1's swscale leaves out the chroma of NV12 where it has nothing to convert, and the
     * last column of P010's at an odd width. */
    const bool same_picture = frame->width == to->width && frame->height == to->height &&
                              from->color.matrix == to->color.matrix &&
                              from->color.range == to->color.range;
    if (same_picture && frame->format == view.format) {
        const fwr_image source = fwr_image_from_av(frame, to->pixel);

        fwr_image_copy(c->device->thread_pool, to, image, &source);
        return FWR_OK;
    }
    if (same_picture && fwr_repack_supports(frame->format, view.format)) {
        fwr_repack(c->device->thread_pool, frame, &view, to->color.range == FWR_RANGE_FULL);
        return FWR_OK;
    }
    c->scaler = sws_getCachedContext(
        c->scaler, frame->width, frame->height, frame->format, to->width, to->height, view.format,
        SWS_BICUBIC | SWS_ACCURATE_RND | SWS_FULL_CHR_H_INT, NULL, NULL, NULL);
    if (c->scaler)
        sws_setColorspaceDetails(c->scaler, coefficients(from), from->color.range == FWR_RANGE_FULL,
                                 coefficients(to), to->color.range == FWR_RANGE_FULL, 0, SWS_ONE,
                                 SWS_ONE);

    if (!c->scaler || sws_scale(c->scaler, (const uint8_t *const *)frame->data, frame->linesize, 0,
                                frame->height, view.data, view.linesize) < 0)
        return fwr_fail(FWR_ERR_UNSUPPORTED, "cannot convert the pixels of %s to %s: %s",
                        c->context.log->name, fwr_format_name(to->pixel),
                        fwr_av_error(AVERROR(EINVAL)));
    return FWR_OK;
}

/* swscale writes into a row's padding, which the caller's own buffers may lack. */
static fwr_status convert_via_staging(fwr_frame_copier *c, const AVFrame *frame,
                                      const fwr_format *from, const fwr_image *to) {
    fwr_device *device = c->device;
    const fwr_allocator allocator = fwr_device_allocator(device);

    if (!c->staging.count)
        FWR_TRY(fwr_pool_create(&c->staging, &c->pool->format, FWR_MEMORY_HOST, 1, &allocator));

    const fwr_image *staged = &c->staging.frames[0].image;
    FWR_TRY(convert(c, frame, from, &c->pool->format, staged));
    if (!c->fence) {
        fwr_image_copy(device->thread_pool, &c->pool->format, to, staged);
        return FWR_OK;
    }
    if (!c->upload)
        FWR_TRY(device->ops->stream_create(device, false, &c->upload));
    return fwr_frame_copier_copy_on_gpu(c, c->upload, to, staged, FWR_MEMORY_HOST);
}

static fwr_status allocate_writable(fwr_frame_copier *c, const fwr_format *format) {
    av_frame_free(&c->writable);
    c->writable = av_frame_alloc();
    if (!c->writable)
        return fwr_out_of_memory();

    fwr_image_to_av(&(fwr_image){0}, format, c->writable);
    return av_frame_get_buffer(c->writable, FWR_ROW_ALIGN) < 0 ? fwr_out_of_memory() : FWR_OK;
}

fwr_status fwr_frame_copier_make_writable(fwr_frame_copier *c, const AVFrame **frame,
                                          fwr_pixel_format pixel, fwr_image *image) {
    const AVFrame *source = *frame;
    fwr_format from, to;

    FWR_TRY(fwr_frame_copier_format(source, &from));
    FWR_TRY(fwr_format_derive(&from, pixel, NULL, &to));
    FWR_TRY(allocate_writable(c, &to));
    if (is_surface(source)) {
        FWR_TRY(download(c, source));
        source = c->downloaded;
    }

    *frame = c->writable;
    *image = fwr_image_from_av(c->writable, to.pixel);
    return convert(c, source, &from, &to, image);
}

fwr_status fwr_frame_copier_copy(fwr_frame_copier *c, const AVFrame *frame, fwr_stream *stream,
                                 const fwr_image *to) {
    const fwr_format *wanted = &c->pool->format;
    fwr_format format;

    FWR_TRY(fwr_frame_copier_format(frame, &format));
    format.color.siting = wanted->color.siting;
    atomic_fetch_add(&c->context.counts->copies, 1);

    const bool same = fwr_format_equal(&format, wanted);
    fwr_image from;
    if (same && is_surface(frame) == (c->fence != NULL) && fwr_frame_copier_view(frame, &from)) {
        if (c->fence)
            return fwr_frame_copier_copy_on_gpu(c, stream, to, &from, FWR_MEMORY_DEVICE);
        fwr_image_copy(c->device->thread_pool, wanted, to, &from);
        return FWR_OK;
    }

    if ((format.width != wanted->width || format.height != wanted->height) &&
        fwr_input_log_once(c->context.log, FWR_ONCE_SIZE_CHANGE))
        fwr_notice(
            c->context.log->sink, "%s changes size to %dx%d; such frames are scaled to %dx%d",
            c->context.log->name, format.width, format.height, wanted->width, wanted->height);
    if (is_surface(frame)) {
        FWR_TRY(download(c, frame));
        frame = c->downloaded;
    }
    if (c->fence || !c->pool->allocator.alloc)
        return convert_via_staging(c, frame, &format, to);
    return convert(c, frame, &format, wanted, to);
}
