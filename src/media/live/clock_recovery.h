/* Relates a live stream's stamps to our clock, and keeps them rising whatever the sender does.
 *
 * All times are nanoseconds. It has no clock of its own: it is told when each packet arrived. */
#ifndef FWR_MEDIA_LIVE_CLOCK_RECOVERY_H
#define FWR_MEDIA_LIVE_CLOCK_RECOVERY_H

#include <frameweir/status.h>

typedef enum fwr_tempo {
    FWR_TEMPO_PUSHED,  /* frames come as they happen, and are due on arrival */
    FWR_TEMPO_PULLED,  /* they come as fast as they are read, and are due by their stamps */
    FWR_TEMPO_UNKNOWN, /* as pulled, until they are seen to come no faster than real time */
} fwr_tempo;

/* Starts zeroed, but for the first three fields. */
typedef struct fwr_clock_recovery {
    fwr_tempo tempo;
    int64_t period;
    bool counts_pauses; /* a pause that the stamps do not show moves them on */

    /* A frame is due at `anchor` + its mended stamp. If pushed, that is when the promptest of the
     * recent packets would have it arrive; else its owner sets it, when playing begins. */
    bool anchored;
    int64_t anchor;
    int64_t pushed_since;

    bool running;
    int64_t shift;              /* from the sender's stamps to mended ones */
    int64_t last, last_arrival; /* of the last packet */
    int64_t resumed_at;         /* when a new connection began, until its first packet; else 0 */
    bool held_up;               /* we stopped reading, so lateness is not the sender's */
    int64_t since, since_timestamp; /* where the stretch that is being watched began */
    int64_t promptest;              /* the least arrival minus stamp in it */
    int packets;                    /* in it */
} fwr_clock_recovery;

/* For each packet of video, in order; `shift` then applies to it and to the sound after it.
 * `held_up` says that reading paused before it, for want of room. */
void fwr_clock_recovery_take(fwr_clock_recovery *clock, int64_t timestamp, int64_t arrival,
                             bool held_up);

/* When a frame is due, by its mended stamp and its packet's arrival. */
int64_t fwr_clock_recovery_due(const fwr_clock_recovery *clock, int64_t timestamp, int64_t arrival);

#endif
