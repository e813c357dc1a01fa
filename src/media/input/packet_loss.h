/* When a video lost packets, so that only a loss within the selected range counts against a job. A
 * loss lasts from the first frame that may be missing to the next keyframe. */
#ifndef FWR_MEDIA_INPUT_PACKET_LOSS_H
#define FWR_MEDIA_INPUT_PACKET_LOSS_H

#include "media/input/input_log.h"

#include <libavcodec/packet.h>

enum {
    FWR_MAX_LOSSES = 32, /* beyond that, the earliest are merged */
    FWR_LOSS_WINDOW = 16 /* packets; the most by which a codec reorders */
};

typedef struct fwr_loss {
    int64_t from, until; /* timestamps; `until` is INT64_MAX before the next keyframe */
    bool cut;            /* a file ends early, as opposed to being damaged */
} fwr_loss;

typedef struct fwr_packet_losses {
    fwr_loss list[FWR_MAX_LOSSES];
    int count;
    int64_t resumes_at; /* the byte position before which no keyframe ends a loss */

    /* Every frame before this timestamp has been read; and the same without the last packet. */
    int64_t complete_until, complete_before_last;
    int64_t last_dts, seen;
    struct {
        int64_t pts, duration;
    } recent[FWR_LOSS_WINDOW];
} fwr_packet_losses;

void fwr_packet_losses_init(fwr_packet_losses *losses);

/* Call it for each video packet, and the second after a seek. */
void fwr_packet_losses_track(fwr_packet_losses *losses, const AVPacket *packet);
void fwr_packet_losses_seek(fwr_packet_losses *losses);

/* `from` is what `complete_until` was before the loss. */
void fwr_packet_losses_add(fwr_packet_losses *losses, int64_t from, bool cut);

/* Logs the input as damaged or cut short if a loss reaches into this range. */
void fwr_packet_losses_log(const fwr_packet_losses *losses, int64_t from, int64_t until,
                           fwr_input_log *log);

#endif
