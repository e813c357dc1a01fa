/* Quick checks of what a picture shows where a rig has a fisheye, ahead of any calibration. */
#ifndef FWR_RIG_DETECT_FISHEYES_H
#define FWR_RIG_DETECT_FISHEYES_H

#include "rig/calibrate/pyramid.h"

typedef enum fwr_lens_content {
    FWR_CONTENT_BLANK,  /* dark or of one level, which tells nothing */
    FWR_CONTENT_FLAT,   /* a picture that fills the corners around the lens's circle too */
    FWR_CONTENT_CIRCLE, /* a picture with dark corners */
} fwr_lens_content;

/* `luma` has the lens's size. */
fwr_lens_content fwr_lens_content_of(const fwr_raster *luma, const fwr_lens *lens);

/* Whether two circles, which span the longer side of one picture, reach into the room on both
 * sides of them. */
bool fwr_circles_are_stretched(const fwr_raster *luma, const fwr_lens lenses[2]);

/* Whether two lenses show nearly the same in their middles, as those of a stereo pair do. */
bool fwr_lenses_look_alike(const fwr_raster luma[2], const fwr_lens lenses[2]);

#endif
