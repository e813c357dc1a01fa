/* A recording's sound as packets for one output: copied, or encoded anew.
 * Call everything between fwr_av_enter() and fwr_av_leave(). */
#ifndef FWR_MEDIA_OUTPUT_AUDIO_OUTPUT_H
#define FWR_MEDIA_OUTPUT_AUDIO_OUTPUT_H

#include "media/ffmpeg/container.h"

/* Where the sound comes from. `read` is as fwr_sound_read(). */
typedef struct fwr_sound_feed {
    const char *name; /* for messages */
    const AVCodecParameters *codec;
    AVRational time_base;
    fwr_status (*read)(void *context, int64_t until, AVPacket *packet);
    void *context;
} fwr_sound_feed;

typedef struct fwr_output_sound fwr_output_sound;

/* Unless `copy`, the sound is encoded with the container's own codec. FWR_ERR_UNSUPPORTED, with the
 * reason in a few words, if FFmpeg cannot do that. */
fwr_status fwr_output_sound_open(const fwr_sound_feed *feed, const fwr_container *container,
                                 bool copy, fwr_output_sound **track);
void fwr_output_sound_close(fwr_output_sound *track); /* NULL is ignored */

const AVCodecParameters *fwr_output_sound_codec(const fwr_output_sound *track);
AVRational fwr_output_sound_time_base(const fwr_output_sound *track);

/* Says that packets before this stamp, in the track's time base, will be thrown away, so that they
 * need not be encoded. The later ones still begin at the same samples. */
void fwr_output_sound_skip(fwr_output_sound *track, int64_t stamp);

/* The next packet of the sound before `until`, in microseconds on the frames' clock; FWR_END, with
 * no message, if none is ready. With `last`, `until` is the end of the last frame. */
fwr_status fwr_output_sound_read(fwr_output_sound *track, int64_t until, bool last,
                                 AVPacket *packet);

#endif
