/* The back end for nvJPEG, which writes stills from frames in GPU memory. */
#ifndef FWR_MEDIA_ENCODE_JPEG_H
#define FWR_MEDIA_ENCODE_JPEG_H

#include "media/encode/video_encoder.h"

/* It does not open with any option but q and pix_fmt. */
extern const fwr_encoder_kind fwr_nvjpeg_encoder_kind;

#endif
