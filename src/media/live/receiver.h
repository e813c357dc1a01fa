/* The thread that reads a live stream, mends its stamps, and connects again when it is lost. */
#ifndef FWR_MEDIA_LIVE_RECEIVER_H
#define FWR_MEDIA_LIVE_RECEIVER_H

#include "media/input/source.h"
#include "media/live/clock_recovery.h"
#include "media/live/packet_queue.h"

/* How far past `max_delay` frames are still decoded, in the hope of catching up. */
#define FWR_CATCH_UP FWR_MS(500)

typedef struct fwr_receiver {
    fwr_source *footage;
    fwr_thread thread;
    bool reconnects;

    /* The thread's own. */
    fwr_input_container container; /* of this connection */
    fwr_demuxer *demuxer;
    AVPacket *packet;
    bool timestamped;           /* this connection's packets have stamps */
    bool has_audio;             /* and sound like the first one's */
    bool has_video;             /* and one of video has come */
    fwr_live_queue early_audio; /* which came before that, and cannot be stamped until then */
    int64_t next_time;          /* for a packet with no stamp */
    int keyless;                /* packets that may yet be passed over, in wait for a key frame */

    fwr_mutex mutex; /* for the rest */
    fwr_cond changed;
    fwr_live_queue video,
        audio; /* stamped in the footage's time bases, from 0 at the first packet */
    fwr_clock_recovery clock;
    int connection;
    AVCodecParameters *codec; /* of the latest connection's video, if that is not the first */
    int64_t lost;             /* packets of video that were thrown away and not yet counted */
    fwr_status end;           /* FWR_OK while it runs */
    char message[1024];       /* if `end` is a failure */

    atomic_llong heard_at; /* when the last packet of video came */
} fwr_receiver;

/* Takes over the footage's demuxer. `receiver` is zeroed, must not move, and must be closed even
 * after a failure. */
fwr_status fwr_receiver_open(fwr_receiver *receiver, fwr_source *footage);
void fwr_receiver_close(fwr_receiver *receiver);

/* Gives the caller the next packet of video. FWR_TIMEOUT, with no message, if none has come by
 * `deadline`; FWR_END after the last. If `hurry` is set, it passes over whole groups of pictures
 * that are late. */
fwr_status fwr_receiver_take(fwr_receiver *receiver, int64_t deadline, bool hurry,
                             fwr_arrival *arrival);

/* receiver_queue.c, for the thread: queues its packet, which is of the open connection. */
fwr_status fwr_receiver_queue(fwr_receiver *receiver);

#endif
