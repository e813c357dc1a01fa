/* A decoder instance: a frame reader, a video decoder and a frame copier at work on one source. The
 * decode stage has one for each channel, and each is used by one thread. */
#ifndef FWR_MEDIA_DECODE_INSTANCE_H
#define FWR_MEDIA_DECODE_INSTANCE_H

#include "frame/fields.h"
#include "media/decode/frame_copy.h"
#include "media/decode/frame_reader.h"
#include "media/decode/gpu_stills.h"
#include "media/input/source.h"

/* Later stages are chosen for the first frame. This says how the others are made to suit them. */
typedef struct fwr_conform {
    bool profile;     /* stills are converted to the first one's ICC profile */
    bool progressive; /* interlaced frames are deinterlaced */
    fwr_deinterlace_fn *deinterlace;
} fwr_conform;

typedef struct fwr_decoder_instance {
    fwr_source *source;
    fwr_conform conform; /* the owner sets this before it reads */
    bool holds_frame;    /* likewise: the next read may be of the same number */
    fwr_frame_reader *reader;
    fwr_video_decoder decoder;
    fwr_frame_copier copier;     /* the owner opens this, once there is a pool */
    fwr_gpu_stills gpu_stills;   /* the owner opens and prepares this */
    fwr_side_data *side_data;    /* of the frame that was read last; NULL unless it is a still */
    fwr_field_order field_order; /* likewise, as it was output */
} fwr_decoder_instance;

bool fwr_may_try_nvdec(const fwr_device *device, const fwr_source *source, bool software);

/* For a source that has been indexed, if it is going to be. Tries NVDEC if `device` is not NULL.
 * `instance` is zeroed, must not move, and must be closed even after a failure. */
fwr_status fwr_decoder_instance_open(fwr_decoder_instance *instance, fwr_source *source,
                                     fwr_decode_counts *counts, fwr_device *device, int threads);
void fwr_decoder_instance_close(fwr_decoder_instance *instance);

/* For a source's first instance: decodes frame 0, which it keeps, and completes the source with
 * what that shows. `*frame` is borrowed until the next call. */
fwr_status fwr_decoder_instance_read_first(fwr_decoder_instance *instance, const AVFrame **frame);

fwr_field_order fwr_field_order_of(const fwr_source *source, const AVFrame *frame);

/* Fills `image` with the pixels and the timestamps of a frame; FWR_END if there is no such frame.
 * A live input waits until the frame is due, or gives FWR_DROPPED if it is late. */
fwr_status fwr_decoder_instance_read(fwr_decoder_instance *instance, int64_t number,
                                     fwr_image *image);

#endif
