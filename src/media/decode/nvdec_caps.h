/* What FFmpeg does not tell about NVDEC: how many engines a card has, and what a decoder costs. */
#ifndef FWR_MEDIA_DECODE_NVDEC_CAPS_H
#define FWR_MEDIA_DECODE_NVDEC_CAPS_H

#include "device/device.h"

#include <libavcodec/codec_par.h>

/* Those that decode `codec`; 1 if the driver does not say. Blocks on the driver. */
int fwr_nvdec_engines(fwr_device *device, enum AVCodecID codec);

/* About how many frames of this video an engine decodes in the time that opening a decoder takes.
 */
int fwr_nvdec_opening_cost(const AVCodecParameters *video);

#endif
