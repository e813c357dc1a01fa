/* The rolling shutter's curve and the heading of an attitude. */
#include "motion/frame_motion.h"

#include "base/arith.h"

/* The curve passes through row 0, and is fitted to two pairs of rows at Chebyshev's nodes. */
fwr_shutter_curve fwr_shutter_curve_fit(fwr_quat (*attitude_at)(const void *user, double row),
                                        const void *user) {
    static const double rows[2] = {0.2939, 0.4755};
    const double inner = rows[0] * rows[0], outer = rows[1] * rows[1];
    const fwr_quat middle = attitude_at(user, 0);
    fwr_vec slopes[2], even = {0};

    for (int i = 0; i < 2; i++) {
        const fwr_vec below = fwr_quat_difference(middle, attitude_at(user, rows[i]));
        const fwr_vec above = fwr_quat_difference(middle, attitude_at(user, -rows[i]));

        slopes[i] = fwr_vec_scale(fwr_vec_add(below, above, -1), 0.5 / rows[i]);
        even = fwr_vec_add(even, fwr_vec_add(below, above, 1), 0.5 * rows[i] * rows[i]);
    }

    const fwr_vec cubic = fwr_vec_scale(fwr_vec_add(slopes[1], slopes[0], -1), 1 / (outer - inner));
    return (fwr_shutter_curve){{fwr_vec_add(slopes[0], cubic, -inner),
                                fwr_vec_scale(even, 1 / (inner * inner + outer * outer)), cubic}};
}

/* Where the forward axis is vertical the right one tells, and upside down that points left. */
double fwr_heading_of(fwr_quat attitude) {
    const fwr_vec ahead = fwr_quat_rotate(attitude, (fwr_vec){0, 0, 1});
    const fwr_vec right = fwr_quat_rotate(attitude, (fwr_vec){1, 0, 0});
    const double upright = fwr_vec_cross(ahead, right).y, side = FWR_MIN(1 + 2 * upright, 1);

    return atan2(ahead.x - side * right.z, ahead.z + side * right.x);
}
