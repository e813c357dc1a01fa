/* What is particular to footage that plays in real time.
 *
 * A live file is decoded as any other, and each frame waits for its time. A stream has a receiver,
 * which keeps reading whatever the pipeline does, and a tuner, which picks each job's frame.
 *
 * The sources of a group never wait for each other. They share only the time at which the frames'
 * clock was zero, from which each can tell when a job's frame is due. */
#ifndef FWR_MEDIA_INPUT_REALTIME_H
#define FWR_MEDIA_INPUT_REALTIME_H

#include "media/input/demuxer.h"

#include <frameweir/decoder.h>

struct fwr_source;

/* How often a wait looks at the flags that end it. */
#define FWR_LIVE_POLL FWR_MS(20)

typedef struct fwr_live {
    bool on, steady;
    double start; /* seconds of a stream to pass over */
    fwr_timeout max_delay, reconnect_for;
    fwr_live_access access;
    char *name;           /* the url, fit to be shown */
    atomic_llong zero_at; /* of a leader, on the clock of fwr_now(); 0 until the first step */
    atomic_llong
        hastened_at;        /* likewise: when it last moved far, through no fault of the pipeline */
    int64_t dropping_since; /* 0 if the last frame was kept */
} fwr_live;

/* Reads the live part of `params`. If the input is a stream, it sets the container's `live`. */
fwr_status fwr_live_open(struct fwr_source *footage, const fwr_decoder_params *params);
void fwr_live_close(fwr_live *live);

/* The first connection to a stream, which is tried again and again until the timeout. */
fwr_status fwr_live_connect(struct fwr_source *footage);

/* Whether the footage has been told to end, in whatever way. */
bool fwr_live_is_halted(const struct fwr_source *footage);

/* Sleeps until then; FWR_END if the footage is halted first. */
fwr_status fwr_live_sleep(const struct fwr_source *footage, int64_t until);

/* When the group's frames' clock was zero. The first to ask makes that now. */
int64_t fwr_live_zero(struct fwr_source *footage);

/* Whether a frame that was due then is to be dropped, given this much beyond `max_delay`. */
bool fwr_live_is_late(const fwr_live *live, int64_t due, int64_t beyond);

/* For the decoding thread, about each frame that has been decoded. Where decoding alone is slower
 * than real time every frame is late, so now and then a late one is kept. */
bool fwr_live_drops(fwr_live *live, bool late);

/* Between a stamp and nanoseconds. */
int64_t fwr_timestamp_to_time(int64_t timestamp, AVRational time_base);
int64_t fwr_time_to_timestamp(int64_t time, AVRational time_base);

#endif
