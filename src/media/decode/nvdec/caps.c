/* Asks the device's pool, which remembers the driver's answers. */
#include "media/decode/nvdec/caps.h"

#include "base/arith.h"
#include "media/decode/nvdec/pool.h"

enum {
    /* On an H200, opening a decoder takes about 0.1 s, in which an engine decodes this much. */
    PIXELS_PER_OPEN = 250000000,
    MIN_FRAME_PIXELS = 500000, /* pixels; a smaller frame is taken to be no quicker */
};

int fwr_nvdec_engines(fwr_device *device, enum AVCodecID codec) {
    fwr_nvdec_kind kind = {FWR_CUVID_H264, FWR_CUVID_420, 8};

    if (codec == AV_CODEC_ID_HEVC)
        kind.codec = FWR_CUVID_HEVC;
    else if (codec == AV_CODEC_ID_VP9)
        kind.codec = FWR_CUVID_VP9;
    else if (codec == AV_CODEC_ID_AV1)
        kind.codec = FWR_CUVID_AV1;

    const int engines = fwr_nvdec_pool_caps(device, kind).engines;
    return FWR_MAX(engines, 1);
}

int fwr_nvdec_open_cost(const AVCodecParameters *video) {
    const int64_t pixels = FWR_MAX((int64_t)video->width * video->height, MIN_FRAME_PIXELS);

    return (int)FWR_DIV_UP(PIXELS_PER_OPEN, pixels);
}
