/* What the motion sensors of a recording have measured, in their own axes. */
#ifndef FWR_MOTION_IMU_LOG_H
#define FWR_MOTION_IMU_LOG_H

#include "base/bytes.h"
#include "motion/quaternion.h"

#include <stdbool.h>

typedef struct fwr_imu_sample {
    double time; /* seconds */
    fwr_vec value;
} fwr_imu_sample;

/* It starts zeroed. Both series are arrays of samples whose times rise. */
typedef struct fwr_imu_log {
    fwr_bytes rates;         /* rad/s */
    fwr_bytes accelerations; /* at rest they point up */

    /* The camera has fused its sensors, and `rates` are the derivative of its attitudes. Then these
     * are its world's axes at the first sample, one of which is vertical. */
    bool fused;
    fwr_vec world_axes[3];
} fwr_imu_log;

static inline const fwr_imu_sample *fwr_imu_samples(const fwr_bytes *series) {
    return (const fwr_imu_sample *)series->data;
}

static inline size_t fwr_imu_count(const fwr_bytes *series) {
    return series->size / sizeof(fwr_imu_sample);
}

/* Appends a sample, unless it is no later than the last or beyond any sensor's range. */
void fwr_imu_add(fwr_bytes *series, double time, fwr_vec value);

/* Appends the rates from one attitude to the next. Each rotates the sensor's axes to the world's.
 */
void fwr_imu_add_attitudes(fwr_imu_log *log, const double times[2], const fwr_quat attitudes[2]);

/* The number of the first sample after `time`. */
size_t fwr_imu_find(const fwr_bytes *series, double time);

/* The time of its last rate, or else of its last acceleration. It has one of them. */
double fwr_imu_log_end(const fwr_imu_log *log);

/* The root mean square of the rates between two times, less their mean. */
double fwr_imu_shake(const fwr_imu_log *log, double from, double to);

void fwr_imu_log_free(fwr_imu_log *log);

#endif
