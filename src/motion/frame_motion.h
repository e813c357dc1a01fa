/* What stabilises one frame. */
#ifndef FWR_MOTION_FRAME_MOTION_H
#define FWR_MOTION_FRAME_MOTION_H

#include "motion/quaternion.h"

#include <stdbool.h>

/* How a rig turns while its rows are read. A row is -0.5 at the top of a lens and 0.5 at its
 * bottom. For it, the rig has turned from where it was for row 0 by the rotation vector
 * terms[0] * row + terms[1] * row² + terms[2] * row³. */
typedef struct fwr_shutter_curve {
    fwr_vec terms[3];
} fwr_shutter_curve;

typedef struct fwr_frame_motion {
    fwr_quat view; /* from the rays of the steady picture to the rig's, as it stood for row 0 */
    fwr_shutter_curve shutter;
} fwr_frame_motion;

/* The curve of a rig that has these attitudes. */
fwr_shutter_curve fwr_shutter_curve_fit(fwr_quat (*attitude_at)(const void *user, double row),
                                        const void *user);

static inline fwr_quat fwr_shutter_curve_at(const fwr_shutter_curve *curve, double row) {
    const fwr_vec *terms = curve->terms;

    return fwr_quat_exp(
        fwr_vec_scale(fwr_vec_add(terms[0], fwr_vec_add(terms[1], terms[2], row), row), row));
}

/* Radians by which a rig looks to the right, in a level world. It is defined for a rig that looks
 * straight up or down too, and for one that is upside down. */
double fwr_heading_of(fwr_quat attitude);

/* `angle`, plus or minus whole turns, nearest to `near`. */
static inline double fwr_unwrap(double angle, double near) {
    return near + remainder(angle - near, 2 * M_PI);
}

#endif
