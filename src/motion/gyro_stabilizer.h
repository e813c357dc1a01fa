/* Stabilises by a log of the whole recording. A frame's motion depends only on its time, so it is
 * the same in every range and part. */
#ifndef FWR_MOTION_GYRO_STABILIZER_H
#define FWR_MOTION_GYRO_STABILIZER_H

#include "motion/attitude.h"
#include "motion/frame_motion.h"

typedef struct fwr_gyro_stabilizer fwr_gyro_stabilizer;

/* For frames from time 0 to `duration`. With `locked`, the heading stays as it is at time 0. A log
 * that does not tell where down is levels by the rig's mean attitude. Nothing given is kept. */
fwr_status fwr_gyro_stabilizer_create(const fwr_imu_log *log, const fwr_imu_model *model,
                                      double duration, bool locked,
                                      fwr_gyro_stabilizer **stabilizer);
void fwr_gyro_stabilizer_destroy(fwr_gyro_stabilizer *stabilizer);

fwr_frame_motion fwr_gyro_stabilizer_at(const fwr_gyro_stabilizer *stabilizer, double time);

#endif
