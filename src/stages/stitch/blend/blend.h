/* Multiband blending and exposure compensation, as a stage that wraps the stitch stage.
 *
 * For each frame it writes a corrected copy of every lens's image, and has the inner stage warp
 * those. So it knows nothing of the output's size, projection or view. */
#ifndef FWR_STAGES_STITCH_BLEND_BLEND_H
#define FWR_STAGES_STITCH_BLEND_BLEND_H

#include "pipeline/stage.h"
#include "rig/rig.h"

typedef struct fwr_blend_desc {
    const fwr_rig *rig;      /* fitted to the inputs */
    const fwr_video *source; /* the first lens's; the others have its pixel format and colour */
    bool multiband;          /* the inner stage must then not feather */
    bool exposure;
    int filter_margin; /* the inner stage's; see fwr_geometry_params */
} fwr_blend_desc;

/* Replaces `*stage` by one that owns it, unless there is nothing to correct. On failure it is
 * destroyed. Nothing of `desc` is kept. */
fwr_status fwr_blend_wrap(const fwr_blend_desc *desc, fwr_stage **stage);

/* Before it is prepared: a blend stage corrects each frame on its own, with no smoothing over time.
 * Any other stage is left as it is. */
void fwr_blend_set_independent(fwr_stage *stage);

/* The wrapped stage of a blend stage; any other stage is returned itself. */
fwr_stage *fwr_blend_inner(fwr_stage *stage);

#endif
