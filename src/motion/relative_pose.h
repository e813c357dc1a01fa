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
    double row;     /* the mean of the points that fit, where the turn is known best */

    /* A moving rig sees near points shift along great circles through its direction of travel,
     * which is in the axes of the rig halfway through its turn. At a right angle to that they shift
     * by `parallax` radians on average, and differ from that by `depth_spread`. */
    fwr_vec travel;
    double parallax, depth_spread;
    double noise; /* radians: of the points that fit, across those circles */
} fwr_relative_pose;

/* How much each patch has moved in the lens of late. It starts zeroed. */
typedef struct fwr_patch_history {
    float weights[FWR_CORRESPONDENCES];
    float squares[FWR_CORRESPONDENCES]; /* weighted sums, in units of the patch's variance */
} fwr_patch_history;

/* `points` has FWR_CORRESPONDENCES, and is added to the history. `readout` is in intervals between
 * the two frames, and may be a rough value. `inliers` may be NULL; else it gets whether each point
 * fits. */
fwr_relative_pose fwr_relative_pose_find(const fwr_correspondence *points, double readout,
                                         fwr_patch_history *history, bool *inliers);

/* The turn at the pose's `row`. */
fwr_vec fwr_relative_pose_turn(const fwr_relative_pose *pose);

/* The rolling shutter of the earlier frame (0) or the later one (1). */
fwr_shutter_curve fwr_relative_pose_shutter(const fwr_relative_pose *pose, int frame);

/* How far a point is from where the pose has it: across its great circle, and along it. */
typedef struct fwr_point_error {
    fwr_vec axes[2];
    double errors[2], variances[2];
} fwr_point_error;

/* `rays` are the point's in both frames. They and `travel` are in any one set of axes. */
fwr_point_error fwr_relative_pose_error(const fwr_relative_pose *pose,
                                        const fwr_correspondence *point, const fwr_vec rays[2],
                                        fwr_vec travel);

static inline fwr_vec fwr_correspondence_ray(const fwr_correspondence *point, int frame) {
    return (fwr_vec){point->rays[frame][0], point->rays[frame][1], point->rays[frame][2]};
}

#endif
