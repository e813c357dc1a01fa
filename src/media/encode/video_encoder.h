/* An open video encoder: frames in, packets out. Call everything between fwr_av_enter() and
 * fwr_av_leave(). */
#ifndef FWR_MEDIA_ENCODE_VIDEO_ENCODER_H
#define FWR_MEDIA_ENCODE_VIDEO_ENCODER_H

#include "base/log.h"
#include "device/device.h"
#include "frame/video.h"
#include "media/encode/input_format.h"
#include "media/encode/presets.h"

/* More than any encoder delays: x264 looks at most 250 frames ahead, on at most 128 threads. */
#define FWR_VIDEO_ENCODER_TIMESTAMPS 1024

typedef struct fwr_video_encoder_params {
    fwr_device *device;
    const fwr_video *source;
    const AVDictionary *options;
    fwr_preset_use use;
    bool still;                 /* each packet is a file */
    bool single;                /* there will be one frame */
    bool repeats;               /* the owner will call fwr_video_encoder_repeat() */
    bool untagged;              /* the container states no colour matrix */
    bool limited_range;         /* nor a range, so that readers assume this one */
    bool global_header;         /* the container needs extradata, not in-band headers */
    bool muxer_has_field_order; /* for codecs whose bitstream may not */
    const fwr_log *log;         /* may be NULL; outlives the encoder */
} fwr_video_encoder_params;

typedef struct fwr_video_encoder fwr_video_encoder;

/* A back end. It numbers its frames from 0: `sent` is the number of the one being sent. */
typedef struct fwr_encoder_ops {
    size_t state_size; /* of `state`, which starts zeroed */

    /* `input` and the picture's properties in `codec` are set. It applies the options, and fills in
     * the extradata and the public fields. Failures are as for fwr_video_encoder_open(). */
    fwr_status (*open)(fwr_video_encoder *self, const fwr_video_encoder_params *params);

    /* Optional. Allocates and loads (rule 2), for `parallel` from 1 to `max_parallel`. */
    fwr_status (*prepare)(fwr_video_encoder *self, const fwr_pool *pool, int parallel);

    /* As the functions below. `repeat` is needed only if it opens with `repeats`. A packet's PTS
     * and DTS are frame numbers. */
    fwr_status (*send)(fwr_video_encoder *self, fwr_frame *frame, bool keyframe);
    fwr_status (*repeat)(fwr_video_encoder *self);
    fwr_status (*receive)(fwr_video_encoder *self, AVPacket *packet);

    /* Optional. Releases the frames that it keeps, at the end. Then `close` waits until the
     * pipeline is destroyed, since freeing device memory waits for the whole context. */
    void (*release_frames)(fwr_video_encoder *self);

    /* In any state, even after `open` failed. */
    void (*close)(fwr_video_encoder *self);
} fwr_encoder_ops;

struct fwr_video_encoder {
    fwr_encoder_kind kind;
    AVCodecContext *codec; /* describes the stream; only FFmpeg's own encoders open it */
    fwr_input_format input;
    fwr_hdr_metadata hdr;        /* zero unless the output is HDR */
    fwr_memory memory;           /* in which it takes frames */
    int keeps;                   /* as in fwr_stage */
    fwr_field_order field_order; /* if progressive, an interlaced source must be deinterlaced */

    /* It can have `max_parallel` units in flight, such as GOPs; 0 means 1. `prepare` allocates
     * `device_bytes` for the first, and `parallel_bytes` for each further one. */
    int max_parallel;
    size_t device_bytes, parallel_bytes;

    bool force_keyframe; /* the owner sets it for the next frame */

    /* The rest is for back ends. */
    void *state;
    const fwr_log *log;
    int64_t sent, received, frame_duration;
    int64_t first_pts;
    int64_t keyframe_interval,
        last_keyframe; /* in the source's time base; 0 leaves it to the encoder */
    bool warned_of_order;
    bool still, writes_profile;
    struct {
        int64_t pts, duration;
        AVBufferRef *side_data; /* of a photograph; its opaque is the fwr_side_data */
    } timestamps[FWR_VIDEO_ENCODER_TIMESTAMPS];
};

/* FWR_ERR_USAGE means a bad option, and has a complete message. Any other message is only a short
 * reason. */
fwr_status fwr_video_encoder_open(const fwr_video_encoder_params *params, fwr_encoder_kind kind,
                                  fwr_video_encoder **self);

/* Releases the frames that it keeps. NULL is ignored. */
void fwr_video_encoder_close(fwr_video_encoder *self);

/* A NULL frame flushes. Receive every packet before sending again and, unless the encoder keeps
 * frames, before the frame's memory is reused. */
fwr_status fwr_video_encoder_send(fwr_video_encoder *self, fwr_frame *frame);

/* Sends the last frame again, for a format that has no timestamps. Receive as after any frame. */
fwr_status fwr_video_encoder_repeat(fwr_video_encoder *self);

/* The next packet, with timestamps in the source's time base; FWR_END, with no message, if none is
 * ready. A still's has the frame's side data as `opaque_ref`; see fwr_still_metadata_make(). */
fwr_status fwr_video_encoder_receive(fwr_video_encoder *self, AVPacket *packet);

#endif
