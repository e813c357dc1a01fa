/* The tracker: a stage that finds points of each frame's predecessor in it. */
#ifndef FWR_STAGES_TRACK_TRACK_H
#define FWR_STAGES_TRACK_TRACK_H

#include "pipeline/stage.h"
#include "rig/rig.h"

/* Pixels per radian that it works best with. It then follows about 15 degrees from frame to frame.
 */
#define FWR_TRACK_FOCAL 160.0

typedef struct fwr_track_desc {
    const fwr_rig *rig;
    /* The stage's inputs: FWR_GRAY8 in device memory, and lenses' images at any scale. */
    const fwr_video *pictures[FWR_RIG_MAX_LENSES];
    int picture_count;
    int lens_pictures[FWR_RIG_MAX_LENSES];
    bool rolling_shutter; /* the lenses' rows are a sensor's, and so tell when a point was seen */
} fwr_track_desc;

/* Its frames have a single row of bytes, which are FWR_CORRESPONDENCES of fwr_correspondence. Those
 * of the first frame are all invalid. Nothing of `desc` is kept. */
fwr_status fwr_track_create(fwr_device *device, const fwr_track_desc *desc, fwr_stage **stage);

#endif
