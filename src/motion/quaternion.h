/* Vectors and rotations. Axes are a rig's: x to the right, y down and z ahead. Angles are radians,
 * and a rotation vector is an axis whose length is the angle. */
#ifndef FWR_MOTION_QUATERNION_H
#define FWR_MOTION_QUATERNION_H

#include <math.h>

#define FWR_DEGREE (M_PI / 180)

typedef struct fwr_vec {
    double x, y, z;
} fwr_vec;

/* Of unit length. */
typedef struct fwr_quat {
    double w;
    fwr_vec v;
} fwr_quat;

#define FWR_UP ((fwr_vec){0, -1, 0})
#define FWR_AXIS(index) ((fwr_vec){(index) == 0, (index) == 1, (index) == 2})
#define FWR_NO_ROTATION ((fwr_quat){.w = 1})

static inline fwr_vec fwr_vec_of(const double values[3]) {
    return (fwr_vec){values[0], values[1], values[2]};
}

static inline fwr_vec fwr_vec_scale(fwr_vec a, double scale) {
    return (fwr_vec){a.x * scale, a.y * scale, a.z * scale};
}

/* a + b * scale */
static inline fwr_vec fwr_vec_add(fwr_vec a, fwr_vec b, double scale) {
    return (fwr_vec){a.x + b.x * scale, a.y + b.y * scale, a.z + b.z * scale};
}

static inline fwr_vec fwr_vec_lerp(fwr_vec a, fwr_vec b, double share) {
    return fwr_vec_add(a, fwr_vec_add(b, a, -1), share);
}

static inline double fwr_vec_dot(fwr_vec a, fwr_vec b) {
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

static inline fwr_vec fwr_vec_cross(fwr_vec a, fwr_vec b) {
    return (fwr_vec){a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

static inline double fwr_vec_length(fwr_vec a) {
    return sqrt(fwr_vec_dot(a, a));
}

/* Zero stays zero. */
static inline fwr_vec fwr_vec_unit(fwr_vec a) {
    return fwr_vec_scale(a, 1 / (fwr_vec_length(a) + 1e-300));
}

/* Some unit vector at a right angle to `a`. */
static inline fwr_vec fwr_vec_normal(fwr_vec a) {
    return fwr_vec_unit(fabs(a.x) > fabs(a.z) ? (fwr_vec){-a.y, a.x, 0} : (fwr_vec){0, -a.z, a.y});
}

static inline fwr_quat fwr_quat_normalize(fwr_quat q) {
    const double length = sqrt(q.w * q.w + fwr_vec_dot(q.v, q.v));

    return length > 0 ? (fwr_quat){q.w / length, fwr_vec_scale(q.v, 1 / length)} : FWR_NO_ROTATION;
}

static inline fwr_quat fwr_quat_inverse(fwr_quat q) {
    return (fwr_quat){q.w, fwr_vec_scale(q.v, -1)};
}

/* Rotates by `b`, and then by `a`. */
static inline fwr_quat fwr_quat_multiply(fwr_quat a, fwr_quat b) {
    return (fwr_quat){a.w * b.w - fwr_vec_dot(a.v, b.v),
                      fwr_vec_add(fwr_vec_add(fwr_vec_cross(a.v, b.v), b.v, a.w), a.v, b.w)};
}

static inline fwr_vec fwr_quat_rotate(fwr_quat q, fwr_vec a) {
    const fwr_vec twice = fwr_vec_scale(fwr_vec_cross(q.v, a), 2);

    return fwr_vec_add(fwr_vec_add(a, twice, q.w), fwr_vec_cross(q.v, twice), 1);
}

/* From a rotation vector. Most are small, and for those the series is exact to 1e-10. */
static inline fwr_quat fwr_quat_exp(fwr_vec a) {
    const double square = fwr_vec_dot(a, a) / 4;

    if (square < 0.002)
        return (fwr_quat){1 - square / 2 * (1 - square / 12),
                          fwr_vec_scale(a, 0.5 - square / 12 * (1 - square / 20))};

    const double half = sqrt(square);
    return (fwr_quat){cos(half), fwr_vec_scale(a, sin(half) / (2 * half))};
}

/* To the shortest rotation vector. */
static inline fwr_vec fwr_quat_log(fwr_quat q) {
    const double angle = 2 * atan2(fwr_vec_length(q.v), fabs(q.w));

    return fwr_vec_scale(fwr_vec_unit(q.v), copysign(angle, q.w));
}

/* The rotation vector from attitude `from` to attitude `to`, in the axes of either. */
static inline fwr_vec fwr_quat_difference(fwr_quat from, fwr_quat to) {
    return fwr_quat_log(fwr_quat_multiply(fwr_quat_inverse(from), to));
}

/* The least rotation that takes one unit vector to another. */
static inline fwr_quat fwr_quat_between(fwr_vec from, fwr_vec to) {
    const double w = 1 + fwr_vec_dot(from, to);

    return w > 1e-12 ? fwr_quat_normalize((fwr_quat){w, fwr_vec_cross(from, to)})
                     : (fwr_quat){0, fwr_vec_normal(from)};
}

/* A turn to the right. */
static inline fwr_quat fwr_quat_yaw(double angle) {
    return fwr_quat_exp((fwr_vec){0, angle, 0});
}

#endif
