/* The streams and metadata of a video file, which are negotiated before anything is written. Call
 * everything between fwr_av_enter() and fwr_av_leave(). */
#ifndef FWR_MEDIA_OUTPUT_MUX_STREAMS_H
#define FWR_MEDIA_OUTPUT_MUX_STREAMS_H

#include "base/log.h"
#include "media/output/audio_output.h"

/* Stream indices. */
enum {
    FWR_TRACK_VIDEO,
    FWR_TRACK_AUDIO,
    FWR_TRACKS
};

/* The owner sets all but `audio`, to things that outlive it. */
typedef struct fwr_mux_streams {
    const char *name; /* for messages */
    const fwr_container *container;
    const fwr_video *video;
    const AVCodecParameters *codec;
    const AVDictionary *options; /* of the format and the protocol */
    const char *comment;         /* for the file's header; may be NULL */
    bool live;                   /* the muxer buffers nothing */
    const fwr_log *log;

    fwr_audio_output *audio; /* NULL if the file has none; the owner closes it */
} fwr_mux_streams;

/* Fails if the muxer rejects the video in a dry run. Then decides whether `source`, which may be
 * NULL, is stream-copied, transcoded or omitted. */
fwr_status fwr_mux_streams_negotiate(fwr_mux_streams *streams, const fwr_audio_source *source);

/* Allocates a context with the streams and metadata. The caller frees it, even on failure. */
fwr_status fwr_mux_streams_alloc_context(const fwr_mux_streams *streams, AVFormatContext **format);

/* Writes the header of such a context. Returns FFmpeg's code. */
int fwr_mux_streams_write_header(const fwr_mux_streams *streams, AVFormatContext *format);

#endif
