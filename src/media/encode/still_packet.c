/* Takes packets from a pool of buffers, which is replaced when one does not fit. */
#include "media/encode/still_packet.h"

#include "base/error.h"
#include "media/ffmpeg/buffer_order.h"

#include <libavcodec/avcodec.h>

#include <string.h>

fwr_status fwr_still_packet_begin(fwr_still_packet *self, size_t size) {
    const size_t padded = size + AV_INPUT_BUFFER_PADDING_SIZE;

    if (padded > INT_MAX)
        return fwr_fail(FWR_ERR_OUTPUT,
                        "a still of %zu MB is past the limit of 2 GB; scale it down", size >> 20);
    if (!self->pool || padded > self->capacity) {
        av_buffer_pool_uninit(&self->pool);
        self->capacity = padded + padded / 4 > INT_MAX ? padded : padded + padded / 4;
        self->pool = av_buffer_pool_init(self->capacity, NULL);
    }

    av_buffer_unref(&self->buffer);
    self->buffer = self->pool ? av_buffer_pool_get(self->pool) : NULL;
    if (!self->buffer)
        return fwr_out_of_memory();
    FWR_BUFFER_TAKEN(self->buffer->data);
    self->size = size;
    memset(self->buffer->data + size, 0, AV_INPUT_BUFFER_PADDING_SIZE);
    return FWR_OK;
}

fwr_status fwr_still_packet_take(fwr_still_packet *self, AVPacket *packet) {
    if (!self->buffer)
        return FWR_END;
    packet->buf = self->buffer;
    packet->data = self->buffer->data;
    packet->size = (int)self->size;
    packet->flags = AV_PKT_FLAG_KEY;
    self->buffer = NULL;
    return FWR_OK;
}

void fwr_still_packet_free(fwr_still_packet *self) {
    av_buffer_unref(&self->buffer);
    av_buffer_pool_uninit(&self->pool);
}
