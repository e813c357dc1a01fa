/* Packets of a live stream that have arrived and wait to be decoded. Its owner locks it. */
#ifndef FWR_MEDIA_LIVE_PACKET_QUEUE_H
#define FWR_MEDIA_LIVE_PACKET_QUEUE_H

#include <frameweir/status.h>

#include <libavcodec/packet.h>
#include <libavutil/fifo.h>

typedef struct fwr_arrival {
    AVPacket *packet;
    int64_t stamp, at; /* nanoseconds: its mended time of decoding, and when it came */
    int connection;    /* counts from 0 */
} fwr_arrival;

/* Starts zeroed. */
typedef struct fwr_backlog {
    AVFifo *arrivals;
    size_t bytes;
} fwr_backlog;

/* Takes the content of `arrival.packet`, which stays the caller's. */
fwr_status fwr_backlog_push(fwr_backlog *backlog, fwr_arrival arrival);

/* False if there are not so many. The packet is lent by the first, and the caller's by the second.
 */
bool fwr_backlog_peek(const fwr_backlog *backlog, size_t place, fwr_arrival *arrival);
bool fwr_backlog_pop(fwr_backlog *backlog, fwr_arrival *arrival);

size_t fwr_backlog_count(const fwr_backlog *backlog);
bool fwr_backlog_is_full(const fwr_backlog *backlog);

/* Frees the oldest `count`. */
void fwr_backlog_discard(fwr_backlog *backlog, size_t count);
void fwr_backlog_free(fwr_backlog *backlog);

#endif
