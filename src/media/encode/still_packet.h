/* The packet of an encoder of stills, between its `send` and its `receive`. Buffers are reused,
 * since faulting in fresh pages takes longer than encoding on a GPU. */
#ifndef FWR_MEDIA_ENCODE_STILL_PACKET_H
#define FWR_MEDIA_ENCODE_STILL_PACKET_H

#include <frameweir/status.h>

#include <libavcodec/packet.h>

/* Starts zeroed. */
typedef struct fwr_still_packet {
    AVBufferPool *pool;
    size_t capacity;     /* of the pool's buffers */
    AVBufferRef *buffer; /* NULL while there is no packet */
    size_t size;
} fwr_still_packet;

/* Begins a packet, whose `buffer` the caller fills. */
fwr_status fwr_still_packet_begin(fwr_still_packet *self, size_t size);

/* Moves it to an empty AVPacket; FWR_END if there is none. */
fwr_status fwr_still_packet_take(fwr_still_packet *self, AVPacket *packet);

/* Packets that were taken stay valid. */
void fwr_still_packet_free(fwr_still_packet *self);

#endif
