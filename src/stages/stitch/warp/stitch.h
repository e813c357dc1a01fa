/* The stitch stage: one kernel that warps and blends every lens. */
#ifndef FWR_STAGES_STITCH_WARP_STITCH_H
#define FWR_STAGES_STITCH_WARP_STITCH_H

#include "pipeline/stage.h"
#include "rig/warp/geometry.h"

typedef struct fwr_stitch_desc {
    const fwr_rig *rig; /* fitted to the inputs */
    fwr_window window;
    double yaw, pitch, roll;
    bool feather;
    /* The first lens's frames. The others have the same pixel format and colour. */
    const fwr_video *source;
    fwr_pixel_format pixel; /* of the output; grey if and only if the source is */
    int filter_margin;      /* see fwr_geometry_params */

    /* What only the general stage can do, besides samples of more than 8 bits. */
    bool cubic;
    bool filtered; /* antialiased: each sample is the mean of its footprint in a lens */
    bool moving;
    double fov; /* of the window, in degrees */
    int (*steer)(void *user, const fwr_image *frame, int64_t index, fwr_view *view);
    void *user;
} fwr_stitch_desc;

/* Whether the tuned kernels read and write that format. They never change the matrix or the range.
 */
bool fwr_stitch_supports(fwr_pixel_format pixel);

/* The stage's inputs are one for each lens, in device memory. Nothing of `desc` is kept. */
fwr_status fwr_stitch_create(fwr_device *device, const fwr_stitch_desc *desc, fwr_stage **stage);

/* Whether the tuned kernels cannot make this output, so that it needs the general stage. */
static inline bool fwr_stitch_is_general(const fwr_stitch_desc *desc) {
    return desc->cubic || desc->filtered || desc->moving || fwr_layout_of(desc->pixel)->bits > 8;
}

/* As fwr_stitch_create(), for any `desc`. Above 8 bits, its source and its output have one format:
 * FWR_P010, FWR_GRAY16, planar YUV, or with alpha FWR_YUVA444P16. If it is moving, its values are a
 * fwr_view. */
fwr_status fwr_general_stitch_create(fwr_device *device, const fwr_stitch_desc *desc,
                                     fwr_stage **stage);

/* Fails unless the stage is a moving stitcher that can take that view. */
fwr_status fwr_stitch_check_view(const fwr_stage *stage, const fwr_view *view);

#endif
