/* Reads and writes EXIF, through libexif. Each `exif` is as in fwr_side_data. */
#ifndef FWR_MEDIA_METADATA_EXIF_H
#define FWR_MEDIA_METADATA_EXIF_H

#include "frame/side_data.h"
#include "frame/video.h"
#include "media/metadata/capture.h"
#include "media/metadata/geotag.h"

#define FWR_EXIF_PREFIX "Exif\0" /* with its final NUL */

/* Sets the `exif` of side data from a TIFF structure, if it is one. That may be a whole TIFF file,
 * which gives the `xmp` too. */
fwr_status fwr_exif_from_tiff(const uint8_t *tiff, size_t size, fwr_side_data *data);

/* Fills in what `capture` still lacks, and sets the orientation as a display matrix: all zero if it
 * is upright. Either may be NULL. */
fwr_status fwr_exif_read(const fwr_bytes *exif, fwr_capture *capture, int32_t matrix[9]);

typedef struct fwr_exif_camera {
    char make[64], model[64], serial_number[64]; /* as stored; "" if unknown */
} fwr_exif_camera;

fwr_status fwr_exif_read_camera(const fwr_bytes *exif, fwr_exif_camera *camera);

/* These two append the EXIF of a still, which fits a JPEG segment, or nothing if it has none. The
 * first keeps what is still true of a photograph that has become a frame of `video`. */
fwr_status fwr_exif_for_photograph(const fwr_bytes *original, const fwr_video *video,
                                   const fwr_geotag *geotag, fwr_bytes *exif);
fwr_status fwr_exif_for_capture(const fwr_capture *capture, const fwr_geotag *geotag,
                                fwr_bytes *exif);

/* Appends `original`, or EXIF with no tags if that is empty, in Intel's byte order. */
fwr_status fwr_exif_to_little_endian(const fwr_bytes *original, fwr_bytes *exif);

#endif
