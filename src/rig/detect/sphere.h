/* Tells a finished sphere that has no spherical metadata from a flat picture. */
#ifndef FWR_RIG_DETECT_SPHERE_H
#define FWR_RIG_DETECT_SPHERE_H

#include "rig/calibrate/pyramid.h"

/* Whether the picture goes on across all the edges that meet in `rig`, which is one of
 * rig/stitched.h for its size. Edges without detail prove nothing, and give false. So do edges that
 * are mostly no brighter than the luma `black`: two fisheyes side by side wrap around too. */
fwr_status fwr_edges_meet(const fwr_raster *luma, const fwr_rig *rig, int black, bool *meet);

#endif
