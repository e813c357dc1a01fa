/* Counts the frames without a PTS, and keeps the packets that it read for that. */
#include "media/ffmpeg/negative_start.h"

#include "base/arith.h"

enum {
    MAX_REORDER = 16, /* frames that may be stored before one that is shown earlier */
    MAX_BYTES = 1 << 28,
    PACKET_OVERHEAD = 256
};

static AVPacket **packets_of(const fwr_read_ahead *ahead) {
    return (AVPacket **)(void *)ahead->packets.data;
}

static size_t count_of(const fwr_read_ahead *ahead) {
    return ahead->packets.size / sizeof(AVPacket *);
}

/* FWR_END if the read fails. */
static fwr_status read_one(AVFormatContext *format, fwr_read_ahead *ahead, const AVPacket **read) {
    AVPacket *packet = av_packet_alloc();

    if (!packet)
        return fwr_out_of_memory();
    ahead->error = FWR_MIN(av_read_frame(format, packet), 0);
    if (!ahead->error)
        fwr_bytes_add(&ahead->packets, (const void *)&packet, sizeof(AVPacket *));
    if (ahead->error || ahead->packets.failed) {
        av_packet_free(&packet);
        return ahead->error ? FWR_END : fwr_out_of_memory();
    }
    *read = packet;
    return FWR_OK;
}

fwr_status fwr_find_negative_start(AVFormatContext *format, int video, fwr_read_ahead *ahead) {
    AVStream *stream = format->streams[video];
    const AVRational rate = av_guess_frame_rate(format, stream, NULL);
    int64_t untimed = 0, first = INT64_MAX, bytes = 0;

    for (int timed = 0; timed < (untimed ? MAX_REORDER : 1) && bytes < MAX_BYTES;) {
        const AVPacket *packet = NULL;
        const fwr_status status = read_one(format, ahead, &packet);

        if (status == FWR_END)
            break;
        FWR_TRY(status);
        bytes += packet->size + PACKET_OVERHEAD;
        if (packet->stream_index != video)
            continue;

        if (packet->pts == AV_NOPTS_VALUE) {
            untimed++;
        } else {
            first = FWR_MIN(first, packet->pts);
            timed++;
        }
    }
    if (untimed && first != INT64_MAX && rate.num > 0 && rate.den > 0)
        stream->start_time =
            av_sat_sub64(first, av_rescale_q(untimed, av_inv_q(rate), stream->time_base));
    return FWR_OK;
}

int fwr_read_ahead_next(fwr_read_ahead *ahead, AVFormatContext *format, AVPacket *packet) {
    const int error = ahead->error;

    if (ahead->taken < count_of(ahead)) {
        av_packet_move_ref(packet, packets_of(ahead)[ahead->taken++]);
        return 0;
    }
    fwr_read_ahead_clear(ahead);
    return error ? error : av_read_frame(format, packet);
}

void fwr_read_ahead_clear(fwr_read_ahead *ahead) {
    for (size_t i = 0; i < count_of(ahead); i++)
        av_packet_free(&packets_of(ahead)[i]);
    fwr_bytes_free(&ahead->packets);
    *ahead = (fwr_read_ahead){0};
}
