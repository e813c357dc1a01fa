/* Finds the encoder for a codec name, prefers NVENC, and logs the reason for a fallback. */
#include "media/encode/select.h"

#include "media/encode/libavcodec.h"
#include "media/encode/nvenc.h"
#include "media/encode/presets.h"
#include "media/encode/select_still.h"

#include <libavutil/avstring.h>

#include <stdio.h>
#include <string.h>

/* The encoders to try. Either may be NULL. */
typedef struct candidates {
    enum AVCodecID codec;
    const AVCodec *nvenc, *software;
} candidates;

static candidates encoders_of(enum AVCodecID codec) {
    const int excluded = AV_CODEC_CAP_HARDWARE | AV_CODEC_CAP_HYBRID | AV_CODEC_CAP_EXPERIMENTAL;
    candidates found = {.codec = codec};
    const AVCodec *encoder;

    for (int i = 0; fwr_preset_at(i); i++) {
        encoder = avcodec_find_encoder_by_name(fwr_preset_at(i)->encoder);
        if (!encoder || encoder->id != codec)
            continue;
        if (fwr_is_nvenc(encoder))
            found.nvenc = encoder;
        else if (!found.software)
            found.software = encoder;
    }

    for (void *cursor = NULL; !found.software && (encoder = av_codec_iterate(&cursor));) {
        if (encoder->id == codec && av_codec_is_encoder(encoder) &&
            !(encoder->capabilities & excluded))
            found.software = encoder;
    }
    return found;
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
    const AVCodec *encoder = avcodec_find_encoder_by_name(name);

    if (codec && codec->type == AVMEDIA_TYPE_VIDEO)
        *found = encoders_of(codec->id);
    else if (encoder && encoder->type == AVMEDIA_TYPE_VIDEO)
        *found = (candidates){.codec = encoder->id, .software = encoder};
    else
        return fwr_fail(FWR_ERR_USAGE,
                        "this FFmpeg has no video codec or encoder \"%s\"; use h264, hevc, ffv1, "
                        "or a name from `ffmpeg -encoders`",
                        given);
    return FWR_OK;
}

/* Whether NVENC opens as HEVC, which reaches 8192 pixels where H.264 stops at 4096. */
static bool hevc_would_open(const fwr_video_encoder_params *params,
                            const fwr_container *container) {
    const AVCodec *encoder = encoders_of(AV_CODEC_ID_HEVC).nvenc;
    fwr_video_encoder *result = NULL;

    if (!encoder || !fwr_container_supports(container, AV_CODEC_ID_HEVC) ||
        fwr_video_encoder_open(params, fwr_libavcodec_encoder(encoder), &result) != FWR_OK)
        return false;
    fwr_video_encoder_close(result);
    return true;
}

/* If NVENC does not open, leaves `*result` NULL, and puts the reason and any remedy in
 * `fallback_reason`. */
static void try_nvenc(const fwr_video_encoder_params *params, const AVCodec *encoder,
                      const fwr_container *container, fwr_video_encoder **result,
                      char *fallback_reason, size_t capacity) {
    const fwr_status status =
        fwr_video_encoder_open(params, fwr_libavcodec_encoder(encoder), result);
    const char *reason = fwr_last_error();

    if (status == FWR_OK)
        return;
    if (status == FWR_ERR_USAGE) {
        snprintf(fallback_reason, capacity, "%.*s", (int)strcspn(reason, ";"), reason);
        return;
    }

    snprintf(fallback_reason, capacity, "%s does not open: %.300s", encoder->name, reason);
    if (encoder->id == AV_CODEC_ID_H264 && strstr(fallback_reason, " exceeds ") &&
        hevc_would_open(params, container))
        av_strlcat(fallback_reason, "; --codec hevc encodes this size on the GPU", capacity);
}

static fwr_status open_software(const fwr_video_encoder_params *params, const AVCodec *encoder,
                                fwr_video_encoder **result) {
    const fwr_status status =
        fwr_video_encoder_open(params, fwr_libavcodec_encoder(encoder), result);
    const fwr_format *format = &params->source->format;

    if (status == FWR_OK || status == FWR_ERR_USAGE)
        return status;
    return fwr_fail(status, "%s does not open for %dx%d: %s; %s", encoder->name, format->width,
                    format->height, fwr_last_error(),
                    av_dict_count(params->options) ? "check its options, or name another codec"
                                                   : "name another codec");
}

fwr_status fwr_video_encoder_select(const fwr_video_encoder_params *params, const char *name,
                                    const char *url, const fwr_container *container,
                                    fwr_video_encoder **result) {
    candidates found;
    char fallback_reason[512] = "";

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
    if (found.nvenc && fwr_device_is_cuda(params->device))
        try_nvenc(params, found.nvenc, container, result, fallback_reason, sizeof fallback_reason);
    else if (fwr_device_is_cuda(params->device) && av_match_name(codec, "h264,hevc") &&
             !encoders_of(found.codec).nvenc)
        av_strlcpy(fallback_reason, "this FFmpeg was built without NVENC", sizeof fallback_reason);

    if (!*result && !found.software)
        return fwr_fail(FWR_ERR_UNSUPPORTED,
                        "%s: this FFmpeg has no software encoder for %s%s%s; name another codec",
                        url, codec, fallback_reason[0] ? ", and " : "", fallback_reason);
    if (!*result)
        FWR_TRY(open_software(params, found.software, result));

    const char *chosen = (*result)->kind.name;
    if ((*result)->memory == FWR_MEMORY_DEVICE)
        fwr_notice(params->log, "encoding %s on the GPU with %s", url, chosen);
    else if (fallback_reason[0])
        fwr_notice(params->log, "encoding %s on the CPU with %s, as %s", url, chosen,
                   fallback_reason);
    return FWR_OK;
}

fwr_status fwr_video_encoder_probe(fwr_device *device, const char *name) {
    const AVCodec *encoder = avcodec_find_encoder_by_name(name);
    fwr_video video = {.format = {.width = 320, .height = 240, .pixel = FWR_NV12},
                       .time_base = {1, 30},
                       .frame_rate = {30, 1}};
    const fwr_video_encoder_params params = {.device = device, .source = &video, .single = true};
    fwr_video_encoder *result = NULL;

    if (!encoder || encoder->type != AVMEDIA_TYPE_VIDEO)
        return fwr_fail(FWR_ERR_UNSUPPORTED, "this FFmpeg was built without it");
    FWR_TRY(fwr_format_complete(&video.format));
    FWR_TRY(fwr_video_encoder_open(&params, fwr_libavcodec_encoder(encoder), &result));
    fwr_video_encoder_close(result);
    return FWR_OK;
}
