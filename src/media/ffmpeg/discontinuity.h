/* Removes timestamp discontinuities, as in MPEG-TS, so that each stream's timestamps run on. */
#ifndef FWR_MEDIA_FFMPEG_DISCONTINUITY_H
#define FWR_MEDIA_FFMPEG_DISCONTINUITY_H

#include <libavcodec/packet.h>

#include <stdbool.h>

/* The state of one stream. Starts zeroed. */
typedef struct fwr_discontinuity {
    bool started;
    int count; /* of discontinuities so far */
    AVRational time_base;
    int64_t shift, last_dts;
    int64_t end; /* the latest corrected PTS plus duration */
} fwr_discontinuity;

/* Shifts the packet's timestamps, and returns whether a discontinuity preceded it. Audio takes the
 * shift of `video` where it can, which keeps the two in sync; for video, that argument is NULL. */
bool fwr_discontinuity_correct(fwr_discontinuity *state, const fwr_discontinuity *video,
                               AVRational time_base, AVPacket *packet);

/* Adds `shift` to the PTS and the DTS, where they are set. */
void fwr_shift_packet(AVPacket *packet, int64_t shift);

#endif
