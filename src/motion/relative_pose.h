/* How a rig has turned between two frames, from points that both show. */
#ifndef FWR_MOTION_RELATIVE_POSE_H
#define FWR_MOTION_RELATIVE_POSE_H

#include "motion/correspondence.h"
#include "motion/frame_motion.h"

typedef struct fwr_relative_pose {
    bool found; /* else there were too few points, and the rig is taken not to have turned */
    /* The rotation vector from a row of the earlier frame to that row of the later one, as a
     * polynomial in the row. */
    fwr_vec turn[3];
    double readout; /* as it was given */

    /* A moving rig sees near points shift along great circles through its direction of travel, by
     * about `parallax` radians. That direction is in the axes of the rig halfway through its turn.
     */
    fwr_vec travel;
    double parallax;
    double noise; /* radians: of the points that fit, across those circles */
} fwr_relative_pose;

/* `points` has FWR_CORRESPONDENCES. `readout` is in intervals between the two frames, and may be a
 * rough value. `inliers` may be NULL; else it gets whether each point fits. */
fwr_relative_pose fwr_relative_pose_find(const fwr_correspondence *points, double readout,
                                         bool *inliers);

/* The rolling shutter of the earlier frame (0) or the later one (1). */
fwr_shutter_curve fwr_relative_pose_shutter(const fwr_relative_pose *pose, int frame);

/* The unit vectors in which a point's error is measured: across the great circle through its ray
 * and the direction of travel, and along it. */
void fwr_epipolar_axes(fwr_vec ray, fwr_vec travel, fwr_vec axes[2]);

/* The variance of a point's error along those two. */
void fwr_relative_pose_variances(const fwr_relative_pose *pose, const fwr_correspondence *point,
                                 double variances[2]);

static inline fwr_vec fwr_correspondence_ray(const fwr_correspondence *point, int frame) {
    return (fwr_vec){point->rays[frame][0], point->rays[frame][1], point->rays[frame][2]};
}

#endif
