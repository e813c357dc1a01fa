/* Finds the encoder for a codec name, prefers the GPU's, and logs the reason for a fallback. */
#include "media/encode/select.h"

#include "media/encode/h264_cuda.h"
#include "media/encode/jpeg.h"
#include "media/encode/libavcodec.h"
#include "media/encode/nvenc.h"
#include "media/encode/presets.h"
#include "media/encode/select_still.h"

#include <libavutil/avstring.h>

#include <stdio.h>
#include <string.h>

/* The encoders to try, in this order. Any may be absent. */
typedef struct candidates {
    enum AVCodecID codec;
    const AVCodec *nvenc;
    const fwr_encoder_kind *cuda;
    fwr_encoder_kind last; /* a software encoder, or the one that was named */
} candidates;

static candidates encoders_of(enum AVCodecID codec) {
    const int excluded = AV_CODEC_CAP_HARDWARE | AV_CODEC_CAP_HYBRID | AV_CODEC_CAP_EXPERIMENTAL;
    candidates found = {.codec = codec, .cuda = codec == AV_CODEC_ID_H264 ? &fwr_h264_cuda : NULL};
    const AVCodec *encoder, *software = NULL;

    for (int i = 0; fwr_preset_at(i); i++) {
        encoder = avcodec_find_encoder_by_name(fwr_preset_at(i)->encoder);
        if (!encoder || encoder->id != codec)
            continue;
        if (fwr_is_nvenc(encoder))
            found.nvenc = encoder;
        else if (!software)
            software = encoder;
    }

    for (void *cursor = NULL; !software && (encoder = av_codec_iterate(&cursor));) {
        if (encoder->id == codec && av_codec_is_encoder(encoder) &&
            !(encoder->capabilities & excluded))
            software = encoder;
    }
    if (software)
        found.last = fwr_libavcodec_encoder(software);
    return found;
}

/* It has no `ops` if there is none. */
static fwr_encoder_kind encoder_named(const char *name) {
    const AVCodec *encoder = avcodec_find_encoder_by_name(name);

    if (!strcmp(name, fwr_h264_cuda.name))
        return fwr_h264_cuda;
    if (!strcmp(name, fwr_nvjpeg_encoder_kind.name))
        return fwr_nvjpeg_encoder_kind;
    return encoder && encoder->type == AVMEDIA_TYPE_VIDEO ? fwr_libavcodec_encoder(encoder)
                                                          : (fwr_encoder_kind){0};
}

static fwr_status look_up(const char *given, candidates *found) {
    char name[64];

    av_strlcpy(name, given, sizeof name);
    for (char *letter = name; *letter; letter++)
        *letter = (char)av_tolower(*letter);

    const AVCodecDescriptor *codec =
        avcodec_descriptor_get_by_name(!strcmp(name, "h265")   ? "hevc"
                                       : !strcmp(name, "jpeg") ? "mjpeg"
                                                               : name);
    const fwr_encoder_kind encoder = encoder_named(name);

    if (codec && codec->type == AVMEDIA_TYPE_VIDEO)
        *found = encoders_of(codec->id);
    else if (encoder.ops)
        *found = (candidates){.codec = encoder.codec, .last = encoder};
    else
        return fwr_fail(FWR_ERR_USAGE,
                        "this FFmpeg has no video codec or encoder \"%s\"; use h264, hevc, ffv1, "
                        "or a name from `ffmpeg -encoders`",
                        given);
    return FWR_OK;
}

enum {
    REASON_SIZE = 768
};

/* If the encoder does not open, leaves `*result` NULL, and adds the reason to those so far. */
static void try_encoder(const fwr_video_encoder_params *params, fwr_encoder_kind encoder,
                        fwr_video_encoder **result, char reasons[REASON_SIZE]) {
    const fwr_status status = fwr_video_encoder_open(params, encoder, result);
    const char *reason = fwr_last_error(), *separator = reasons[0] ? ", and " : "";

    if (status == FWR_ERR_USAGE)
        av_strlcatf(reasons, REASON_SIZE, "%s%.*s", separator, (int)strcspn(reason, ";"), reason);
    else if (status != FWR_OK)
        av_strlcatf(reasons, REASON_SIZE, "%s%s does not open: %.300s", separator, encoder.name,
                    reason);
}

static void try_gpu_encoders(const fwr_video_encoder_params *params, const candidates *found,
                             fwr_video_encoder **result, char reasons[REASON_SIZE]) {
    if (found->nvenc)
        try_encoder(params, fwr_libavcodec_encoder(found->nvenc), result, reasons);
    else if (av_match_name(avcodec_get_name(found->codec), "h264,hevc") &&
             !encoders_of(found->codec).nvenc)
        av_strlcpy(reasons, "this FFmpeg was built without NVENC", REASON_SIZE);
    if (!*result && found->cuda)
        try_encoder(params, *found->cuda, result, reasons);
}

static fwr_status open_last(const fwr_video_encoder_params *params, fwr_encoder_kind encoder,
                            fwr_video_encoder **result) {
    const fwr_status status = fwr_video_encoder_open(params, encoder, result);
    const fwr_format *format = &params->source->format;

    if (status == FWR_OK || status == FWR_ERR_USAGE)
        return status;
    return fwr_fail(status, "%s does not open for %dx%d: %s; %s", encoder.name, format->width,
                    format->height, fwr_last_error(),
                    av_dict_count(params->options) ? "check its options, or name another codec"
                                                   : "name another codec");
}

fwr_status fwr_video_encoder_select(const fwr_video_encoder_params *params, const char *name,
                                    const char *url, const fwr_container *container,
                                    fwr_video_encoder **result) {
    candidates found;
    char reasons[REASON_SIZE] = "";

    FWR_TRY(fwr_still_encoder_select(params, name, url, container, result));
    if (*result)
        return FWR_OK;

    if (name && name[0])
        FWR_TRY(look_up(name, &found));
    else
        found = encoders_of(container->video_codec);

    const char *codec = avcodec_get_name(found.codec);
    if (!fwr_container_supports(container, found.codec))
        return fwr_fail(FWR_ERR_USAGE, "%s: a %s file cannot hold %s; write .mkv or .mov instead",
                        url, container->extension, codec);

    *result = NULL;
    if (fwr_device_is_cuda(params->device))
        try_gpu_encoders(params, &found, result, reasons);
    if (!*result && !found.last.ops)
        return fwr_fail(FWR_ERR_UNSUPPORTED,
                        "%s: this FFmpeg has no software encoder for %s%s%s; name another codec",
                        url, codec, reasons[0] ? ", and " : "", reasons);
    if (!*result)
        FWR_TRY(open_last(params, found.last, result));

    const bool on_gpu =
        (*result)->memory == FWR_MEMORY_DEVICE && fwr_device_is_cuda(params->device);
    if (on_gpu || reasons[0])
        fwr_notice(params->log, "encoding %s on the %s with %s%s%s", url, on_gpu ? "GPU" : "CPU",
                   (*result)->kind.name, reasons[0] ? ", as " : "", reasons);
    return FWR_OK;
}

fwr_status fwr_video_encoder_probe(fwr_device *device, const char *name) {
    const fwr_encoder_kind encoder = encoder_named(name);
    fwr_video video = {.format = {.width = 320, .height = 240, .pixel = FWR_NV12},
                       .time_base = {1, 30},
                       .frame_rate = {30, 1}};
    const fwr_video_encoder_params params = {.device = device, .source = &video, .single = true};
    fwr_video_encoder *result = NULL;

    if (!encoder.ops)
        return fwr_fail(FWR_ERR_UNSUPPORTED, "this FFmpeg was built without it");
    FWR_TRY(fwr_format_complete(&video.format));
    FWR_TRY(fwr_video_encoder_open(&params, encoder, &result));
    fwr_video_encoder_close(result);
    return FWR_OK;
}
