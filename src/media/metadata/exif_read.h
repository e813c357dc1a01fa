/* Reads the capture time, GPS location and orientation from the EXIF of a still. */
#ifndef FWR_MEDIA_METADATA_EXIF_READ_H
#define FWR_MEDIA_METADATA_EXIF_READ_H

#include "media/metadata/capture.h"

/* Fills in what `capture` still lacks. `file` is a whole JPEG, PNG, WebP or TIFF file. */
void fwr_capture_from_exif(fwr_capture *capture, const uint8_t *file, size_t size);

/* The orientation of such a file as a display matrix; false if it is upright. */
bool fwr_orientation_from_exif(int32_t matrix[9], const uint8_t *file, size_t size);

#endif
