/* Gives a TIFF file EXIF and XMP. */
#ifndef FWR_MEDIA_METADATA_TIFF_WRITE_H
#define FWR_MEDIA_METADATA_TIFF_WRITE_H

#include "base/bytes.h"

#include <stdint.h>

/* Fills the empty `prefix` with what must precede `file`, the output of FFmpeg's encoder, for the
 * two to be one TIFF with this metadata. `exif` is as in fwr_side_data. Either may be empty. */
fwr_status fwr_tiff_make_prefix(const uint8_t *file, const fwr_bytes *exif, const fwr_bytes *xmp,
                                fwr_bytes *prefix);

#endif
