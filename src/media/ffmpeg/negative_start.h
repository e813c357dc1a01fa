/* Finds where a Matroska video starts if that is before zero, where FFmpeg gives it no PTS. */
#ifndef FWR_MEDIA_FFMPEG_NEGATIVE_START_H
#define FWR_MEDIA_FFMPEG_NEGATIVE_START_H

#include "base/bytes.h"

#include <libavformat/avformat.h>

/* Packets that were read early, since a pipe cannot be read again. Starts zeroed. */
typedef struct fwr_read_ahead {
    fwr_bytes packets; /* of AVPacket pointers */
    size_t taken;
    int error; /* FFmpeg's code of the read that ended them, or 0 */
} fwr_read_ahead;

/* If the first packets of the stream have no PTS, moves its `start_time` back by as many frames. */
fwr_status fwr_find_negative_start(AVFormatContext *format, int video, fwr_read_ahead *ahead);

/* As av_read_frame(), after the packets that were read ahead. */
int fwr_read_ahead_next(fwr_read_ahead *ahead, AVFormatContext *format, AVPacket *packet);

void fwr_read_ahead_clear(fwr_read_ahead *ahead);

#endif
