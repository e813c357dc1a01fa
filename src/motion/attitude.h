/* A rig's attitude over time, from its gyroscope. */
#ifndef FWR_MOTION_ATTITUDE_H
#define FWR_MOTION_ATTITUDE_H

#include "motion/imu_log.h"

/* How an IMU relates to a rig and its frames. */
typedef struct fwr_imu_model {
    /* A vector of the sensor is negated if `mirrored`, and then rotated into the rig's axes. */
    fwr_quat axes;
    bool mirrored;
    fwr_vec bias; /* rad/s, in the sensor's axes */
    double scale; /* of the rates */

    /* The middle row of the frame at `time` was read at time * (1 + drift) + offset in the log. */
    double offset, drift;
    double readout; /* seconds; negative if the bottom row is read first */
} fwr_imu_model;

static inline fwr_vec fwr_imu_to_rig(const fwr_imu_model *model, fwr_vec value) {
    return fwr_quat_rotate(model->axes, fwr_vec_scale(value, model->mirrored ? -1 : 1));
}

static inline double fwr_imu_time(const fwr_imu_model *model, double time, double row) {
    return time * (1 + model->drift) + model->offset + row * model->readout;
}

/* But for how exactly a sensor is mounted. */
static inline bool fwr_imu_has_same_axes(const fwr_imu_model *a, const fwr_imu_model *b) {
    return a->mirrored == b->mirrored &&
           fwr_vec_length(fwr_quat_difference(a->axes, b->axes)) < 20 * FWR_DEGREE;
}

#define FWR_ATTITUDE_RATE 500 /* a second, unless they span hours */

/* Each attitude rotates the rig's axes to those of a world. Times are the log's. */
typedef struct fwr_attitudes {
    double start, rate;
    size_t count; /* at least 2 */
    fwr_quat *items;
} fwr_attitudes;

/* Makes room for the attitudes between two times, in 128 MB at most. The caller frees `items`. */
fwr_status fwr_attitudes_create(double from, double to, fwr_attitudes *attitudes);

static inline double fwr_attitude_time(const fwr_attitudes *attitudes, size_t index) {
    return attitudes->start + (double)index / attitudes->rate;
}

/* Fills them in, with the rig at their start as the world. It rests where the log has no samples.
 */
void fwr_attitudes_integrate(fwr_attitudes *attitudes, const fwr_imu_log *log,
                             const fwr_imu_model *model);

/* Beyond their ends, the first or the last. */
fwr_quat fwr_attitude_at(const fwr_attitudes *attitudes, double time);

#endif
