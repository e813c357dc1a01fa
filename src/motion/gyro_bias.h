/* Measures a gyroscope's bias against gravity. */
#ifndef FWR_MOTION_GYRO_BIAS_H
#define FWR_MOTION_GYRO_BIAS_H

#include "motion/attitude.h"

/* Improves the bias of `model` by the log between two of its times, or the first minutes of that. A
 * short log changes it little, and one that lacks either sensor not at all. */
fwr_status fwr_gyro_bias_refine(const fwr_imu_log *log, double from, double to,
                                fwr_imu_model *model);

#endif
