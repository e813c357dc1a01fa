/* Quick checks of what a picture shows where a rig has a fisheye, ahead of any calibration. */
#ifndef FWR_RIG_DETECT_FISHEYES_H
#define FWR_RIG_DETECT_FISHEYES_H

#include "rig/calibrate/image_circle.h"

typedef enum fwr_lens_content {
    FWR_CONTENT_BLANK,  /* dark or of one level, which tells nothing */
    FWR_CONTENT_FLAT,   /* a picture that fills the corners around the lens's circle too */
    FWR_CONTENT_CIRCLE, /* a picture with dark corners */
} fwr_lens_content;

fwr_lens_content fwr_circle_content(const fwr_raster *luma, fwr_circle circle);

/* Whether there is detail to match along much of a circle's rim. */
bool fwr_rim_has_detail(const fwr_raster *luma, fwr_circle circle);

/* Whether two circles in one picture reach into the room on both
 * sides of them. */
bool fwr_circles_are_stretched(const fwr_raster *luma, const fwr_lens lenses[2]);

/* Whether two lenses show nearly the same in their middles, as those of a stereo pair do. */
bool fwr_lenses_look_alike(const fwr_raster luma[2], const fwr_lens lenses[2]);

#endif
