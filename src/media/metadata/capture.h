/* Sets the capture time and GPS location of an input. */
#ifndef FWR_MEDIA_METADATA_CAPTURE_H
#define FWR_MEDIA_METADATA_CAPTURE_H

#include "media/ffmpeg/source_info.h"

#include <libavutil/dict.h>

#define FWR_ISO_TIME_LENGTH 19 /* of a capture's time, up to its whole seconds */

/* Fills in what `capture` still lacks from a container's or a stream's metadata. Ignores invalid
 * values. */
void fwr_capture_from_metadata(fwr_capture *capture, const AVDictionary *metadata);

/* Sets the time from ISO 8601 or EXIF syntax, unless it is known already. */
void fwr_capture_set_time(fwr_capture *capture, const char *text);

/* Sets the location if it is valid, unless it is known already. An unknown `altitude` is NAN. */
void fwr_capture_set_location(fwr_capture *capture, double latitude, double longitude,
                              double altitude);

/* Its time in seconds since 1970, taking one with no zone as UTC; NaN if it is unknown. */
double fwr_capture_utc(const fwr_capture *capture);

/* Replaces the time, to the millisecond, and keeps its zone. Ignores NaN. */
void fwr_capture_set_utc(fwr_capture *capture, double utc);

/* False unless all of `text` is a date and a time, with an optional fraction and zone. */
bool fwr_utc_from_iso_time(const char *text, double *utc);

/* Moves a known time later. */
void fwr_capture_advance(fwr_capture *capture, int64_t microseconds);

#endif
