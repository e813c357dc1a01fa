/* What it takes for FFmpeg's NVENC encoders to read a pool's device frames where they lie.
 *
 * FFmpeg registers each frame's address at its first use, and keeps a reference to the frame until
 * it has fetched that picture's packet, by when the hardware has read it. NVENC works on a stream
 * of the encoder's own. A step's input is complete, so that stream has nothing to wait for. */
#ifndef FWR_MEDIA_ENCODE_NVENC_H
#define FWR_MEDIA_ENCODE_NVENC_H

#include "base/log.h"
#include "device/device.h"

#include <libavcodec/avcodec.h>

bool fwr_is_nvenc(const AVCodec *encoder);

/* Turns a context that is set up for host frames, and not open yet, to the device's. */
fwr_status fwr_nvenc_attach(AVCodecContext *codec, fwr_device *device);

/* For an open context: the most frames that it holds when it asks for another. */
int fwr_nvenc_held_frames(const AVCodecContext *codec);

/* For an open context: the most frames by which a packet precedes its place in display order. */
int fwr_nvenc_reorder_depth(const AVCodecContext *codec);

/* Warns if the pool has more frames than FFmpeg keeps registered. */
void fwr_nvenc_check_pool(const fwr_pool *pool, const fwr_log *log);

/* Makes `av_frame`, which points at the planes of `frame`, a device frame whose last reference
 * calls fwr_release(). On failure the frame is released at once. */
fwr_status fwr_nvenc_wrap(const AVCodecContext *codec, fwr_frame *frame, AVFrame *av_frame);

#endif
