/* Puts decoded frames into the pipeline's pool, whose format is fixed.
 *
 * A surface is copied on the card, and a software frame by the device's team. Only a frame that is
 * not in the pool's format, or not on the pool's side of the bus, goes a longer way. */
#ifndef FWR_MEDIA_DECODE_FRAME_COPY_H
#define FWR_MEDIA_DECODE_FRAME_COPY_H

#include "media/input/source.h"

typedef struct fwr_frame_copier {
    fwr_source *footage;
    fwr_device *device;
    const fwr_pool *pool;
    fwr_fence *fence;

    /* For the longer way, made when it is first taken. */
    struct SwsContext *scaler;
    AVFrame *downloaded;
    fwr_pool staging;
    fwr_stream *upload;
} fwr_frame_copier;

/* The format in which a port offers frames like this one. */
fwr_status fwr_frame_copier_format(const AVFrame *frame, fwr_format *format);

/* Prepare. `delivery` is zeroed, and must be closed even after a failure. */
fwr_status fwr_frame_copier_open(fwr_frame_copier *delivery, fwr_source *footage,
                                 fwr_device *device, const fwr_pool *pool);
void fwr_frame_copier_close(fwr_frame_copier *delivery);

/* `stream` is the one that a surface becomes ready on. The copy is complete on return. */
fwr_status fwr_frame_copier_put(fwr_frame_copier *delivery, const AVFrame *frame,
                                fwr_stream *stream, const fwr_image *to);

#endif
