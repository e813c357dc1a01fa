/* Finds roughly where two fisheye circles lie on black, with no rig to start from. */
#ifndef FWR_RIG_DETECT_CIRCLES_H
#define FWR_RIG_DETECT_CIRCLES_H

#include "rig/calibrate/image_circle.h"

/* `luma` has a picture for each lens, or the same one twice. Then the first circle is the left or
 * the upper one. Both get one radius. False unless there are two of about one size. */
bool fwr_locate_circles(const fwr_raster luma[2], fwr_circle circles[2]);

#endif
