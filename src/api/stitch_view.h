/* Decides how a stitcher reads its lenses, so that its picture does not alias. */
#ifndef FWR_API_STITCH_VIEW_H
#define FWR_API_STITCH_VIEW_H

#include "stages/stitch/warp/stitch.h"

/* Fills in the part of `desc` that is about reading and moving; its window is set already. Lenses
 * that are much finer than the picture are replaced with smaller ones, in `lenses` and in `rig`. */
fwr_status fwr_stitch_plan_reads(fwr_pipeline *pipeline, fwr_port **lenses, fwr_rig *rig,
                                 const fwr_stitch_params *params, fwr_stitch_desc *desc);

#endif
