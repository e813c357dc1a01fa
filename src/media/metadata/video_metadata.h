/* What a video file says of its pictures: the sphere, the turn, and when and where they were taken.
 */
#ifndef FWR_MEDIA_METADATA_VIDEO_METADATA_H
#define FWR_MEDIA_METADATA_VIDEO_METADATA_H

#include "media/ffmpeg/container.h"

/* Sets what FFmpeg's muxers can write, on a context whose first stream is the video. */
fwr_status fwr_video_metadata_set(AVFormatContext *format, const fwr_container *container,
                                  const fwr_video *video);

/* Adds what they cannot to an MP4's movie box, in memory from av_malloc() that may move: the older
 * form of the spherical tags, which is all that some players and editors read; the newer form in
 * MOV; and the place as phones write it. */
fwr_status fwr_video_metadata_add_boxes(uint8_t **moov, size_t *size, const fwr_video *video);

#endif
