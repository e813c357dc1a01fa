/* Finds the metadata in the file of a still. */
#ifndef FWR_MEDIA_METADATA_STILL_READ_H
#define FWR_MEDIA_METADATA_STILL_READ_H

#include "frame/side_data.h"

/* What precedes XMP in a JPEG's APP1 segment and in a PNG, each with its final NUL. The latter is
 * the chunk's type and keyword, then no compression, no language and no translation. */
#define FWR_JPEG_XMP_PREFIX "http://ns.adobe.com/xap/1.0/"
#define FWR_PNG_XMP_PREFIX "iTXtXML:com.adobe.xmp\0\0\0\0"

/* Fills the `exif` and `xmp` of empty side data from a whole JPEG, PNG, WebP or TIFF file. What is
 * damaged is left out, so only memory can fail it. */
fwr_status fwr_still_read_metadata(const uint8_t *file, size_t size, fwr_side_data *data);

#endif
