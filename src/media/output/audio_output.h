/* The packets of one audio or subtitle track of an output, stream-copied or transcoded from an
 * input. Call everything between fwr_av_enter() and fwr_av_leave(). */
#ifndef FWR_MEDIA_OUTPUT_AUDIO_OUTPUT_H
#define FWR_MEDIA_OUTPUT_AUDIO_OUTPUT_H

#include "media/output/audio_transcode.h"

/* Where a track comes from. A list of these has the audio first, and ends with one whose `codec` is
 * NULL. `read` has the contract of fwr_audio_reader_read(). */
typedef struct fwr_audio_source {
    const char *name; /* for messages */
    const AVCodecParameters *codec;
    AVRational time_base;
    fwr_status (*read)(void *context, int64_t until, AVPacket *packet);
    void *context;
    const fwr_track_info *info;
    bool main; /* the audio track to keep where only one fits */
} fwr_audio_source;

typedef struct fwr_audio_output fwr_audio_output;

/* The audio is copied if `encoding` is NULL. Subtitles are converted if they must be.
 * FWR_ERR_UNSUPPORTED, with a short reason, if FFmpeg cannot do that. */
fwr_status fwr_audio_output_open(const fwr_audio_source *source, const fwr_container *container,
                                 const fwr_audio_encoding *encoding, fwr_audio_output **track);
void fwr_audio_output_close(fwr_audio_output *track); /* NULL is ignored */

const AVCodecParameters *fwr_audio_output_codec(const fwr_audio_output *track);
const fwr_audio_source *fwr_audio_output_source(const fwr_audio_output *track);
AVRational fwr_audio_output_time_base(const fwr_audio_output *track);

/* See fwr_audio_rotator_clipped_peak(). */
double fwr_audio_output_clipped_peak(const fwr_audio_output *track);

static inline bool fwr_audio_output_is_subtitle(const fwr_audio_output *track) {
    return fwr_audio_output_codec(track)->codec_type == AVMEDIA_TYPE_SUBTITLE;
}

/* Announces that packets before `timestamp`, in the track's time base, will be discarded, so they
 * need not be encoded. Later packets still begin at the same samples. */
void fwr_audio_output_skip(fwr_audio_output *track, int64_t timestamp);

/* Before the first read: FWR_OK if the source has a packet before `until`, which the first read
 * then starts with. Else FWR_TIMEOUT if it may have a later one, and FWR_END if it has none. */
fwr_status fwr_audio_output_peek(fwr_audio_output *track, int64_t until);

/* The next audio packet before `until`, in microseconds on the video's timeline; FWR_END, with no
 * message, if none is ready. With `last`, `until` is the end of the last frame. */
fwr_status fwr_audio_output_read(fwr_audio_output *track, int64_t until, bool last,
                                 AVPacket *packet);

#endif
