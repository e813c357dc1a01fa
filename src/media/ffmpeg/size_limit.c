/* Reports our size limit and FFmpeg's with one message. */
#include "media/ffmpeg/size_limit.h"

#include "frame/format.h"
#include "media/ffmpeg/log.h"

#include <stdlib.h>
#include <string.h>

#define SIZE_ERROR_PREFIX "Picture size "

enum {
    /* FFmpeg counts a picture's bytes in an int, with a margin and at 8 bytes a pixel. */
    MARGIN = 128,
    MAX_PIXELS = INT_MAX / 8,
};

static bool fits(int64_t width, int64_t height) {
    return width <= FWR_MAX_SIDE && height <= FWR_MAX_SIDE &&
           (width + MARGIN) * (height + MARGIN) < MAX_PIXELS;
}

fwr_status fwr_check_size(const char *name, int64_t width, int64_t height) {
    if (fits(width, height))
        return FWR_OK;
    return fwr_fail(FWR_ERR_UNSUPPORTED,
                    "%s is %lldx%lld; scale it to at most %d pixels a side, and 260 million in all",
                    name, (long long)width, (long long)height, FWR_MAX_SIDE);
}

fwr_status fwr_check_logged_size_error(const char *name) {
    const char *found = strstr(fwr_av_logged_error(), SIZE_ERROR_PREFIX);
    char *rest;

    if (!found)
        return FWR_OK;

    const int64_t width = strtoll(found + strlen(SIZE_ERROR_PREFIX), &rest, 10);
    return *rest == 'x' ? fwr_check_size(name, width, strtoll(rest + 1, NULL, 10)) : FWR_OK;
}

int fwr_get_limited_buffer(AVCodecContext *codec, AVFrame *frame, int flags) {
    if (fits(codec->width, codec->height))
        return avcodec_default_get_buffer2(codec, frame, flags);
    av_log(codec, AV_LOG_ERROR, SIZE_ERROR_PREFIX "%dx%d is past the limit\n", codec->width,
           codec->height);
    return AVERROR_INVALIDDATA;
}
