/* Prices the software encoders that stand in for those of a GPU. */
#include "media/estimate/encode_cost.h"

#include "base/arith.h"
#include "base/os/sequence_name.h"
#include "media/ffmpeg/container.h"
#include "media/ffmpeg/log.h"

#include <libavcodec/avcodec.h>

#include <string.h>

/* The codecs that a GPU encodes, and seconds of one core for a pixel with our default options. */
static const struct accelerated {
    enum AVCodecID codec;
    const char *alias;
    double core_seconds;
} accelerated[] = {
    {AV_CODEC_ID_H264, "h264", 10e-9},
    {AV_CODEC_ID_HEVC, "h265", 150e-9},
    {AV_CODEC_ID_AV1, "av1", 150e-9},
    {AV_CODEC_ID_MJPEG, "jpeg", 10e-9},
};

static bool is_software(const AVCodec *encoder) {
    return av_codec_is_encoder(encoder) &&
           !(encoder->capabilities &
             (AV_CODEC_CAP_HARDWARE | AV_CODEC_CAP_HYBRID | AV_CODEC_CAP_EXPERIMENTAL));
}

static bool has_software_encoder(enum AVCodecID codec) {
    const AVCodec *encoder;

    for (void *cursor = NULL; (encoder = av_codec_iterate(&cursor));) {
        if (encoder->id == codec && is_software(encoder))
            return true;
    }
    return false;
}

/* AV_CODEC_ID_NONE if `name` is not that of a codec, but perhaps that of an encoder. */
static enum AVCodecID codec_named(const char *name) {
    const AVCodecDescriptor *descriptor = avcodec_descriptor_get_by_name(name);

    for (int i = 0; i < FWR_COUNT(accelerated); i++) {
        if (!strcmp(name, accelerated[i].alias))
            return accelerated[i].codec;
    }
    return descriptor ? descriptor->id : AV_CODEC_ID_NONE;
}

static bool estimate(const fwr_encoder_params *params, fwr_encode_cost *cost) {
    fwr_container container;

    if (fwr_is_gpx_output(params->url, params->format)) {
        *cost = (fwr_encode_cost){.single = true};
        return true;
    }
    if (params->live ||
        fwr_container_find(params->url, params->format, false, &container) != FWR_OK)
        return false;
    *cost = (fwr_encode_cost){.single = container.still && !fwr_is_numbered(params->url)};

    const bool named = params->codec && params->codec[0];
    const enum AVCodecID codec = named ? codec_named(params->codec) : container.video_codec;
    if (named && codec == AV_CODEC_ID_NONE) {
        const AVCodec *encoder = avcodec_find_encoder_by_name(params->codec);

        return encoder && is_software(encoder);
    }

    for (int i = 0; i < FWR_COUNT(accelerated); i++) {
        if (accelerated[i].codec != codec)
            continue;
        cost->core_seconds = accelerated[i].core_seconds;
        /* An option may be one that only NVENC knows. */
        return has_software_encoder(codec) &&
               (codec == AV_CODEC_ID_MJPEG || !(params->options && *params->options));
    }
    return true;
}

bool fwr_estimate_encode_cost(const fwr_encoder_params *params, fwr_encode_cost *cost) {
    const fwr_log *outer = fwr_av_enter(NULL);
    const bool known = estimate(params, cost);

    fwr_av_leave(outer);
    return known;
}
