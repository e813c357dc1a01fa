/* The thread that reads a live stream whatever the pipeline does. It corrects the timestamps,
 * queues the packets, and reconnects when the stream is lost.
 *
 * Queued packets are in the first connection's time bases, and count from 0 at the first packet.
 * Times are in ns, on the clock of fwr_now(). One thread at a time consumes. */
#ifndef FWR_MEDIA_LIVE_RECEIVER_H
#define FWR_MEDIA_LIVE_RECEIVER_H

#include "media/input/audio_reader.h"
#include "media/input/realtime.h"
#include "media/live/clock_recovery.h"
#include "media/live/packet_queue.h"

/* How far past `max_delay` frames are still decoded, in the hope of catching up. */
#define FWR_CATCH_UP_TIME FWR_MS(500)

typedef struct fwr_receiver fwr_receiver;

/* The stream as its first connection showed it. All must outlive the receiver. */
typedef struct fwr_receiver_input {
    const fwr_input_container *container;
    const fwr_input_timing *timing;
    const fwr_carried_track *audio;
    const fwr_realtime *realtime;
    fwr_input_log *log;
} fwr_receiver_input;

/* Takes over `demuxer`, which is the first connection, even if it fails. `*receiver` must be closed
 * in either case. */
fwr_status fwr_receiver_open(const fwr_receiver_input *input, fwr_demuxer *demuxer,
                             fwr_receiver **receiver);

/* Interrupts the input, and joins the thread. NULL is ignored. */
void fwr_receiver_close(fwr_receiver *receiver);

/* Gives the caller the next video packet. FWR_TIMEOUT, with no message, if none has come by
 * `deadline`; FWR_END after the last. With `skip_late`, it first discards late GOPs. */
fwr_status fwr_receiver_take_video(fwr_receiver *receiver, int64_t deadline, bool skip_late,
                                   fwr_received_packet *item);

/* The next audio packet, which the caller frees; NULL unless one with a PTS below `until` waits. */
AVPacket *fwr_receiver_take_audio(fwr_receiver *receiver, int64_t until);

/* Copies the video parameters of the latest connection, which must not be the first. */
fwr_status fwr_receiver_copy_codecpar(fwr_receiver *receiver, AVCodecParameters *codecpar);

/* Unless the clock is anchored already, makes the corrected timestamp `time` due at `due`. With
 * `count_pauses`, silences count as stream time from now on. Returns the anchor. */
int64_t fwr_receiver_anchor_clock(fwr_receiver *receiver, int64_t time, int64_t due,
                                  bool count_pauses);

/* A snapshot. */
fwr_clock_recovery fwr_receiver_clock(fwr_receiver *receiver);

/* The count of video packets that were discarded undecoded: takes one from it, or clears it. */
bool fwr_receiver_take_discarded(fwr_receiver *receiver);
void fwr_receiver_clear_discarded(fwr_receiver *receiver);

/* Any thread may call these two. */
bool fwr_receiver_can_reconnect(const fwr_receiver *receiver);
int64_t fwr_receiver_last_video_at(const fwr_receiver *receiver);

#endif
