/* Refuses, by name, the formats of photographs that FFmpeg cannot read, or reads only a piece of.
 */
#ifndef FWR_MEDIA_FFMPEG_PHOTO_FORMAT_H
#define FWR_MEDIA_FFMPEG_PHOTO_FORMAT_H

#include <frameweir/status.h>

#include <libavformat/avformat.h>

/* `format` is what FFmpeg made of the file at `path`, or NULL if it failed. FWR_OK, which leaves
 * fwr_last_error() alone, unless the file is of such a format. */
fwr_status fwr_check_photo_format(const char *path, const AVFormatContext *format);

#endif
