/* The metadata of a video file: spherical projection, rotation, creation time and GPS location. */
#ifndef FWR_MEDIA_METADATA_VIDEO_METADATA_H
#define FWR_MEDIA_METADATA_VIDEO_METADATA_H

#include "media/ffmpeg/container.h"

/* Sets what FFmpeg's muxers can write, on a context whose first stream is the video. */
fwr_status fwr_video_metadata_set(AVFormatContext *format, const fwr_container *container,
                                  const fwr_video *video);

/* Adds what they cannot write to an MP4's moov box: Spherical Video V1, which is all that some
 * players and editors read; V2 in MOV; and the location in the box that phones write. `*moov` is
 * from av_malloc(), and may be reallocated. */
fwr_status fwr_video_metadata_add_boxes(uint8_t **moov, size_t *size, const fwr_video *video);

#endif
