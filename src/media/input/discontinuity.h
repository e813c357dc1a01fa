/* A broadcast stream's clock may jump. Each stream's stamps are shifted so that they run on. */
#ifndef FWR_MEDIA_INPUT_DISCONTINUITY_H
#define FWR_MEDIA_INPUT_DISCONTINUITY_H

#include <libavcodec/packet.h>

#include <stdbool.h>

typedef struct fwr_discontinuity {
    bool running;
    int jumps;
    AVRational time_base;
    int64_t shift, last_dts, end; /* `end` is where the latest picture or sound ends */
} fwr_discontinuity;

/* Shifts the packet's stamps, and says whether the clock jumped before it. The sound follows its
 * `video` over a jump where it can, which keeps the two in step; for the video, that is NULL. */
bool fwr_discontinuity_mend(fwr_discontinuity *clock, const fwr_discontinuity *video,
                            AVRational time_base, AVPacket *packet);

/* Adds to those of its stamps that it has. */
void fwr_shift_packet(AVPacket *packet, int64_t shift);

#endif
