/* The table of encoder defaults, and the user's options over them. */
#include "media/encode/presets.h"

#include "base/arith.h"
#include "base/error.h"
#include "media/encode/rate_control.h"
#include "media/ffmpeg/options.h"

#include <libavutil/avstring.h>
#include <libavutil/eval.h>
#include <libavutil/opt.h>
#include <libavutil/pixdesc.h>

#include <string.h>

/* From an 8K panorama on, one NVENC engine is too slow for real time. */
#define SPLIT_FRAME_PIXELS ((int64_t)7680 * 3840)

/* These qualities keep the PSNR of foliage at 40 dB or more. x264 and x265 get a constant QP, as
 * their CRF falls to 36 dB on small pictures of it. NVENC gets no B-frames: some GPUs do not
 * support them, and each costs four more frames of device memory. */
static const fwr_preset presets[] = {
    {"h264_nvenc", "qp=18", "preset=p4:bf=0:profile=high", NULL, true, true},
    {"hevc_nvenc", "qp=18", "preset=p4:bf=0", NULL, true, true},
    {"av1_nvenc", "qp=45", "preset=p4:bf=0", NULL, true, false},
    {"h264_cuda", "", "", NULL, false, true},
    {"libx264", "qp=19", "preset=superfast", "x264-params", true, true},
    {"libx264rgb", "qp=19", "preset=superfast", "x264-params", true, false},
    {"libopenh264", "qmin=19:qmax=19", "profile=high", NULL, false, false},
    {"libx265", "qp=19", "preset=ultrafast", "x265-params", true, true},
    {"libvpx-vp9", "crf=14:b=0", "deadline=realtime:cpu-used=7:row-mt=1", NULL, true, true},
    {"libvpx", "crf=6:qmax=12:b=2000M", "deadline=realtime:cpu-used=4", NULL, true, false},
    {"libaom-av1", "crf=13:b=0", "usage=realtime:cpu-used=8:row-mt=1", NULL, true, true},
    {"libsvtav1", "crf=10", "preset=10", NULL, false, false},
    {"librav1e", "qp=35", "speed=10", NULL, false, false},
    {"libtheora", "q=10", "", NULL, false, false},
    {"libwebp", "quality=95", "", NULL, false, false},
    {"libwebp_anim", "quality=95", "", NULL, false, false},
    {"libjxl", "distance=0.3", "", NULL, false, false},
    {"nvjpeg", "", "", NULL, false, true},
    {"mjpeg", "q=1", "qmin=1", NULL, false, true},
    {"png", "", "pred=sub:compression_level=1", NULL, false, true},
    {"ffv1", "", "", NULL, true, true},
    {"prores", "", "", NULL, false, false},
    {"wrapped_avframe", "", "", NULL, true, false},
};

/* FFmpeg's own lossy encoders would aim at 200 kb/s. */
static const fwr_preset fallback = {"", "q=2", "", NULL, false, false};

/* Low-latency settings. `capped` is the rate control under a bitrate cap. */
static const struct {
    const char *encoders, *settings, *capped;
} live_presets[] = {
    {"h264_nvenc,hevc_nvenc,av1_nvenc", "tune=ll:zerolatency=1:delay=0:forced-idr=1", "rc=cbr"},
    {"libx264,libx264rgb,libx265", "tune=zerolatency:forced-idr=1", "crf=19"},
    {"libvpx-vp9,libvpx,libaom-av1", "lag-in-frames=0", "crf=14"},
};

const fwr_preset *fwr_preset_at(int index) {
    return index >= 0 && index < FWR_COUNT(presets) ? &presets[index] : NULL;
}

const fwr_preset *fwr_preset_of(const AVCodec *encoder) {
    for (int i = 0; i < FWR_COUNT(presets); i++) {
        if (!strcmp(presets[i].encoder, encoder->name))
            return &presets[i];
    }
    return &fallback;
}

fwr_status fwr_options_pix_fmt(const AVDictionary *options, enum AVPixelFormat *pixel) {
    const AVDictionaryEntry *entry = av_dict_get(options, "pix_fmt", NULL, AV_DICT_MATCH_CASE);

    *pixel = entry ? av_get_pix_fmt(entry->value) : AV_PIX_FMT_NONE;
    if (entry &&
        (*pixel == AV_PIX_FMT_NONE || av_pix_fmt_desc_get(*pixel)->flags & AV_PIX_FMT_FLAG_HWACCEL))
        return fwr_fail(FWR_ERR_USAGE,
                        "pix_fmt=%s is no pixel format; use one such as yuv420p or yuv444p",
                        entry->value);
    return FWR_OK;
}

/* As -q of the ffmpeg command. */
static int set_quantiser(AVCodecContext *codec, const char *value) {
    char *end;
    const double quantiser = av_strtod(value, &end);

    if (end == value || *end || !(quantiser >= 0 && quantiser <= 255))
        return AVERROR(EINVAL);
    codec->flags |= AV_CODEC_FLAG_QSCALE;
    codec->global_quality = (int)(quantiser * FF_QP2LAMBDA);
    return 0;
}

static int set_option(AVCodecContext *codec, const char *key, const char *value) {
    if (!strcmp(key, "pix_fmt"))
        return 0;
    if (!strcmp(key, "q"))
        return set_quantiser(codec, value);

    /* This leaves out the size and the time base, which are the pipeline's to set. */
    if (!av_opt_find(codec, key, NULL, AV_OPT_FLAG_ENCODING_PARAM, AV_OPT_SEARCH_CHILDREN))
        return AVERROR_OPTION_NOT_FOUND;
    return av_opt_set(codec, key, value, AV_OPT_SEARCH_CHILDREN);
}

/* A default that this release of FFmpeg does not know is left out. */
static fwr_status set_defaults(AVCodecContext *codec, const char *text) {
    AVDictionary *defaults = NULL;
    int code = av_dict_parse_string(&defaults, text, "=", ":", 0);

    for (const AVDictionaryEntry *entry = NULL;
         code != AVERROR(ENOMEM) && (entry = fwr_options_next(defaults, entry));)
        code = set_option(codec, entry->key, entry->value);
    av_dict_free(&defaults);
    return code == AVERROR(ENOMEM) ? fwr_out_of_memory() : FWR_OK;
}

/* x264 would report these on standard error, before FFmpeg has given it a log. */
static fwr_status check_x264_names(const AVDictionaryEntry *entry) {
    static const char *const known[][2] = {
        {"preset", "ultrafast,superfast,veryfast,faster,fast,medium,slow,slower,veryslow,placebo"},
        {"tune", "film,animation,grain,stillimage,psnr,ssim,fastdecode,zerolatency"},
        {"profile", "baseline,main,high,high10,high422,high444"}};

    for (int i = 0; i < FWR_COUNT(known); i++) {
        const char *next = entry->value;

        /* Tunings can be combined. */
        for (bool more = !strcmp(entry->key, known[i][0]); more; more = *next++ != '\0') {
            const size_t length = strcspn(next, strcmp(entry->key, "tune") ? "" : ",+");
            char name[16];

            av_strlcpy(name, next, FWR_MIN(length + 1, sizeof name));
            if (!av_match_name(name, known[i][1]) || strchr(name, ','))
                return fwr_fail(FWR_ERR_USAGE, "x264 does not take %s=%s; use one of %s",
                                entry->key, entry->value, known[i][1]);
            next += length;
        }
    }
    return FWR_OK;
}

static fwr_status set_user_options(AVCodecContext *codec, const AVDictionary *options) {
    const char *name = codec->codec->name;

    for (const AVDictionaryEntry *entry = NULL; (entry = fwr_options_next(options, entry));) {
        const int code = set_option(codec, entry->key, entry->value);

        if (code == AVERROR(ENOMEM))
            return fwr_out_of_memory();
        if (av_strstart(name, "libx264", NULL))
            FWR_TRY(check_x264_names(entry));
        if (code == AVERROR_OPTION_NOT_FOUND)
            return fwr_fail(FWR_ERR_USAGE,
                            "%s has no option \"%s\"; `ffmpeg -h encoder=%s` lists its own", name,
                            entry->key, name);
        if (code < 0)
            return fwr_fail(FWR_ERR_USAGE,
                            "%s does not take %s=%s; `ffmpeg -h encoder=%s` lists the values", name,
                            entry->key, entry->value, name);
    }
    return FWR_OK;
}

/* FFmpeg 5.1 does not pass the siting on, and x265 would write to standard error by itself. */
static fwr_status add_params(AVCodecContext *codec, const char *option) {
    const int keep = AV_DICT_DONT_OVERWRITE;
    AVDictionary *params = NULL;
    int code = av_opt_get_dict_val(codec->priv_data, option, 0, &params);

    if (code >= 0 && codec->chroma_sample_location > AVCHROMA_LOC_LEFT)
        code = av_dict_set_int(&params, "chromaloc", codec->chroma_sample_location - 1, keep);
    if (code >= 0 && codec->codec_id == AV_CODEC_ID_HEVC)
        code = av_dict_set(&params, "log-level", "none", keep);
    /* x265 would write the machine's core count into the extradata, which parts must share. */
    if (code >= 0 && codec->codec_id == AV_CODEC_ID_HEVC)
        code = av_dict_set(&params, "info", "0", keep);
    if (code >= 0)
        code = av_opt_set_dict_val(codec->priv_data, option, params, 0);
    av_dict_free(&params);
    return code < 0 ? fwr_out_of_memory() : FWR_OK;
}

static fwr_status set_completed_options(AVCodecContext *codec, const AVDictionary *options,
                                        fwr_preset_use use) {
    AVDictionary *completed = NULL;
    int code = av_dict_copy(&completed, options, 0);

    if (code >= 0 && fwr_sets_rate_control(options))
        code = fwr_rate_control_complete(codec, use == FWR_PRESET_NETWORK, &completed);

    const fwr_status status = code < 0 ? fwr_out_of_memory() : set_user_options(codec, completed);
    av_dict_free(&completed);
    return status;
}

fwr_status fwr_preset_apply(AVCodecContext *codec, const AVDictionary *options,
                            fwr_preset_use use) {
    const fwr_preset *preset = fwr_preset_of(codec->codec);
    const char *quality = preset->quality, *live = "";

    for (int i = 0; use != FWR_PRESET_FILE && i < FWR_COUNT(live_presets); i++) {
        if (!av_match_name(codec->codec->name, live_presets[i].encoders))
            continue;
        live = live_presets[i].settings;
        if (use == FWR_PRESET_NETWORK && !fwr_sets_rate_control(options)) {
            quality = live_presets[i].capped;
            fwr_rate_control_cap(codec);
        }
    }

    /* Frame threading adds a frame of latency for each thread. */
    if (use != FWR_PRESET_FILE)
        codec->thread_type = FF_THREAD_SLICE;

    /* FFV1 has a thread per slice, and four slices unless told. */
    if (codec->codec_id == AV_CODEC_ID_FFV1 && codec->width >= 1280 && codec->height >= 720)
        codec->slices = 16;

    if (!fwr_sets_rate_control(options))
        FWR_TRY(set_defaults(codec, quality));
    FWR_TRY(set_defaults(codec, preset->settings));
    FWR_TRY(set_defaults(codec, live));

    /* Only NVENC's HEVC and AV1 have this option. By itself the driver splits only fast presets. */
    if ((int64_t)codec->width * codec->height >= SPLIT_FRAME_PIXELS)
        FWR_TRY(set_defaults(codec, "split_encode_mode=forced"));
    FWR_TRY(set_completed_options(codec, options, use));
    return preset->params ? add_params(codec, preset->params) : FWR_OK;
}
