/* Finds an IMU's axes and time offset roughly, with no start near them. */
#ifndef FWR_MOTION_IMU_SEARCH_H
#define FWR_MOTION_IMU_SEARCH_H

#include "motion/attitude.h"

/* A rig's rotation vector between two frames, as a row of its pictures shows it. */
typedef struct fwr_seen_turn {
    double from, to, row;
    fwr_vec turn;
} fwr_seen_turn;

/* Replaces the axes and the offset of `model` with those that fit best. What the turns leave open
 * stays as it was. The offset changes by at most `max_offset` seconds. */
fwr_status fwr_imu_search(const fwr_imu_log *log, const fwr_seen_turn *turns, int count,
                          double max_offset, fwr_imu_model *model);

#endif
