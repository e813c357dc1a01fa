/* Converts a fisheye from one lens model to another, by least squares over its field of view. */
#ifndef FWR_RIG_LENS_FIT_H
#define FWR_RIG_LENS_FIT_H

#include "rig/lens.h"

/* Sets `fov` of a fisheye that is equidistant or has terms, from its pixels per radian at the
 * centre. */
void fwr_lens_set_focal(fwr_lens *lens, double focal);

/* Makes it the Kannala-Brandt lens nearest to one whose radius in pixels is p1 t + p2 t^2 + ... at
 * the angle t, up to `max_angle` radians. */
void fwr_lens_fit_polynomial(fwr_lens *lens, const double *p, int count, double max_angle);

/* Makes a lens that has terms Hugin's circular fisheye. Any other stays as it is. */
void fwr_lens_fit_hugin(fwr_lens *lens);

#endif
