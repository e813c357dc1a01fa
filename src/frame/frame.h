/* Frames and their pools. The scheduler counts each frame's references; a pool is only memory. */
#ifndef FWR_FRAME_FRAME_H
#define FWR_FRAME_FRAME_H

#include "frame/video.h"

#include <frameweir/io.h>

/* What kernels may assume of a frame that a pool allocated:
 * - planes start on a multiple of FWR_PLANE_ALIGN, as textures need, and follow each other exactly;
 * - strides are multiples of FWR_ROW_ALIGN, and a row's padding may be read and written;
 * - the two planes of NV12 and P010 have one stride, as NVENC needs;
 * - FWR_PLANE_ALIGN bytes after the last plane may be read;
 * - every frame of one format has the same layout, on the host and on the device.
 * A tensor has no padding, so only its start is aligned. */
#define FWR_PLANE_ALIGN 512
#define FWR_ROW_ALIGN 64

struct fwr_frame {
    fwr_image image;
    int slot; /* its index in the pool */
    /* Set on a frame that a caller or a sink may keep until fwr_release(). */
    struct fwr_frame_lease *lease;
    /* NULL for none. The pool holds the reference, and a filter passes on its first input's. */
    struct fwr_side_data *side_data;
    /* As it was decoded, and passed on likewise. It is void once its video is deinterlaced. */
    fwr_field_order field_order;
    fwr_view_matrix view; /* set by a moving stitcher, and passed on likewise; see fwr_video */
    double view_span;     /* likewise: how many times its window the picture spans; 0 for once */
};

typedef struct fwr_allocator {
    fwr_status (*alloc)(void *owner, fwr_memory memory, size_t size, void **block);
    void (*free)(void *owner, fwr_memory memory, void *block);
    void *owner;
} fwr_allocator;

typedef struct fwr_pool {
    fwr_format format;
    fwr_memory memory;
    fwr_allocator allocator; /* zero if the frames are the caller's buffers */
    int count;
    fwr_frame *frames;
} fwr_pool;

/* Bytes from the first plane's start to the last one's end, in a frame that a pool allocated. */
size_t fwr_frame_bytes(const fwr_format *format);

/* Both leave a pool that fwr_pool_destroy() accepts, even on failure. */
fwr_status fwr_pool_create(fwr_pool *pool, const fwr_format *format, fwr_memory memory, int count,
                           const fwr_allocator *allocator);
fwr_status fwr_pool_adopt(fwr_pool *pool, const fwr_format *format, const fwr_image *buffers,
                          int count);

void fwr_pool_destroy(fwr_pool *pool);

/* Checks an image that the caller described against `format`, and fills in what it left zero. */
fwr_status fwr_image_complete(fwr_image *image, const fwr_format *format);

/* Gives `to` the timestamp, duration and tag of `from`. */
void fwr_image_copy_timestamp(fwr_image *to, const fwr_image *from);

#endif
