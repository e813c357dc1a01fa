/* What differs in FFmpeg's API between its releases. */
#ifndef FWR_MEDIA_FFMPEG_COMPAT_H
#define FWR_MEDIA_FFMPEG_COMPAT_H

#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>

#include <stdbool.h>
#include <string.h>

/* What an encoder supports: a list with FFmpeg's usual terminator, or NULL for anything. */
#if LIBAVCODEC_VERSION_INT >= AV_VERSION_INT(61, 13, 100)
static inline const void *fwr_av_supported(const AVCodec *codec, enum AVCodecConfig what) {
    const void *list = NULL;

    avcodec_get_supported_config(NULL, codec, what, 0, &list, NULL);
    return list;
}
#define fwr_av_pixel_formats(codec) fwr_av_supported(codec, AV_CODEC_CONFIG_PIX_FORMAT)
#define fwr_av_sample_formats(codec) fwr_av_supported(codec, AV_CODEC_CONFIG_SAMPLE_FORMAT)
#define fwr_av_sample_rates(codec) fwr_av_supported(codec, AV_CODEC_CONFIG_SAMPLE_RATE)
#else
#define fwr_av_pixel_formats(codec) ((codec)->pix_fmts)
#define fwr_av_sample_formats(codec) ((codec)->sample_fmts)
#define fwr_av_sample_rates(codec) ((codec)->supported_samplerates)
#endif

/* The buffer type of an AVIOContext's write callback. */
#if LIBAVFORMAT_VERSION_MAJOR >= 61
typedef const uint8_t *fwr_av_bytes;
#else
typedef uint8_t *fwr_av_bytes;
#endif

static inline int64_t fwr_av_duration(const AVFrame *frame) {
#if LIBAVUTIL_VERSION_MAJOR >= 58
    return frame->duration;
#else
    return frame->pkt_duration;
#endif
}

#ifdef AV_FRAME_FLAG_INTERLACED
static inline bool fwr_av_is_interlaced(const AVFrame *frame) {
    return frame->flags & AV_FRAME_FLAG_INTERLACED;
}

static inline bool fwr_av_is_top_field_first(const AVFrame *frame) {
    return frame->flags & AV_FRAME_FLAG_TOP_FIELD_FIRST;
}

static inline void fwr_av_set_interlaced(AVFrame *frame, bool top_field_first) {
    frame->flags |=
        AV_FRAME_FLAG_INTERLACED | (top_field_first ? AV_FRAME_FLAG_TOP_FIELD_FIRST : 0);
}
#else
static inline bool fwr_av_is_interlaced(const AVFrame *frame) {
    return frame->interlaced_frame;
}

static inline bool fwr_av_is_top_field_first(const AVFrame *frame) {
    return frame->top_field_first;
}

static inline void fwr_av_set_interlaced(AVFrame *frame, bool top_field_first) {
    frame->interlaced_frame = 1;
    frame->top_field_first = top_field_first;
}
#endif

/* NULL unless the stream has at least `size` bytes of that type. */
static inline const void *fwr_av_side_data(const AVStream *stream, enum AVPacketSideDataType type,
                                           size_t size) {
#if LIBAVCODEC_VERSION_INT >= AV_VERSION_INT(60, 31, 100)
    const AVPacketSideData *found = av_packet_side_data_get(
        stream->codecpar->coded_side_data, stream->codecpar->nb_coded_side_data, type);

    return found && found->size >= size ? found->data : NULL;
#else
    size_t found_size;
    const uint8_t *found = av_stream_get_side_data(stream, type, &found_size);

    return found && found_size >= size ? found : NULL;
#endif
}

/* Attaches a copy of `data` to the stream; false if memory ran out. */
static inline bool fwr_av_add_side_data(AVStream *stream, enum AVPacketSideDataType type,
                                        const void *data, size_t size) {
#if LIBAVCODEC_VERSION_INT >= AV_VERSION_INT(60, 31, 102)
    AVCodecParameters *codec = stream->codecpar;
    const AVPacketSideData *entry =
        av_packet_side_data_new(&codec->coded_side_data, &codec->nb_coded_side_data, type, size, 0);
    uint8_t *buffer = entry ? entry->data : NULL;
#else
    uint8_t *buffer = av_stream_new_side_data(stream, type, size);
#endif

    if (buffer)
        memcpy(buffer, data, size);
    return buffer != NULL;
}

#endif
