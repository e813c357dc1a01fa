/* The metadata of a video file: spherical projection, stereo layout, rotation, creation time and
 * GPS location. */
#ifndef FWR_MEDIA_METADATA_VIDEO_METADATA_H
#define FWR_MEDIA_METADATA_VIDEO_METADATA_H

#include "media/ffmpeg/container.h"
#include "media/ffmpeg/source_info.h"

bool fwr_video_metadata_holds_stereo(const fwr_container *container, fwr_stereo stereo);

/* Sets what FFmpeg's muxers can write, on a context whose first stream is the video. */
fwr_status fwr_video_metadata_set(AVFormatContext *format, const fwr_container *container,
                                  const fwr_video *video);

/* Adds what they cannot write to an MP4's moov box: Spherical Video V1, which is all that some
 * players and editors read; V2 and the stereo layout in MOV; and the location in the box that
 * phones write. `*moov` is from av_malloc(), and may be reallocated. */
fwr_status fwr_video_metadata_add_boxes(uint8_t **moov, size_t *size,
                                        const fwr_container *container, const fwr_video *video);

/* Likewise, these add the tags that have no box of their own, and the SA3D box of the `track`th
 * track. */
fwr_status fwr_video_metadata_add_keys(uint8_t **moov, size_t *size, const AVDictionary *tags);
fwr_status fwr_video_metadata_add_sa3d(uint8_t **moov, size_t *size, int track,
                                       const fwr_track_info *info);

#endif
