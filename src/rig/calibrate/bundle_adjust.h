/* Bundle adjustment: fits a rig's lenses to matches. */
#ifndef FWR_RIG_CALIBRATE_BUNDLE_ADJUST_H
#define FWR_RIG_CALIBRATE_BUNDLE_ADJUST_H

#include "rig/calibrate/parameters.h"

/* A robust fit, whose outlier scale falls from `max_scale` pixels to about the median error, and
 * never below `min_scale`. Sets the matches' errors, and the geometry of the rig's lenses. */
fwr_status fwr_bundle_adjust(fwr_thread_pool *thread_pool, fwr_bundle_parameters *parameters,
                             fwr_matches *matches, double max_scale, double min_scale,
                             fwr_rig *rig);

/* The median distance between the two rays of each control point, in pixels. */
fwr_status fwr_reprojection_error(const fwr_rig *rig, const fwr_control_point *points, int count,
                                  double *error);

#endif
