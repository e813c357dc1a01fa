/* Fits a rig's lenses to matches. */
#ifndef FWR_RIG_CALIBRATE_BUNDLE_ADJUST_H
#define FWR_RIG_CALIBRATE_BUNDLE_ADJUST_H

#include "rig/calibrate/parameters.h"

/* Fits with less and less patience for matches that are off: from `widest` pixels down to about
 * the median error, kept between `finest` and `widest`. Sets the matches' errors, and the
 * geometry of the rig's lenses. */
fwr_status fwr_bundle_adjust(fwr_bundle_parameters *adjuster, fwr_matches *matches, double widest,
                             double finest, fwr_rig *rig);

/* The median distance between the two sides of control points in a rig, in pixels. */
fwr_status fwr_reprojection_error(const fwr_rig *rig, const fwr_control_point *points, int count,
                                  double *error);

#endif
