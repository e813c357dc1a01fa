/* Wraps our CUDA device in an FFmpeg hardware device context. */
#ifndef FWR_MEDIA_FFMPEG_HWCONTEXT_H
#define FWR_MEDIA_FFMPEG_HWCONTEXT_H

#include "device/device.h"

#include <libavutil/buffer.h>

/* Only while preparing. Creates an AVHWDeviceContext in the device's CUDA context, with a new
 * stream on which FFmpeg does all its work. The caller unrefs `*context` before the device closes;
 * the last reference destroys the stream. Call it between fwr_av_enter() and fwr_av_leave().
 * FWR_ERR_UNSUPPORTED if FFmpeg cannot use CUDA here. */
fwr_status fwr_av_cuda_create(fwr_device *device, AVBufferRef **context, fwr_stream **stream);

#endif
