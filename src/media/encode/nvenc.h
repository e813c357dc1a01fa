/* Zero-copy input from a pool's device frames to FFmpeg's NVENC encoders.
 *
 * FFmpeg registers each frame's device pointer at its first use, and holds a reference to the frame
 * until it has fetched that picture's packet, by when the hardware has read it. NVENC runs on the
 * encoder's own CUDA stream. A step's input is complete, so that stream has nothing to wait for. */
#ifndef FWR_MEDIA_ENCODE_NVENC_H
#define FWR_MEDIA_ENCODE_NVENC_H

#include "base/log.h"
#include "device/device.h"

#include <libavcodec/avcodec.h>

/* Formats that a pool lays out as NVENC reads them: in one allocation, with one pitch. */
extern const enum AVPixelFormat fwr_nvenc_pixels[];

bool fwr_is_nvenc(const AVCodec *encoder);

/* Switches a context that is configured for host frames, and not open yet, to device frames. */
fwr_status fwr_nvenc_attach(AVCodecContext *codec, fwr_device *device);

/* The cause of a failure to open, given FFmpeg's message, which is returned if none is known. */
const char *fwr_nvenc_explain(const char *message);

/* For an open context: the most frames that it holds when it asks for another. */
int fwr_nvenc_held_frames(const AVCodecContext *codec);

/* For an open context: the most frames by which decode order runs ahead of display order. */
int fwr_nvenc_reorder_depth(const AVCodecContext *codec);

/* Warns if the pool has more frames than FFmpeg keeps registered. */
void fwr_nvenc_check_pool(const fwr_pool *pool, const fwr_log *log);

/* Makes `av_frame`, which points at the planes of `frame`, a device frame whose last reference
 * calls fwr_release(). On failure the frame is released at once. */
fwr_status fwr_nvenc_wrap(const AVCodecContext *codec, fwr_frame *frame, AVFrame *av_frame);

#endif
