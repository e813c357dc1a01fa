/* Queries libnvcuvid. Its headers are no part of the CUDA toolkit, so the one struct and the few
 * constants that the query needs are declared here. */
#include "media/decode/nvdec/caps.h"

#include "base/arith.h"
#include "base/os/dynlib.h"
#include "base/os/thread.h"

#include <string.h>

enum {
    CUVID_H264 = 4,
    CUVID_HEVC = 8,
    CUVID_VP9 = 10,
    CUVID_AV1 = 11,
    CUVID_420 = 1,

    /* On an H200, opening a decoder takes about 0.1 s, in which an engine decodes this much. */
    PIXELS_PER_OPEN = 250000000,
    MIN_FRAME_PIXELS = 500000, /* pixels; a smaller frame is taken to be no quicker */
};

/* CUVIDDECODECAPS. Drivers from before the field `engines` leave it zero. */
typedef struct cuvid_caps {
    uint32_t codec, chroma, depth_minus_8, reserved[3];
    uint8_t supported, engines;
    uint8_t rest[62];
} cuvid_caps;

_Static_assert(sizeof(cuvid_caps) == 88, "the size that the driver fills");

typedef struct query {
    fwr_device *device;
    cuvid_caps caps;
} query;

static void *query_caps(void *argument) {
    query *q = argument;
    void *library = fwr_dynlib_open("libnvcuvid.so.1");
    void *symbol = library ? fwr_dynlib_symbol(library, "cuvidGetDecoderCaps") : NULL;
    int (*get_caps)(cuvid_caps * caps);

    memcpy(&get_caps, &symbol, sizeof get_caps);
    if (!symbol || q->device->ops->bind_thread(q->device) != FWR_OK || get_caps(&q->caps) != 0)
        q->caps.engines = 0;
    return NULL;
}

int fwr_nvdec_engines(fwr_device *device, enum AVCodecID codec) {
    query q = {.device = device, .caps = {.codec = CUVID_H264, .chroma = CUVID_420}};
    fwr_thread thread = {0};

    if (codec == AV_CODEC_ID_HEVC)
        q.caps.codec = CUVID_HEVC;
    else if (codec == AV_CODEC_ID_VP9)
        q.caps.codec = CUVID_VP9;
    else if (codec == AV_CODEC_ID_AV1)
        q.caps.codec = CUVID_AV1;

    /* The call needs the context to be current, and the caller's thread must keep its own. */
    if (fwr_thread_start(&thread, "fwr-nvdec", query_caps, &q) == FWR_OK)
        fwr_thread_join(&thread);
    return FWR_MAX(q.caps.engines, 1);
}

int fwr_nvdec_open_cost(const AVCodecParameters *video) {
    const int64_t pixels = FWR_MAX((int64_t)video->width * video->height, MIN_FRAME_PIXELS);

    return (int)FWR_DIV_UP(PIXELS_PER_OPEN, pixels);
}
