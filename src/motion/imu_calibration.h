/* Solves an IMU's model against the rotation that a short run of frames shows. */
#ifndef FWR_MOTION_IMU_CALIBRATION_H
#define FWR_MOTION_IMU_CALIBRATION_H

#include "motion/attitude.h"
#include "motion/correspondence.h"

#define FWR_MAX_TRACKED_FRAMES 64

typedef struct fwr_tracked_frames {
    int count;
    double times[FWR_MAX_TRACKED_FRAMES]; /* seconds */
    /* Each frame's with the one before it. */
    fwr_correspondence points[FWR_MAX_TRACKED_FRAMES][FWR_CORRESPONDENCES];
} fwr_tracked_frames;

/* From the least to the most that the frames tell. */
typedef enum fwr_imu_verdict {
    FWR_IMU_UNSEEN,    /* they are dark or blank */
    FWR_IMU_QUIET,     /* they turn too little to show the axes, and give only the bias */
    FWR_IMU_DISAGREES, /* no model makes the log turn as they do */
    FWR_IMU_AGREES,
} fwr_imu_verdict;

typedef struct fwr_imu_calibration {
    fwr_imu_verdict verdict;
    fwr_imu_model model; /* the guess, with what the frames tell in place of its values */
    double error;        /* of the turn from frame to frame: radians, RMS */
    double axes_error;   /* radians: about the standard error of the axes, if it agrees */
} fwr_imu_calibration;

/* The guess's axes count only with `has_axes`. Its offset may be wrong by `max_offset` seconds. */
fwr_status fwr_imu_calibrate(const fwr_imu_log *log, const fwr_tracked_frames *frames,
                             const fwr_imu_model *guess, bool has_axes, double max_offset,
                             fwr_imu_calibration *result);

#endif
