/* The stitch stage. For each frame it analyses the overlaps, builds a mesh, and warps once. */
#ifndef FWR_STAGES_STITCH_STITCH_H
#define FWR_STAGES_STITCH_STITCH_H

#include "motion/stabilizer.h"
#include "motion/view_path.h"
#include "pipeline/stage.h"
#include "rig/warp/geometry.h"

typedef struct fwr_stitch_desc {
    const fwr_rig *rig; /* fitted to the inputs */
    fwr_window window;
    fwr_view view; /* with the window's field of view */
    /* The first lens's frames. The others have the same pixel format and colour. */
    const fwr_video *source;
    int depth; /* the bits per sample that they were recorded with */
    /* Of the output. It is grey, and has alpha, if and only if the source does. Above 8 bits they
     * have one format: FWR_P010, FWR_GRAY16, planar YUV, or FWR_YUVA444P16. */
    fwr_pixel_format pixel;
    fwr_blend blend; /* not FWR_BLEND_AUTO */
    bool exposure;

    bool cubic;
    bool filtered;     /* antialiased: each sample is the mean of its footprint in a lens */
    int filter_margin; /* pixels by which the lenses' filters are wider than bilinear */

    bool moving;
    int (*steer)(void *user, const fwr_image *frame, int64_t index, fwr_view *view);
    void *user;
    /* NULL, or else the stage is moving, and takes what this holds. One that goes by the pictures
     * needs a tracker's frames, in host memory, as the input after the lenses. */
    fwr_stabilizer *stabilizer;
    fwr_view_path *path; /* NULL, or else the stage is moving, and takes what this holds */
} fwr_stitch_desc;

/* What each job has its own copy of, if the stage is moving. */
typedef struct fwr_stitch_values {
    fwr_view view;
    fwr_rolling_shutter shutter;
    fwr_shutter_curve measured_shutter; /* the stabiliser's, which adds to that */
} fwr_stitch_values;

/* Whether the stage reads and writes that 8-bit format. It never changes the matrix or the range.
 */
bool fwr_stitch_supports(fwr_pixel_format pixel);

/* The stage's inputs are one for each lens, in device memory. Nothing of `desc` is kept. */
fwr_status fwr_stitch_create(fwr_device *device, const fwr_stitch_desc *desc, fwr_stage **stage);

/* Each fails unless the stage is a moving stitcher that can take that. */
fwr_status fwr_stitch_check_view(const fwr_stage *stage, const fwr_view *view);
fwr_status fwr_stitch_check_shutter(const fwr_stage *stage, const fwr_rolling_shutter *shutter);

/* NULL unless the stage is a stitcher. */
const fwr_window *fwr_stitch_window_of(const fwr_stage *stage);

/* Before it is prepared: a stitcher corrects each frame on its own, with no smoothing over time.
 * Any other stage is left as it is. */
void fwr_stitch_set_independent(fwr_stage *stage);

#endif
