/* The lens model backwards, from a point to its ray, and exact enough to differentiate. */
#ifndef FWR_RIG_LENS_INVERSE_H
#define FWR_RIG_LENS_INVERSE_H

#include "rig/ray.h"

typedef struct fwr_lens_inverse {
    fwr_lens lens; /* its angles are not used, and its pointers not owned */
    double focal;
    fwr_rotation_double to_rig;
} fwr_lens_inverse;

fwr_lens_inverse fwr_lens_inverse_of(const fwr_lens *lens);

/* Turns the lens around the rig's axis `axis_angle`, whose length is the angle in radians, and sets
 * its yaw, pitch and roll to match. */
void fwr_lens_inverse_rotate(fwr_lens_inverse *inverse, const double axis_angle[3]);

/* Finds the rig's ray that the lens draws at a point, and returns how many pixels from its axis an
 * ideal lens would draw that. If no ray is drawn there, it gives a near one and returns INFINITY.
 */
double fwr_lens_unproject(const fwr_lens_inverse *inverse, fwr_xy point, double ray[3]);

#endif
