/* What FFmpeg does not tell about NVDEC: how many engines a GPU has, and what a decoder costs. */
#ifndef FWR_MEDIA_DECODE_NVDEC_CAPS_H
#define FWR_MEDIA_DECODE_NVDEC_CAPS_H

#include "device/device.h"

#include <libavcodec/codec_par.h>

/* The engines that decode `codec`; 1 if the driver does not say. Blocks on the driver. */
int fwr_nvdec_engines(fwr_device *device, enum AVCodecID codec);

/* The time to open a decoder, as the number of this video's frames that an engine decodes in it. */
int fwr_nvdec_open_cost(const AVCodecParameters *video);

#endif
