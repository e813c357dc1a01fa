/* The back end for FFmpeg's video encoders. */
#ifndef FWR_MEDIA_ENCODE_LIBAVCODEC_H
#define FWR_MEDIA_ENCODE_LIBAVCODEC_H

#include "media/encode/video_encoder.h"

fwr_encoder_kind fwr_libavcodec_encoder(const AVCodec *encoder);

#endif
