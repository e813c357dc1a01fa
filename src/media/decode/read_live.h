/* Decodes what a receiver has queued, and picks each job's frame.
 *
 * By itself a stream gives every frame, and drops those that are late. A steady one, and each of a
 * group, gives a frame for each tick of the leader's rate: the one nearest that time, or failing
 * that its last. */
#ifndef FWR_MEDIA_DECODE_READ_LIVE_H
#define FWR_MEDIA_DECODE_READ_LIVE_H

#include "media/decode/video_decoder.h"
#include "media/live/receiver.h"

typedef struct fwr_tuner {
    fwr_source *footage;
    fwr_video_decoder *decoder;
    fwr_receiver receiver;

    int connection;      /* whose packets the decoder is set up for */
    fwr_arrival pending; /* has a packet while the pictures of the connection before drain */
    int64_t arrived_at;  /* of the last packet that was decoded */
    fwr_status end;      /* of the receiver, once the decoder is being drained for it */
    char message[1024];

    /* Times are the receiver's mended ones, in nanoseconds. */
    AVFrame *shown, *incoming;
    fwr_stream *stream;      /* on which `shown` became ready */
    int64_t timestamp, time; /* of `shown` */
    bool fresh;              /* it has been neither given nor dropped */

    bool playing;
    int64_t began_at;
    int64_t origin; /* the stamp at which the frames' clock is zero */
    bool said_silence;
} fwr_tuner;

/* `tuner` is zeroed, must not move, and must be closed even after a failure. */
fwr_status fwr_tuner_open(fwr_tuner *tuner, fwr_source *footage, fwr_video_decoder *decoder);
void fwr_tuner_close(fwr_tuner *tuner);

/* Waits for the first frame, and lends it. */
fwr_status fwr_tuner_begin(fwr_tuner *tuner, fwr_fetched *fetched);

/* Waits for a job's frame, and lends it until the next call; FWR_DROPPED if it is late. */
fwr_status fwr_tuner_fetch(fwr_tuner *tuner, int64_t number, fwr_fetched *fetched);

/* tuner_decode.c: makes the next frame the one that is shown. FWR_TIMEOUT, with no message, if
 * there is none by `deadline`; FWR_END after the last. */
fwr_status fwr_tuner_advance(fwr_tuner *tuner, int64_t deadline);

#endif
