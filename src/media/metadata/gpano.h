/* Google's Photo Sphere XMP properties (GPano), by which viewers know a still for a panorama. */
#ifndef FWR_MEDIA_METADATA_GPANO_H
#define FWR_MEDIA_METADATA_GPANO_H

#include "base/bytes.h"
#include "frame/video.h"

/* The part of the sphere that a still shows, as the share that is cropped on each side. */
typedef struct fwr_gpano_bounds {
    bool spherical;
    double left, top, right, bottom;
} fwr_gpano_bounds;

/* For a still of that size. It is not spherical unless `xmp` says so, and still fits its shape. */
fwr_status fwr_gpano_read(const fwr_bytes *xmp, int width, int height, fwr_gpano_bounds *bounds);

/* Appends the rdf:Description for a still of `video`, or nothing if it is flat. `original` is the
 * XMP of the photograph that it is made from, or NULL; unless that was stitched, its pose is kept.
 * If it states no heading, that is `heading`, which may be NaN. */
fwr_status fwr_gpano_write(const fwr_video *video, const fwr_bytes *original, double heading,
                           fwr_bytes *xmp);

#endif
