/* A queue of packets, bounded in number and in bytes. */
#include "media/live/packet_queue.h"

#include "base/error.h"

enum {
    MAX_PACKETS = 4096,
    MAX_BYTES = 128 << 20,
    MIN_PACKETS = 4, /* however large they are */
};

fwr_status fwr_packet_queue_push(fwr_packet_queue *q, fwr_received_packet item) {
    AVPacket *given = item.packet;

    if (!q->items)
        q->items = av_fifo_alloc2(MAX_PACKETS, sizeof item, 0);
    item.packet = av_packet_alloc();
    if (!q->items || !item.packet || av_fifo_write(q->items, &item, 1) < 0) {
        av_packet_free(&item.packet);
        return fwr_out_of_memory();
    }
    av_packet_move_ref(item.packet, given);
    q->bytes += (size_t)item.packet->size;
    return FWR_OK;
}

size_t fwr_packet_queue_count(const fwr_packet_queue *q) {
    return q->items ? av_fifo_can_read(q->items) : 0;
}

bool fwr_packet_queue_peek(const fwr_packet_queue *q, size_t index, fwr_received_packet *item) {
    return index < fwr_packet_queue_count(q) && av_fifo_peek(q->items, item, 1, index) >= 0;
}

bool fwr_packet_queue_pop(fwr_packet_queue *q, fwr_received_packet *item) {
    if (!fwr_packet_queue_peek(q, 0, item))
        return false;
    av_fifo_drain2(q->items, 1);
    q->bytes -= (size_t)item->packet->size;
    return true;
}

bool fwr_packet_queue_is_full(const fwr_packet_queue *q) {
    const size_t count = fwr_packet_queue_count(q);

    return count == MAX_PACKETS || (count >= MIN_PACKETS && q->bytes >= MAX_BYTES);
}

void fwr_packet_queue_discard(fwr_packet_queue *q, size_t count) {
    for (fwr_received_packet item; count && fwr_packet_queue_pop(q, &item); count--)
        av_packet_free(&item.packet);
}

void fwr_packet_queue_free(fwr_packet_queue *q) {
    fwr_packet_queue_discard(q, SIZE_MAX);
    av_fifo_freep2(&q->items);
}
