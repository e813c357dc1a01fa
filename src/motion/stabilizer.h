/* What gives a stitcher the motion of each frame: a gyroscope's log, or the pictures. */
#ifndef FWR_MOTION_STABILIZER_H
#define FWR_MOTION_STABILIZER_H

#include "motion/frame_clock.h"
#include "motion/gyro_stabilizer.h"
#include "motion/picture_stabilizer.h"

/* It starts zeroed, and owns what it points to. At most one of the first two is set. */
typedef struct fwr_stabilizer {
    fwr_gyro_stabilizer *gyro;
    fwr_picture_stabilizer *pictures;
    fwr_frame_clock clock; /* for `gyro` */
    bool locked;
    bool rolling_shutter; /* the lenses' rows are a sensor's */
} fwr_stabilizer;

static inline bool fwr_stabilizer_is_empty(const fwr_stabilizer *stabilizer) {
    return !stabilizer->gyro && !stabilizer->pictures;
}

/* Takes frames in order, with their timestamps in seconds. Only `pictures` reads the points. */
fwr_frame_motion fwr_stabilizer_next(fwr_stabilizer *stabilizer, double timestamp,
                                     const fwr_correspondence *points);

/* Seconds of earlier frames that a frame's motion depends on; it may be infinite. */
double fwr_stabilizer_memory(const fwr_stabilizer *stabilizer);

void fwr_stabilizer_free(fwr_stabilizer *stabilizer);

#endif
