/* The back end for the library's own H.264 encoder. */
#ifndef FWR_MEDIA_ENCODE_H264_CUDA_H
#define FWR_MEDIA_ENCODE_H264_CUDA_H

#include "media/encode/video_encoder.h"

extern const fwr_encoder_kind fwr_h264_cuda;

#endif
