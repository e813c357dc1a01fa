/* Copies decoded frames into the pipeline's pool, whose format is fixed.
 *
 * An NVDEC surface is copied on the GPU, and a software frame by the device's thread pool. A frame
 * takes the slow path, a repack or swscale, only if it differs from the pool in format or memory.
 */
#ifndef FWR_MEDIA_DECODE_FRAME_COPY_H
#define FWR_MEDIA_DECODE_FRAME_COPY_H

#include "device/device.h"
#include "media/decode/context.h"

#include <libavutil/frame.h>

typedef struct fwr_frame_copier {
    fwr_decode_context context;
    fwr_device *device;
    const fwr_pool *pool;
    fwr_fence *fence; /* NULL unless the pool is in GPU memory */

    /* For the slow path, created on first use. */
    struct SwsContext *scaler;
    AVFrame *downloaded, *writable;
    fwr_pool staging;
    fwr_stream *upload;
} fwr_frame_copier;

/* The format in which a port offers frames like this one. */
fwr_status fwr_frame_copier_format(const AVFrame *frame, fwr_format *format);

/* The `depth` of that port's video. */
int fwr_frame_copier_depth(const AVFrame *frame);

/* The frame's pixels where they lie; false if they are in none of our formats. */
bool fwr_frame_copier_view(const AVFrame *frame, fwr_image *view);

/* Call it while preparing. `copier` is zeroed, and must be closed even after a failure. With no
 * `pool`, it only makes frames writable. */
fwr_status fwr_frame_copier_open(fwr_frame_copier *copier, fwr_decode_context context,
                                 fwr_device *device, const fwr_pool *pool);
void fwr_frame_copier_close(fwr_frame_copier *copier);

/* Replaces `*frame` with a copy in host memory, of its own size and in `pixel`, or in the nearest
 * format if that is AUTO. The caller may change it through `image`. It lasts until the next call.
 */
fwr_status fwr_frame_copier_make_writable(fwr_frame_copier *copier, const AVFrame **frame,
                                          fwr_pixel_format pixel, fwr_image *image);

/* `stream` is the one on which a surface becomes ready. The copy is complete on return. */
fwr_status fwr_frame_copier_copy(fwr_frame_copier *copier, const AVFrame *frame, fwr_stream *stream,
                                 const fwr_image *to);

/* For a pool in GPU memory: copies an image of its format on `stream`, and waits for that. */
fwr_status fwr_frame_copier_copy_on_gpu(fwr_frame_copier *copier, fwr_stream *stream,
                                        const fwr_image *to, const fwr_image *from,
                                        fwr_memory from_memory);

#endif
