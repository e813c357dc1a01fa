/* The rim of a fisheye's circle, where the picture turns dark, takes on a colour or shows the
 * housing. */
#ifndef FWR_RIG_CALIBRATE_RIM_H
#define FWR_RIG_CALIBRATE_RIM_H

#include "rig/calibrate/pyramid.h"
#include "rig/warp/geometry.h"

/* Pixels to take off the radius of a circular lens's crop. The scene is that of the rig, whose
 * lenses already meet. Leaves some of every overlap, even if the other lens is cut as well. */
double fwr_rim_width(const fwr_pyramid_set *images, const fwr_rig *rig, const fwr_geometry *model,
                     int lens);

#endif
