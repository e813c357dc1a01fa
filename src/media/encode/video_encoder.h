/* An open FFmpeg video encoder: frames in, packets out. Call everything between fwr_av_enter() and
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

typedef struct fwr_video_encoder {
    AVCodecContext *codec;
    fwr_input_format input;
    fwr_hdr_metadata hdr;        /* zero unless the output is HDR */
    fwr_memory memory;           /* in which it takes frames */
    int keeps;                   /* as in fwr_stage */
    fwr_field_order field_order; /* if progressive, an interlaced source must be deinterlaced */

    bool force_keyframe; /* the owner sets it for the next frame */

    /* The rest is private. */
    const fwr_log *log;
    fwr_log codec_log;
    bool opening;
    char bad_param[256];   /* a key in x264-params or x265-params */
    char unsupported[256]; /* what NVENC cannot do */

    AVFrame *av_frame, *repacked;
    AVFrame *last;               /* the frame to repeat; NULL unless it `repeats` */
    struct SwsContext *repacker; /* NULL where fwr_repack() does it */
    fwr_thread_pool *thread_pool;
    AVBufferRef *placeholder_buffer; /* keeps FFmpeg from copying a frame read in place */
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
} fwr_video_encoder;

/* FWR_ERR_USAGE means a bad option, and has a complete message. Any other message is only a short
 * reason. */
fwr_status fwr_video_encoder_open(const fwr_video_encoder_params *params, const AVCodec *encoder,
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
