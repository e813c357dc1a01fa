/* The largest picture that is read. A larger one is refused by its header, before it has memory. */
#ifndef FWR_MEDIA_FFMPEG_SIZE_LIMIT_H
#define FWR_MEDIA_FFMPEG_SIZE_LIMIT_H

#include <frameweir/status.h>

#include <libavcodec/avcodec.h>

/* A side that is unknown is zero. */
fwr_status fwr_check_size(const char *name, int64_t width, int64_t height);

/* Fails if FFmpeg's complaint on this thread is about a picture's size. */
fwr_status fwr_check_logged_size_error(const char *name);

/* A decoder's `get_buffer2`, for files whose size only their decoder reads. Complains as FFmpeg. */
int fwr_get_limited_buffer(AVCodecContext *codec, AVFrame *frame, int flags);

#endif
