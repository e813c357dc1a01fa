/* The stitch stage: one kernel that warps and blends every lens. */
#ifndef FWR_STAGES_STITCH_STITCH_H
#define FWR_STAGES_STITCH_STITCH_H

#include "pipeline/stage.h"
#include "rig/scene.h"

typedef struct fwr_stitch_desc {
    const fwr_rig *rig; /* fitted to the footage */
    fwr_window window;
    double yaw, pitch, roll;
    bool feather;
    /* The first lens's frames. The others have the same pixel format and colour. */
    const fwr_video *source;
    fwr_pixel_format pixel; /* of the picture; grey if and only if the source is */
} fwr_stitch_desc;

/* Whether the kernels read and write that format. They never change the matrix or the range. */
bool fwr_stitch_takes(fwr_pixel_format pixel);

/* The stage's inputs are one for each lens, in device memory. Nothing of `desc` is kept. */
fwr_status fwr_stitch_create(fwr_device *device, const fwr_stitch_desc *desc, fwr_stage **stage);

#endif
