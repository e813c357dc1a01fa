/* Chooses a container's subtitle codec, and converts text to it through FFmpeg's ASS events. */
#include "media/output/subtitle_convert.h"

#include "base/error.h"
#include "media/ffmpeg/log.h"

#include <libavutil/avstring.h>

#include <string.h>

enum {
    MARKUP_BYTES = 4096, /* room for a converted subtitle: this, and 8 times the old size */
    MAX_TEXT_BYTES = 1 << 20
};

static const struct {
    const char *muxers, *copied;
    enum AVCodecID text;
} formats[] = {
    {"mp4,mov,ipod,3gp,3g2", "mov_text", AV_CODEC_ID_MOV_TEXT},
    {"matroska", "subrip,ass,webvtt,dvd_subtitle,dvb_subtitle,hdmv_pgs_subtitle",
     AV_CODEC_ID_SUBRIP},
    {"webm", "webvtt", AV_CODEC_ID_WEBVTT},
    {"mpegts", "dvb_subtitle,dvb_teletext", AV_CODEC_ID_NONE},
};

static fwr_status open_codecs(fwr_subtitle_converter *self, const AVCodecParameters *source,
                              enum AVCodecID text, AVCodecParameters *result) {
    const AVCodecDescriptor *descriptor = avcodec_descriptor_get(source->codec_id);
    const AVCodec *decoder = avcodec_find_decoder(source->codec_id);
    const AVCodec *encoder = avcodec_find_encoder(text);

    if (!decoder || !encoder || !descriptor || !(descriptor->props & AV_CODEC_PROP_TEXT_SUB))
        return fwr_fail(FWR_ERR_UNSUPPORTED, "they cannot be converted");

    self->decoder = avcodec_alloc_context3(decoder);
    self->encoder = avcodec_alloc_context3(encoder);
    if (!self->decoder || !self->encoder ||
        avcodec_parameters_to_context(self->decoder, source) < 0)
        return fwr_out_of_memory();
    self->decoder->pkt_timebase = self->encoder->time_base = FWR_SUBTITLE_TIME_BASE;
    FWR_TRY(fwr_av_require(avcodec_open2(self->decoder, NULL, NULL)));

    const int size = self->decoder->subtitle_header_size;
    self->encoder->subtitle_header = av_mallocz((size_t)size + 1);
    if (!self->encoder->subtitle_header)
        return fwr_out_of_memory();
    if (size)
        memcpy(self->encoder->subtitle_header, self->decoder->subtitle_header, (size_t)size);
    self->encoder->subtitle_header_size = size;
    FWR_TRY(fwr_av_require(avcodec_open2(self->encoder, NULL, NULL)));
    return fwr_av_require(avcodec_parameters_from_context(result, self->encoder));
}

fwr_status fwr_subtitle_converter_open(fwr_subtitle_converter *self,
                                       const AVCodecParameters *source, AVRational time_base,
                                       const fwr_container *container, AVCodecParameters *result) {
    self->time_base = time_base;
    self->source_codec = source->codec_id;

    for (size_t i = 0; i < sizeof formats / sizeof *formats; i++) {
        if (!av_match_name(container->format->name, formats[i].muxers))
            continue;
        if (!av_match_name(avcodec_get_name(source->codec_id), formats[i].copied))
            return open_codecs(self, source, formats[i].text, result);
        FWR_TRY(fwr_av_require(avcodec_parameters_copy(result, source)));
        result->codec_tag = 0;
        return FWR_OK;
    }
    return fwr_fail(FWR_ERR_UNSUPPORTED, "the format has no subtitles");
}

void fwr_subtitle_converter_close(fwr_subtitle_converter *self) {
    avcodec_free_context(&self->decoder);
    avcodec_free_context(&self->encoder);
}

/* Returns the new size, or FFmpeg's code. */
static int convert_text(fwr_subtitle_converter *self, AVPacket *packet) {
    const int64_t pts = packet->pts, duration = packet->duration;
    const int capacity = MARKUP_BYTES + 8 * FFMIN(packet->size, MAX_TEXT_BYTES);
    AVSubtitle subtitle;
    int decoded = 0, code = avcodec_decode_subtitle2(self->decoder, &subtitle, &decoded, packet);

    if (code < 0 || !decoded)
        return FFMIN(code, 0);

    av_packet_unref(packet);
    code = av_new_packet(packet, capacity);
    if (code >= 0 && subtitle.num_rects)
        code = avcodec_encode_subtitle(self->encoder, packet->data, capacity, &subtitle);
    avsubtitle_free(&subtitle);
    packet->pts = packet->dts = pts;
    packet->duration = duration;
    packet->flags = AV_PKT_FLAG_KEY;
    return code;
}

fwr_status fwr_subtitle_convert(fwr_subtitle_converter *self, AVPacket *packet) {
    int size = fwr_subtitle_is_gap(self->source_codec, packet) ? 0 : packet->size;

    av_packet_rescale_ts(packet, self->time_base, FWR_SUBTITLE_TIME_BASE);
    packet->flags &= ~AV_PKT_FLAG_DISCARD;
    if (size && self->encoder) {
        size = convert_text(self, packet);
        if (size > 0)
            av_shrink_packet(packet, size);
        if (size > 0 && fwr_subtitle_is_gap(self->encoder->codec_id, packet))
            size = 0;
    }
    if (size <= 0)
        av_packet_unref(packet);
    return size == AVERROR(ENOMEM) ? fwr_out_of_memory() : FWR_OK;
}
