/* Stabilises by the pictures alone, from past frames only.
 *
 * Pictures do not show where down is, so the rig is taken to be level on average. The horizon, and
 * a heading that follows, are means over the last FWR_PICTURE_WINDOW seconds. */
#ifndef FWR_MOTION_PICTURE_STABILIZER_H
#define FWR_MOTION_PICTURE_STABILIZER_H

#include "motion/relative_pose.h"

#include <frameweir/status.h>

#define FWR_PICTURE_WINDOW 6.0

typedef struct fwr_picture_stabilizer fwr_picture_stabilizer;

/* `frame_rate` sizes its memory. With `locked`, the heading stays as it began. */
fwr_status fwr_picture_stabilizer_create(double frame_rate, bool locked,
                                         fwr_picture_stabilizer **stabilizer);
void fwr_picture_stabilizer_destroy(fwr_picture_stabilizer *stabilizer);

/* Takes the next frame: its time in seconds, and its correspondences with the frame before. */
fwr_frame_motion fwr_picture_stabilizer_next(fwr_picture_stabilizer *stabilizer, double time,
                                             const fwr_correspondence *points);

/* Starts again with the first frame that it has taken, which was less than the window ago. The
 * frames so far then stand in for the time before that, so that the picture is level at once. */
void fwr_picture_stabilizer_rewind(fwr_picture_stabilizer *stabilizer);

#endif
