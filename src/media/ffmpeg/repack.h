/* Moves samples between FFmpeg's pixel formats that differ only in packing and bit depth.
 *
 * Unlike swscale it neither dithers nor filters, so going to more bits and back changes nothing. */
#ifndef FWR_MEDIA_FFMPEG_REPACK_H
#define FWR_MEDIA_FFMPEG_REPACK_H

#include "base/thread_pool/thread_pool.h"

#include <libavutil/frame.h>

#include <stdbool.h>

/* Grey also repacks to RGB. Alpha is dropped, or made opaque, if only one format has it. */
bool fwr_repack_supports(enum AVPixelFormat from, enum AVPixelFormat to);

/* The frames have one size, and `full_range` describes both. Nothing is written past a row's end.
 */
void fwr_repack(fwr_thread_pool *pool, const AVFrame *from, const AVFrame *to, bool full_range);

#endif
