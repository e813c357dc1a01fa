/* Finds the keyframes among the packets before a time, and keeps only the last two GOPs. */
#include "media/decode/gop_skip.h"

#include <string.h>

enum {
    MAX_BYTES = 256 << 20, /* GOPs that do not fit are decoded */
    MAX_PACKETS = 1 << 16,
    MPEG2_PICTURE = 0x00, /* start codes */
    MPEG4_VOP = 0xb6,
};

bool fwr_gop_skip_supports(const fwr_video_stream *video) {
    const enum AVCodecID codec = video->codecpar->codec_id;

    return codec == AV_CODEC_ID_MPEG1VIDEO || codec == AV_CODEC_ID_MPEG2VIDEO ||
           codec == AV_CODEC_ID_MPEG4 || codec == AV_CODEC_ID_H264;
}

/* The two bytes after the first such start code; NULL if there is none. */
static const uint8_t *header_after(const AVPacket *packet, uint8_t code) {
    const uint8_t start[] = {0, 0, 1, code};
    const uint8_t *found = packet->size > 2
                               ? memmem(packet->data, (size_t)packet->size - 2, start, sizeof start)
                               : NULL;

    return found ? found + sizeof start : NULL;
}

/* The bitstream must agree with the container, since some flag every packet. */
static bool is_keyframe(const fwr_video_stream *video, const AVPacket *packet) {
    if (!(packet->flags & AV_PKT_FLAG_KEY))
        return false;
    if (video->syntax.h264)
        return fwr_nal_inspect(&video->syntax, packet->data, (size_t)packet->size).idr;

    const bool mpeg4 = video->codecpar->codec_id == AV_CODEC_ID_MPEG4;
    const uint8_t *header = header_after(packet, mpeg4 ? MPEG4_VOP : MPEG2_PICTURE);

    /* vop_coding_type is 0 for an intra picture, and picture_coding_type 1. */
    return header && (mpeg4 ? header[0] >> 6 == 0 : (header[1] >> 3 & 7) == 1);
}

static void drop_oldest(fwr_gop_skip *s, AVPacket *into) {
    AVPacket *packet = NULL;

    av_fifo_read(s->packets, &packet, 1);
    s->bytes -= (size_t)packet->size;
    if (into)
        av_packet_move_ref(into, packet);
    av_packet_free(&packet);
}

static fwr_status append(fwr_gop_skip *s, const AVPacket *packet) {
    AVPacket *copy = av_packet_clone(packet);

    if (!s->packets)
        s->packets = av_fifo_alloc2(MAX_PACKETS, sizeof copy, 0);
    if (!copy || !s->packets || av_fifo_write(s->packets, &copy, 1) < 0) {
        av_packet_free(&copy);
        return fwr_out_of_memory();
    }
    s->bytes += (size_t)packet->size;
    return FWR_OK;
}

fwr_status fwr_gop_skip_push(fwr_gop_skip *s, const fwr_video_stream *video, const AVPacket *packet,
                             int64_t pts) {
    const int64_t timestamp = packet->dts != AV_NOPTS_VALUE ? packet->dts : packet->pts;

    FWR_TRY(append(s, packet));
    /* New extradata must reach the decoder. */
    if ((timestamp != AV_NOPTS_VALUE && timestamp > pts) ||
        av_packet_get_side_data(packet, AV_PKT_DATA_NEW_EXTRADATA, NULL))
        return FWR_END;

    if (timestamp != AV_NOPTS_VALUE && is_keyframe(video, packet)) {
        for (; s->before_keyframe; s->before_keyframe--)
            drop_oldest(s, NULL);
        s->before_keyframe = av_fifo_can_read(s->packets) - 1;
        s->keyframes++;
    }
    return s->bytes < MAX_BYTES && av_fifo_can_write(s->packets) ? FWR_OK : FWR_END;
}

bool fwr_gop_skip_pop(fwr_gop_skip *s, AVPacket *packet) {
    if (!s->packets || !av_fifo_can_read(s->packets))
        return false;
    av_packet_unref(packet);
    drop_oldest(s, packet);
    return true;
}

void fwr_gop_skip_reset(fwr_gop_skip *s) {
    while (s->packets && av_fifo_can_read(s->packets))
        drop_oldest(s, NULL);
    av_fifo_freep2(&s->packets);
    *s = (fwr_gop_skip){0};
}
