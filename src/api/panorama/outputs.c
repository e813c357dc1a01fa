/* Judges what an encoder holds by the name of its codec or of its pixel format. */
#include "api/panorama/outputs.h"

#include "api/camera/string_list.h"
#include "base/error.h"
#include "base/params.h"
#include "media/ffmpeg/container.h"

#include <string.h>

#define PIX_FMT_KEY "pix_fmt="

static bool contains_any(const char *text, const char *const *parts) {
    while (*parts && !strcasestr(text, *parts))
        parts++;
    return *parts != NULL;
}

/* NULL if the options name none. Of repeated options, the last applies. */
static const char *pixel_format_of(const fwr_encoder_params *encoder) {
    for (int i = fwr_string_list_count(encoder->options) - 1; i >= 0; i--) {
        if (strncmp(encoder->options[i], PIX_FMT_KEY, strlen(PIX_FMT_KEY)) == 0)
            return encoder->options[i] + strlen(PIX_FMT_KEY);
    }
    return NULL;
}

/* An output of no known format is refused when its encoder is added. */
static const char *codec_of(const fwr_encoder_params *encoder) {
    fwr_container container;

    if (encoder->codec && encoder->codec[0])
        return encoder->codec;
    if (encoder->url &&
        fwr_container_find(encoder->url, encoder->format, true, &container) == FWR_OK)
        return avcodec_get_name(container.video_codec);
    return "";
}

static fwr_stitch_outputs describe(const fwr_encoder_params *encoder) {
    static const char *const deep_codecs[] = {"hevc",     "265",
                                              "av1",      "vp9",
                                              "prores",   "ffv",
                                              "png",      "tiff",
                                              "dpx",      "exr",
                                              "ppm",      "pgm",
                                              "pam",      "sgi",
                                              "jpeg2000", "openjpeg",
                                              "jpegxl",   "jxl",
                                              "cfhd",     "dnxhd",
                                              "v210",     "v410",
                                              "r210",     "r10k",
                                              "rawvideo", "wrapped_avframe",
                                              NULL};
    static const char *const alpha_codecs[] = {"png", "tiff", NULL};
    /* FFmpeg's full name of a format with more than 8 bits ends in its byte order. */
    static const char *const deep_formats[] = {"le",  "be",  "p10", "p010", "p12", "p16",
                                               "y10", "y12", "y16", "48",   "64",  NULL};
    static const char *const alpha_formats[] = {"yuva", "rgba",  "bgra", "argb",
                                                "abgr", "gbrap", NULL};
    const char *format = pixel_format_of(encoder);

    if (format)
        return (fwr_stitch_outputs){contains_any(format, deep_formats),
                                    contains_any(format, alpha_formats)};

    const char *codec = codec_of(encoder);
    return (fwr_stitch_outputs){contains_any(codec, deep_codecs),
                                contains_any(codec, alpha_codecs)};
}

fwr_status fwr_describe_outputs(const fwr_encoder_params *const *encoders,
                                fwr_stitch_outputs *outputs) {
    *outputs = (fwr_stitch_outputs){.transparent = encoders && *encoders};
    for (; encoders && *encoders; encoders++) {
        fwr_encoder_params encoder;

        FWR_TRY(FWR_READ_PARAMS(&encoder, *encoders));
        if (fwr_is_gpx_output(encoder.url, encoder.format))
            continue;

        const fwr_stitch_outputs one = describe(&encoder);
        outputs->deep |= one.deep;
        outputs->transparent &= one.transparent;
    }
    return FWR_OK;
}
