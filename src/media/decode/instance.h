/* One decoder at work on some footage. A stage has one for each way, each used by one thread. */
#ifndef FWR_MEDIA_DECODE_INSTANCE_H
#define FWR_MEDIA_DECODE_INSTANCE_H

#include "media/decode/frame_copy.h"
#include "media/decode/read_indexed.h"
#include "media/decode/read_live.h"
#include "media/decode/read_sequential.h"

typedef struct fwr_decoder_instance {
    fwr_source *footage;
    fwr_video_decoder decoder;
    fwr_seeker seeker;         /* if the footage has an index */
    fwr_sequencer sequencer;   /* if it has none */
    fwr_tuner tuner;           /* if it is a live stream */
    fwr_frame_copier delivery; /* its owner opens this, once there is a pool */
} fwr_decoder_instance;

/* Tries NVDEC if `device` is not NULL. `way` is zeroed, must not move, and must be closed even
 * after a failure. */
fwr_status fwr_decoder_instance_open(fwr_decoder_instance *way, fwr_source *footage,
                                     fwr_device *device, int threads);
void fwr_decoder_instance_close(fwr_decoder_instance *way);

/* For the first way: decodes frame 0, which it keeps, and completes the footage with what that
 * shows. `*frame` is lent until the next call. */
fwr_status fwr_decoder_instance_begin(fwr_decoder_instance *way, const AVFrame **frame);

/* The frame of the index that is given for a number; -1 if there is none. */
int fwr_decode_frame_for(const fwr_source *footage, int64_t number);

/* Fills and stamps `image` with the `index`th frame of the range; FWR_END if there is none.
 * Live footage waits for the frame's time, or gives FWR_DROPPED if that is long past. */
fwr_status fwr_decoder_instance_fill(fwr_decoder_instance *way, int64_t index, fwr_image *image);

#endif
