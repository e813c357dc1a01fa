/* Judges an encoder's bit depth by the name of its codec or of its pixel format. */
#include "api/camera/bit_depth.h"

#include "api/camera/string_list.h"
#include "base/error.h"
#include "base/params.h"

#include <string.h>

#define PIX_FMT_KEY "pix_fmt="

static bool contains_any(const char *text, const char *const *parts) {
    while (*parts && !strcasestr(text, *parts))
        parts++;
    return *parts != NULL;
}

/* FFmpeg's full name of a format with more than 8 bits ends in its byte order. */
static bool keeps_ten_bits(const fwr_encoder_params *encoder) {
    static const char *const codecs[] = {"hevc", "265", "av1", "vp9", "prores", "ffv1", NULL};
    static const char *const formats[] = {"le", "be", "p10", "p010", "p12", "p16", NULL};

    /* Of repeated options, the last applies. */
    for (int i = fwr_string_list_count(encoder->options) - 1; i >= 0; i--) {
        if (strncmp(encoder->options[i], PIX_FMT_KEY, strlen(PIX_FMT_KEY)) == 0)
            return contains_any(encoder->options[i], formats);
    }
    return encoder->codec && contains_any(encoder->codec, codecs);
}

fwr_status fwr_encoders_keep_ten_bits(const fwr_encoder_params *const *encoders, bool *keep) {
    *keep = false;
    for (; encoders && *encoders; encoders++) {
        fwr_encoder_params encoder;

        FWR_TRY(FWR_READ_PARAMS(&encoder, *encoders));
        *keep |= keeps_ten_bits(&encoder);
    }
    return FWR_OK;
}
