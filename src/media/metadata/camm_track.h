/* A GPS track as a track of an MP4, in Google's Camera Motion Metadata (CAMM). FFmpeg's muxer
 * cannot write one. */
#ifndef FWR_MEDIA_METADATA_CAMM_TRACK_H
#define FWR_MEDIA_METADATA_CAMM_TRACK_H

#include "camera/gps_track.h"

#include <stdint.h>

/* Appends the fixes between two times, of which the first is zero in the file, to `samples`, and
 * their track to the moov box. `samples` will begin at the offset `position` of the file. `*moov`
 * is from av_malloc(), and may be reallocated. With no such fixes, nothing changes. */
fwr_status fwr_camm_track_add(const fwr_gps_track *track, double from, double until,
                              int64_t position, fwr_bytes *samples, uint8_t **moov, size_t *size);

#endif
