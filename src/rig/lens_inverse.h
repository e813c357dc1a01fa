/* The inverse lens model, from a point to its ray. It is in double precision, so that it can be
 * differentiated numerically. */
#ifndef FWR_RIG_LENS_INVERSE_H
#define FWR_RIG_LENS_INVERSE_H

#include "rig/ray.h"

typedef struct fwr_lens_inverse {
    fwr_lens lens; /* its angles are not used, and its pointers not owned */
    double focal;
    fwr_rotation_double to_rig;
} fwr_lens_inverse;

fwr_lens_inverse fwr_lens_inverse_of(const fwr_lens *lens);

/* Rotates the lens about an axis of the rig, whose length is the angle in radians, and updates its
 * yaw, pitch and roll. */
void fwr_lens_inverse_rotate(fwr_lens_inverse *inverse, const double axis_angle[3]);

/* Rotates the lens with its rig, as if that were a camera that takes on these angles. */
void fwr_lens_turn(fwr_lens *lens, double yaw, double pitch, double roll);

/* Finds the rig's ray that projects to a point, and returns the point's undistorted radius in
 * pixels. If no ray projects there, it gives a nearby one and returns INFINITY. */
double fwr_lens_unproject(const fwr_lens_inverse *inverse, fwr_xy point, double ray[3]);

#endif
