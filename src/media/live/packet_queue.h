/* Packets of a live stream that have arrived and wait to be decoded. Its owner locks it. */
#ifndef FWR_MEDIA_LIVE_PACKET_QUEUE_H
#define FWR_MEDIA_LIVE_PACKET_QUEUE_H

#include <frameweir/status.h>

#include <libavcodec/packet.h>
#include <libavutil/fifo.h>

typedef struct fwr_arrival {
    AVPacket *packet;
    int64_t timestamp, at; /* nanoseconds: its mended time of decoding, and when it came */
    int connection;        /* counts from 0 */
} fwr_arrival;

/* Starts zeroed. */
typedef struct fwr_live_queue {
    AVFifo *arrivals;
    size_t bytes;
} fwr_live_queue;

/* Takes the content of `arrival.packet`, which stays the caller's. */
fwr_status fwr_live_queue_push(fwr_live_queue *backlog, fwr_arrival arrival);

/* False if there are not so many. The packet is lent by the first, and the caller's by the second.
 */
bool fwr_live_queue_peek(const fwr_live_queue *backlog, size_t place, fwr_arrival *arrival);
bool fwr_live_queue_pop(fwr_live_queue *backlog, fwr_arrival *arrival);

size_t fwr_live_queue_count(const fwr_live_queue *backlog);
bool fwr_live_queue_is_full(const fwr_live_queue *backlog);

/* Frees the oldest `count`. */
void fwr_live_queue_discard(fwr_live_queue *backlog, size_t count);
void fwr_live_queue_free(fwr_live_queue *backlog);

#endif
