/* Completes rate control options. Left alone, FFmpeg's encoders ignore some, and fall back on a
 * default bitrate for others: 2 Mb/s with NVENC, whatever the size. */
#include "media/encode/rate_control.h"

#include "base/arith.h"
#include "media/encode/nvenc.h"
#include "media/ffmpeg/options.h"

#include <libavutil/avstring.h>
#include <libavutil/eval.h>

#define RATE_CONTROL_KEYS "b,maxrate,crf,qp,cq,rc,cbr,q,global_quality,quality,distance,lossless"

/* On a network: 6.2 Mb/s for 1920x1080 at 30 frames a second, as streaming services ask. */
#define BITS_PER_PIXEL 0.1
#define MIN_BIT_RATE 1e6

/* The options being completed. After a failure, nothing more is changed. */
typedef struct settings {
    const AVCodecContext *codec;
    bool network;
    AVDictionary **options;
    int code;
} settings;

bool fwr_sets_rate_control(const AVDictionary *options) {
    for (const AVDictionaryEntry *entry = NULL; (entry = fwr_options_next(options, entry));) {
        if (av_match_name(entry->key, RATE_CONTROL_KEYS))
            return true;
    }
    return false;
}

static double default_bitrate(const AVCodecContext *codec) {
    const double pixels = (double)codec->width * codec->height * av_q2d(codec->framerate);

    return FWR_CLAMP(pixels * BITS_PER_PIXEL, MIN_BIT_RATE, INT_MAX);
}

/* The VBV buffer holds half a second, which bounds the latency that a keyframe adds. */
void fwr_rate_control_cap(AVCodecContext *codec) {
    codec->bit_rate = codec->rc_max_rate = (int64_t)default_bitrate(codec);
    codec->rc_buffer_size = (int)(codec->rc_max_rate / 2);
}

static const char *text_of(const settings *s, const char *key) {
    const AVDictionaryEntry *entry = av_dict_get(*s->options, key, NULL, AV_DICT_MATCH_CASE);

    return entry ? entry->value : NULL;
}

/* 0 if the option is absent or no positive number. FFmpeg judges its syntax later. */
static double number_of(const settings *s, const char *key) {
    const char *text = text_of(s, key);
    const double number = text ? av_strtod(text, NULL) : 0;

    return number > 0 ? FWR_MIN(number, INT_MAX) : 0;
}

static void add_text(settings *s, const char *key, const char *value) {
    if (s->code >= 0)
        s->code = av_dict_set(s->options, key, value, AV_DICT_DONT_OVERWRITE);
}

static void add(settings *s, const char *key, double value) {
    if (s->code >= 0)
        s->code = av_dict_set_int(s->options, key, (int64_t)value, AV_DICT_DONT_OVERWRITE);
}

/* A value that is no number stays under its own name, for the message. */
static void rename_option(settings *s, const char *from, const char *to) {
    const char *text = text_of(s, from);
    char *end = NULL;

    if (!text || !(av_strtod(text, &end) >= 0) || end == text || *end)
        return;
    add_text(s, to, text);
    if (s->code >= 0)
        s->code = av_dict_set(s->options, from, NULL, 0);
}

static bool is_encoder(const settings *s, const char *names) {
    return av_match_name(s->codec->codec->name, names);
}

/* A constant QP ignores the VBV, so under a cap it becomes the CRF. */
static void complete_x26x(settings *s) {
    rename_option(s, "q", "qp");
    if (!number_of(s, "maxrate") || number_of(s, "b"))
        return;
    rename_option(s, "qp", "crf");
    add(s, "crf", 19);
}

/* With a CRF, their bitrate is the cap, and 0 is none. VP8 always needs one. */
static void complete_vpx(settings *s) {
    const bool vp8 = s->codec->codec_id == AV_CODEC_ID_VP8;

    rename_option(s, "q", "crf");
    if (number_of(s, "maxrate") && !number_of(s, "b")) {
        add(s, "crf", vp8 ? 6 : 14);
        add(s, "b", number_of(s, "maxrate"));
    } else if (text_of(s, "crf")) {
        add_text(s, "b", vp8 ? "2000M" : "0");
    }
}

/* FFmpeg takes `q` for a QP without undoing its scale, and has no default for `cq` or `qp`. */
static void complete_nvenc(settings *s) {
    const bool av1 = s->codec->codec_id == AV_CODEC_ID_AV1;
    const char *rc = text_of(s, "rc"), *cbr = text_of(s, "cbr");
    const bool constant_qp = rc && av_match_name(rc, "constqp,0");
    const bool constant_rate = rc ? av_strstart(rc, "cbr", NULL) || av_match_name(rc, "2")
                                  : cbr && !av_match_name(cbr, "0,false,no,n,off,disable,disabled");
    const double cap = number_of(s, "maxrate");

    rename_option(s, "q", "qp");
    rename_option(s, "global_quality", "qp");

    const bool has_qp = text_of(s, "qp") != NULL;
    if (constant_rate) {
        if (!number_of(s, "b") && s->code >= 0)
            s->code = av_dict_set_int(s->options, "b",
                                      (int64_t)(cap ? cap : default_bitrate(s->codec)), 0);
        if (s->network)
            add(s, "bufsize", number_of(s, "b") / 2);
    } else if (constant_qp || (has_qp && !rc && !cap)) {
        add(s, "qp", av1 ? 45 : 18);
    } else if (!number_of(s, "b")) {
        /* Constant quality under the cap, if any. AV1's QP is on four times the scale of its CQ. */
        const double quality = has_qp ? number_of(s, "qp") / (av1 ? 4 : 1) : 19;

        if (s->network && !text_of(s, "cq"))
            add(s, "maxrate", default_bitrate(s->codec));
        add_text(s, "rc", "vbr");
        add(s, "cq", FWR_MAX(quality, 1));
        add(s, "b", 0);
    } else if (has_qp) {
        add_text(s, "rc", "vbr");
    }
}

int fwr_rate_control_complete(const AVCodecContext *codec, bool network, AVDictionary **options) {
    settings s = {codec, network, options, 0};

    if (fwr_is_nvenc(codec->codec)) {
        complete_nvenc(&s);
    } else if (is_encoder(&s, "libx264,libx264rgb,libx265")) {
        complete_x26x(&s);
    } else if (is_encoder(&s, "libvpx,libvpx-vp9,libaom-av1")) {
        complete_vpx(&s);
    } else if (is_encoder(&s, "libsvtav1")) {
        rename_option(&s, "q", "crf");
    } else if (is_encoder(&s, "librav1e")) {
        rename_option(&s, "q", "qp");
    } else if (number_of(&s, "maxrate")) {
        add(&s, "b", number_of(&s, "maxrate") * 3 / 4);
    }

    /* A cap holds only over a buffer: a second's, or on a network half of that. */
    if (number_of(&s, "maxrate"))
        add(&s, "bufsize", number_of(&s, "maxrate") / (network ? 2 : 1));
    return s.code;
}
