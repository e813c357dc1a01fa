/* Decides how a stitcher samples its lenses, so that its picture does not alias. */
#ifndef FWR_API_STITCH_VIEW_H
#define FWR_API_STITCH_VIEW_H

#include "stages/stitch/warp/stitch.h"

/* Fills in the part of `desc` that is about sampling and moving views; its window is set already.
 * Lenses of much higher resolution than the picture are replaced with downscaled ones, in `lenses`
 * and in `rig`. */
fwr_status fwr_stitch_plan_reads(fwr_pipeline *pipeline, fwr_port **lenses, fwr_rig *rig,
                                 const fwr_stitch_params *params, fwr_stitch_desc *desc);

#endif
