/* How many NVDEC engines a card has, which FFmpeg does not tell. */
#ifndef FWR_MEDIA_NVDEC_ENGINES_H
#define FWR_MEDIA_NVDEC_ENGINES_H

#include "device/device.h"

#include <libavcodec/codec_id.h>

/* Those that decode `codec`; 1 if the driver does not say. Blocks on the driver. */
int fwr_nvdec_engines(fwr_device *device, enum AVCodecID codec);

#endif
