/* Finds the keyframes among the packets before a time, and keeps only the last two GOPs. */
#include "media/decode/gop/gop_skip.h"

#include "media/decode/gop/mpeg_picture.h"

enum {
    MAX_BYTES = 256 << 20, /* GOPs that do not fit are decoded */
    MAX_PACKETS = 1 << 16,
};

bool fwr_gop_skip_supports(const fwr_video_stream *video) {
    return video->syntax.h264 || fwr_is_mpeg_video(video->codecpar->codec_id);
}

/* The bitstream must agree with the container, since some flag every packet. */
static bool is_keyframe(const fwr_video_stream *video, const AVPacket *packet) {
    if (!(packet->flags & AV_PKT_FLAG_KEY))
        return false;
    if (video->syntax.h264)
        return fwr_nal_inspect(&video->syntax, packet->data, (size_t)packet->size).idr;
    return fwr_mpeg_picture_of(video->codecpar->codec_id, packet).type == AV_PICTURE_TYPE_I;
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
