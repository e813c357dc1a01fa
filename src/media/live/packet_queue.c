/* A queue of packets, bounded in number and in bytes. */
#include "media/live/packet_queue.h"

#include "base/error.h"

enum {
    MOST_PACKETS = 4096,
    MOST_BYTES = 128 << 20,
    FEWEST_PACKETS = 4, /* however large they are */
};

fwr_status fwr_live_queue_push(fwr_live_queue *b, fwr_arrival arrival) {
    AVPacket *given = arrival.packet;

    if (!b->arrivals)
        b->arrivals = av_fifo_alloc2(MOST_PACKETS, sizeof arrival, 0);
    arrival.packet = av_packet_alloc();
    if (!b->arrivals || !arrival.packet || av_fifo_write(b->arrivals, &arrival, 1) < 0) {
        av_packet_free(&arrival.packet);
        return fwr_out_of_memory();
    }
    av_packet_move_ref(arrival.packet, given);
    b->bytes += (size_t)arrival.packet->size;
    return FWR_OK;
}

size_t fwr_live_queue_count(const fwr_live_queue *b) {
    return b->arrivals ? av_fifo_can_read(b->arrivals) : 0;
}

bool fwr_live_queue_peek(const fwr_live_queue *b, size_t place, fwr_arrival *arrival) {
    return place < fwr_live_queue_count(b) && av_fifo_peek(b->arrivals, arrival, 1, place) >= 0;
}

bool fwr_live_queue_pop(fwr_live_queue *b, fwr_arrival *arrival) {
    if (!fwr_live_queue_peek(b, 0, arrival))
        return false;
    av_fifo_drain2(b->arrivals, 1);
    b->bytes -= (size_t)arrival->packet->size;
    return true;
}

bool fwr_live_queue_is_full(const fwr_live_queue *b) {
    const size_t count = fwr_live_queue_count(b);

    return count == MOST_PACKETS || (count >= FEWEST_PACKETS && b->bytes >= MOST_BYTES);
}

void fwr_live_queue_discard(fwr_live_queue *b, size_t count) {
    for (fwr_arrival arrival; count && fwr_live_queue_pop(b, &arrival); count--)
        av_packet_free(&arrival.packet);
}

void fwr_live_queue_free(fwr_live_queue *b) {
    fwr_live_queue_discard(b, SIZE_MAX);
    av_fifo_freep2(&b->arrivals);
}
