/* Fits a rig's lenses to matches. */
#ifndef FWR_RIG_CALIBRATE_BUNDLE_ADJUST_H
#define FWR_RIG_CALIBRATE_BUNDLE_ADJUST_H

#include "rig/calibrate/parameters.h"

/* Fits with less and less patience for matches that are off: from `max_scale` pixels down to about
 * the median error, kept between `min_scale` and `max_scale`. Sets the matches' errors, and the
 * geometry of the rig's lenses. */
fwr_status fwr_bundle_adjust(fwr_bundle_parameters *parameters, fwr_matches *matches,
                             double max_scale, double min_scale, fwr_rig *rig);

/* The median distance between the two sides of control points in a rig, in pixels. */
fwr_status fwr_reprojection_error(const fwr_rig *rig, const fwr_control_point *points, int count,
                                  double *error);

#endif
