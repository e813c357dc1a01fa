/* A bounded queue of a live stream's packets that wait to be decoded. Its owner locks it. */
#ifndef FWR_MEDIA_LIVE_PACKET_QUEUE_H
#define FWR_MEDIA_LIVE_PACKET_QUEUE_H

#include <frameweir/status.h>

#include <libavcodec/packet.h>
#include <libavutil/fifo.h>

typedef struct fwr_received_packet {
    AVPacket *packet;
    int64_t timestamp, arrival; /* ns: its corrected DTS, and when it was received */
    int connection;             /* counts from 0 */
} fwr_received_packet;

/* Starts zeroed. */
typedef struct fwr_packet_queue {
    AVFifo *items;
    size_t bytes;
} fwr_packet_queue;

/* Moves the data out of `item.packet`, which stays the caller's. */
fwr_status fwr_packet_queue_push(fwr_packet_queue *queue, fwr_received_packet item);

/* False if there is no such item. Peeking borrows the packet; after popping the caller frees it. */
bool fwr_packet_queue_peek(const fwr_packet_queue *queue, size_t index, fwr_received_packet *item);
bool fwr_packet_queue_pop(fwr_packet_queue *queue, fwr_received_packet *item);

size_t fwr_packet_queue_count(const fwr_packet_queue *queue);
bool fwr_packet_queue_is_full(const fwr_packet_queue *queue);

/* Frees the oldest `count`. */
void fwr_packet_queue_discard(fwr_packet_queue *queue, size_t count);
void fwr_packet_queue_free(fwr_packet_queue *queue);

#endif
