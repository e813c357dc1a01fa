/* The streams and metadata of a video file, which are negotiated before anything is written. Call
 * everything between fwr_av_enter() and fwr_av_leave(). */
#ifndef FWR_MEDIA_OUTPUT_MUX_STREAMS_H
#define FWR_MEDIA_OUTPUT_MUX_STREAMS_H

#include "base/log.h"
#include "media/output/audio_output.h"

/* Stream indices. Audio tracks follow the video, and subtitles follow those. */
enum {
    FWR_TRACK_VIDEO,
    FWR_TRACKS = 1 + FWR_MAX_CARRIED
};

/* The owner sets the first group, to things that outlive it. */
typedef struct fwr_mux_streams {
    const char *name; /* for messages */
    const fwr_container *container;
    const fwr_video *video;
    const AVCodecParameters *codec;
    const AVDictionary *options; /* of the format and the protocol */
    const char *comment;         /* in the header of a part; else NULL */
    bool live;                   /* the muxer buffers nothing */
    bool copy_ambisonics;        /* they do not turn with the view */
    const fwr_view_history *views;
    const fwr_log *log;

    /* By stream index, so the first is unused. The owner closes them. */
    fwr_audio_output *tracks[FWR_TRACKS];
    int count, first_subtitle; /* `count` includes the video; the two are equal with no subtitles */
    int lost_audio, lost_subtitles; /* tracks that the container cannot hold */
    int withheld_subtitles;         /* tracks that may hold a GPS location */
    int64_t end; /* of the video in microseconds, once the owner knows it; else INT64_MAX */
} fwr_mux_streams;

/* Fails if the muxer rejects the video in a dry run. Then decides for each of `sources`, which may
 * be NULL, whether it is stream-copied, transcoded or omitted. */
fwr_status fwr_mux_streams_negotiate(fwr_mux_streams *streams, const fwr_audio_source *sources);

/* Allocates a context with the metadata and the first `count` streams. The caller frees it, even on
 * failure. */
fwr_status fwr_mux_streams_alloc_context(const fwr_mux_streams *streams, int count,
                                         AVFormatContext **format);

/* Appends the streams of the input's attachments, which go only where its tags and its location do,
 * since cover art may have a position of its own. */
fwr_status fwr_mux_streams_add_attachments(const fwr_mux_streams *streams, AVFormatContext *format);

/* The input's tags, or NULL if they are not to be written. */
const fwr_tags *fwr_mux_streams_tags(const fwr_mux_streams *streams);

/* The input's GPS track, or NULL if it has none that may be written. */
const fwr_gps_track *fwr_mux_streams_gps(const fwr_mux_streams *streams);

/* The metadata of a track that is still ambisonic in the output; NULL for any other. */
const fwr_track_info *fwr_mux_streams_ambisonic(const fwr_mux_streams *streams, int track);

/* Names in one notice all of the input that the output lacks. `finalized`: see mp4_finalize.h. */
void fwr_mux_streams_log_lost(const fwr_mux_streams *streams, bool finalized);

/* Warns of each ambisonic track that was clipped. */
void fwr_mux_streams_log_clipping(const fwr_mux_streams *streams);

/* Writes the header of such a context. Returns FFmpeg's code. */
int fwr_mux_streams_write_header(const fwr_mux_streams *streams, AVFormatContext *format);

#endif
