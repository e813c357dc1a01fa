/* Lays frames out in memory, and checks the layouts that callers describe. */
#include "frame/frame.h"

#include "base/arith.h"
#include "base/error.h"
#include "base/params.h"
#include "frame/side_data.h"

#include <stdlib.h>

/* The smallest stride after whose rows the next plane is aligned. Padding is copied over the bus
 * with the pixels, so common sizes should have none. */
static size_t stride_of(const fwr_format *format, int plane) {
    const int planes = fwr_layout_of(format->pixel)->planes;
    size_t bytes = fwr_plane_row_bytes(format, plane);

    if (fwr_is_tensor(format->pixel))
        return bytes;
    if (planes == 2) {
        bytes = fwr_plane_row_bytes(format, 1);
        plane = 0;
    } else if (planes == 3 && plane == 2) {
        plane = 1;
    }

    size_t stride = FWR_ROUND_UP(bytes, FWR_ROW_ALIGN);
    while (planes > 1 && stride * (size_t)fwr_plane_height(format, plane) % FWR_PLANE_ALIGN)
        stride += FWR_ROW_ALIGN;
    return stride;
}

size_t fwr_frame_bytes(const fwr_format *format) {
    size_t bytes = 0;

    for (int i = 0; i < fwr_layout_of(format->pixel)->planes; i++)
        bytes += stride_of(format, i) * (size_t)fwr_plane_height(format, i);
    return bytes;
}

static fwr_status make_frames(fwr_pool *pool, int count) {
    pool->frames = calloc((size_t)count, sizeof *pool->frames);
    if (!pool->frames)
        return fwr_out_of_memory();

    pool->count = count;
    for (int i = 0; i < count; i++)
        pool->frames[i].slot = i;
    return FWR_OK;
}

fwr_status fwr_pool_create(fwr_pool *pool, const fwr_format *format, fwr_memory memory, int count,
                           const fwr_allocator *allocator) {
    const size_t size = fwr_frame_bytes(format) + FWR_PLANE_ALIGN;

    *pool = (fwr_pool){.format = *format, .memory = memory, .allocator = *allocator};
    FWR_TRY(make_frames(pool, count));

    for (int i = 0; i < count; i++) {
        fwr_image *image = &pool->frames[i].image;

        FWR_TRY(allocator->alloc(allocator->owner, memory, size, &image->data[0]));
        for (int plane = 0; plane < fwr_layout_of(format->pixel)->planes; plane++)
            image->stride[plane] = (ptrdiff_t)stride_of(format, plane);
        FWR_TRY(fwr_image_complete(image, format));
    }
    return FWR_OK;
}

fwr_status fwr_pool_adopt(fwr_pool *pool, const fwr_format *format, const fwr_image *buffers,
                          int count) {
    *pool = (fwr_pool){.format = *format, .memory = FWR_MEMORY_HOST};
    FWR_TRY(make_frames(pool, count));

    for (int i = 0; i < count; i++) {
        fwr_image *image = &pool->frames[i].image;

        *image = buffers[i];
        if (fwr_image_complete(image, format) != FWR_OK)
            return fwr_fail(FWR_ERR_USAGE, "buffer %d: %s", i, fwr_last_error());
        for (int plane = 0; plane < FWR_MAX_PLANES; plane++) {
            if (image->stride[plane] < 0)
                return fwr_fail(FWR_ERR_USAGE,
                                "buffer %d has a negative stride, which a copy engine cannot "
                                "follow; use fwr_push() or fwr_pull_into() for it",
                                i);
        }
    }
    return FWR_OK;
}

void fwr_pool_destroy(fwr_pool *pool) {
    for (int i = 0; pool->frames && i < pool->count; i++) {
        fwr_side_data_replace(&pool->frames[i].side_data, NULL);
        if (pool->allocator.free && pool->frames[i].image.data[0])
            pool->allocator.free(pool->allocator.owner, pool->memory,
                                 pool->frames[i].image.data[0]);
    }
    free(pool->frames);
    *pool = (fwr_pool){0};
}

static fwr_status check_shape(const fwr_image *image, const fwr_format *format) {
    if ((image->width && image->width != format->width) ||
        (image->height && image->height != format->height))
        return fwr_fail(
            FWR_ERR_USAGE,
            "the image is %dx%d, but the port is %dx%d; each size needs a port of its own",
            image->width, image->height, format->width, format->height);

    if (image->format && image->format != format->pixel) {
        const char *name = fwr_format_name(image->format);

        return fwr_fail(FWR_ERR_USAGE,
                        "the image is %s, but the port is %s; declare the port with that format",
                        name ? name : "of no known format", fwr_format_name(format->pixel));
    }
    if (!image->data[0])
        return fwr_fail(FWR_ERR_USAGE, "the image has no pixels; set data[0]");
    return FWR_OK;
}

fwr_status fwr_image_complete(fwr_image *image, const fwr_format *format) {
    FWR_TRY(FWR_CHECK_RESERVED(image->reserved));
    FWR_TRY(check_shape(image, format));
    image->width = format->width;
    image->height = format->height;
    image->format = format->pixel;

    for (int i = 0; i < fwr_layout_of(format->pixel)->planes; i++) {
        const ptrdiff_t row = (ptrdiff_t)fwr_plane_row_bytes(format, i);

        if (!image->stride[i])
            image->stride[i] = row;
        if (image->stride[i] > -row && image->stride[i] < row)
            return fwr_fail(FWR_ERR_USAGE,
                            "plane %d has a stride of %td, but its rows are %td bytes; give the "
                            "stride in bytes",
                            i, image->stride[i], row);
        if (i == 0 || image->data[i])
            continue;

        if (image->stride[i - 1] < 0)
            return fwr_fail(FWR_ERR_USAGE, "the image is bottom up, so set data[%d] too", i);
        image->data[i] =
            (char *)image->data[i - 1] + image->stride[i - 1] * fwr_plane_height(format, i - 1);
    }
    return FWR_OK;
}

void fwr_image_copy_timestamp(fwr_image *to, const fwr_image *from) {
    to->pts = from->pts;
    to->duration = from->duration;
    to->tag = from->tag;
}
