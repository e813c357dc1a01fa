/* Writes the XMP packet of a still. */
#ifndef FWR_MEDIA_METADATA_XMP_H
#define FWR_MEDIA_METADATA_XMP_H

#include "base/bytes.h"

/* Appends a packet with those properties of `original` that stay true of a re-encoded picture, and
 * the rdf:Description element `added`; nothing if there is neither. `original` may be NULL, and
 * counts as empty unless it is well-formed. Its positions are kept only `with_position`. */
fwr_status fwr_xmp_write(const fwr_bytes *original, bool with_position, const fwr_bytes *added,
                         fwr_bytes *xmp);

#endif
