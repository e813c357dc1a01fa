/* The limit on an input's frame size. A larger frame is rejected by its header, before
 * allocation. */
#ifndef FWR_MEDIA_FFMPEG_SIZE_LIMIT_H
#define FWR_MEDIA_FFMPEG_SIZE_LIMIT_H

#include <frameweir/status.h>

#include <libavcodec/avcodec.h>

/* Pass zero for a dimension that is unknown. */
fwr_status fwr_check_size(const char *name, int64_t width, int64_t height);

/* Fails if the error that FFmpeg logged on this thread is about a picture's size. */
fwr_status fwr_check_logged_size_error(const char *name);

/* A decoder's `get_buffer2`, for formats whose size only the decoder parses. It logs an oversized
 * picture in FFmpeg's words, for fwr_check_logged_size_error(). */
int fwr_get_limited_buffer(AVCodecContext *codec, AVFrame *frame, int flags);

#endif
