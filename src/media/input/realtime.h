/* Real-time playback: when a frame is due, and when it is late enough to be dropped.
 *
 * A live file is decoded like any other, and each frame then waits until it is due. A live stream
 * has a receiver thread (live/receiver.h) and its own frame reader (decode/read_live.h).
 *
 * The inputs of a frame sync group never wait for each other. They share only a playback clock,
 * from which each can tell when a job's frame is due. Times are those of fwr_now(), in ns. */
#ifndef FWR_MEDIA_INPUT_REALTIME_H
#define FWR_MEDIA_INPUT_REALTIME_H

#include <frameweir/decoder.h>

#include <stdatomic.h>

typedef struct fwr_playback_clock {
    atomic_llong zero_at;    /* when output timestamp 0 is due; 0 until the first step */
    atomic_llong stepped_at; /* when clock recovery last moved that back by more than a frame */
} fwr_playback_clock;

typedef struct fwr_realtime {
    bool enabled;
    bool steady;  /* constant frame rate: frames are repeated while a stream is silent */
    double start; /* seconds of a stream to skip */
    fwr_timeout max_delay;
    fwr_playback_clock *clock; /* `own_clock`, or that of the group's reference input */
    fwr_playback_clock own_clock;
    int64_t dropping_since; /* 0 if the last frame was kept */
} fwr_realtime;

/* Checks all the live settings of `params`. `realtime` is zeroed, and must not move. */
fwr_status fwr_realtime_init(fwr_realtime *realtime, const fwr_decoder_params *params);

/* When output timestamp 0 is due. The first call in a group makes that the present. Any thread. */
int64_t fwr_realtime_zero(const fwr_realtime *realtime);

/* Whether `due` is more than `max_delay` plus `slack` ago. Any thread. */
bool fwr_realtime_is_late(const fwr_realtime *realtime, int64_t due, int64_t slack);

/* For the decoding thread, once for each decoded frame. Where decoding alone is slower than real
 * time every frame is late, so a late one is kept now and then. */
bool fwr_realtime_should_drop(fwr_realtime *realtime, bool late);

#endif
