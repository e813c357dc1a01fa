/* When and where a recording was made, from a container's tags or a still's EXIF. */
#ifndef FWR_MEDIA_METADATA_CAPTURE_H
#define FWR_MEDIA_METADATA_CAPTURE_H

#include "media/ffmpeg/source_info.h"

#include <libavutil/dict.h>

/* Both fill in only what `capture` still lacks, and ignore what makes no sense. */
void fwr_capture_from_tags(fwr_capture *capture, const AVDictionary *metadata);

/* Sets the time from ISO 8601's or EXIF's form, unless it is known already. */
void fwr_capture_set_time(fwr_capture *capture, const char *text);

/* Likewise the place, if it is one on Earth. An unknown `altitude` is NAN. */
void fwr_capture_set_location(fwr_capture *capture, double latitude, double longitude,
                              double altitude);

/* Moves a known time later by whole seconds. */
void fwr_capture_advance(fwr_capture *capture, int64_t seconds);

#endif
