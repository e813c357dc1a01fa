/* Tells from its markers whether a JPEG file is one that every decoder reads alike. */
#ifndef FWR_CODEC_JPEG_MARKERS_H
#define FWR_CODEC_JPEG_MARKERS_H

#include "base/bytes.h"
#include "frame/format.h"

/* True for a complete baseline file of one scan, in JFIF's full-range YCbCr or grey, whose layout
 * is I420, I422, I444 or GRAY8. It then sets the size and the pixel format of `format`, and has
 * appended the file's ICC profile, if any, to `icc_profile`, whose status the caller checks.
 *
 * False for any other, and for one that is cut short, or has bad tables, a zeroed sector, or
 * stray or missing markers. */
bool fwr_jpeg_inspect(const uint8_t *file, size_t size, fwr_format *format, fwr_bytes *icc_profile);

#endif
