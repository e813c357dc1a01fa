/* Clock recovery: relates a live stream's timestamps to the host clock, and corrects their
 * discontinuities so that they keep increasing whatever the sender does.
 *
 * All times are in ns. It reads no clock itself: it is told when each packet arrived. */
#ifndef FWR_MEDIA_LIVE_CLOCK_RECOVERY_H
#define FWR_MEDIA_LIVE_CLOCK_RECOVERY_H

#include <frameweir/status.h>

typedef enum fwr_pacing {
    FWR_PACING_PUSH,    /* the sender sets the pace, and frames are due on arrival */
    FWR_PACING_PULL,    /* they come as fast as they are read, and are due by their timestamps */
    FWR_PACING_UNKNOWN, /* as pull, until they are seen to come no faster than real time */
} fwr_pacing;

/* Starts zeroed, but for the first three fields. */
typedef struct fwr_clock_recovery {
    fwr_pacing pacing;
    int64_t period;                  /* of a frame */
    bool stalls_are_discontinuities; /* a pause that the timestamps do not show is added to them */

    /* A frame is due at `anchor` plus its corrected timestamp. With push pacing, the anchor is the
     * least transit time of recent packets; else the owner sets it when playback starts. */
    bool anchored;
    int64_t anchor;
    int64_t push_since;

    bool started;
    int64_t shift;              /* from the sender's timestamps to corrected ones */
    int64_t last, last_arrival; /* the highest corrected timestamp; the last arrival time */
    int64_t reconnected_at;     /* when a new connection began, until its first packet; else 0 */
    bool backpressure;          /* we stopped reading, so any lateness is not the sender's */

    /* The current measurement window. Transit time is arrival time minus corrected timestamp. */
    int64_t window_arrival, window_timestamp; /* of its first packet */
    int64_t min_transit;
    int window_packets;
} fwr_clock_recovery;

/* Call it for each video packet, in order; `shift` then applies to it and to the audio after it.
 * `backpressure` says that reading paused before it, because the queue was full. */
void fwr_clock_recovery_update(fwr_clock_recovery *clock, int64_t timestamp, int64_t arrival,
                               bool backpressure);

/* When a frame is due, from its corrected timestamp and its packet's arrival time. */
int64_t fwr_clock_recovery_due(const fwr_clock_recovery *clock, int64_t timestamp, int64_t arrival);

#endif
