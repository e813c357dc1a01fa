/* Vector and rotation arithmetic that only the host needs. */
#ifndef FWR_RIG_RAY_H
#define FWR_RIG_RAY_H

#include "rig/lens.h"

static inline fwr_ray fwr_normalize(fwr_ray ray) {
    const float scale = 1 / sqrtf(fwr_dot(ray, ray));

    return (fwr_ray){ray.x * scale, ray.y * scale, ray.z * scale};
}

/* One of the `count` rays of a Fibonacci lattice, which is about equally dense everywhere. */
static inline fwr_ray fwr_lattice_ray(int index, int count) {
    const double y = (2 * index + 1.0) / count - 1, radius = sqrt(1 - y * y);
    const double angle = index * FWR_PI * (3 - sqrt(5));

    return (fwr_ray){radius * sin(angle), y, radius * cos(angle)};
}

/* A fwr_rotation in double precision. */
typedef struct fwr_rotation_double {
    double row[3][3];
} fwr_rotation_double;

/* The rotation from the frame of a camera with these Euler angles, in degrees, to its parent
 * frame. */
static inline fwr_rotation_double fwr_rotation_from_euler(double yaw, double pitch, double roll) {
    const double cy = cos(FWR_RADIANS(yaw)), sy = sin(FWR_RADIANS(yaw));
    const double cp = cos(FWR_RADIANS(pitch)), sp = sin(FWR_RADIANS(pitch));
    const double cr = cos(FWR_RADIANS(roll)), sr = sin(FWR_RADIANS(roll));

    return (fwr_rotation_double){{{cy * cr + sy * sp * sr, sy * sp * cr - cy * sr, sy * cp},
                                  {cp * sr, cp * cr, -sp},
                                  {cy * sp * sr - sy * cr, sy * sr + cy * sp * cr, cy * cp}}};
}

static inline void fwr_rotation_to_euler(const fwr_rotation_double *rotation, double *yaw,
                                         double *pitch, double *roll) {
    const double(*m)[3] = rotation->row;
    const double level = hypot(m[1][0], m[1][1]);
    /* Straight up or down, yaw and roll rotate about the same axis. */
    const bool gimbal_lock = level < 1e-9;

    *pitch = atan2(-m[1][2], level) / FWR_RADIANS(1);
    *yaw = (gimbal_lock ? atan2(-m[2][0], m[0][0]) : atan2(m[0][2], m[2][2])) / FWR_RADIANS(1);
    *roll = gimbal_lock ? 0 : atan2(m[1][0], m[1][1]) / FWR_RADIANS(1);
}

/* As fwr_rotation_from_euler() in single precision, as the kernels take it. */
static inline fwr_rotation fwr_rotation_of(double yaw, double pitch, double roll) {
    const fwr_rotation_double exact = fwr_rotation_from_euler(yaw, pitch, roll);
    fwr_rotation rotation;

    for (int i = 0; i < 3; i++)
        rotation.row[i] = (fwr_ray){exact.row[i][0], exact.row[i][1], exact.row[i][2]};
    return rotation;
}

#endif
