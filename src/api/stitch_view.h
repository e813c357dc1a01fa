/* Decides how a stitcher samples its lenses, so that its picture does not alias. */
#ifndef FWR_API_STITCH_VIEW_H
#define FWR_API_STITCH_VIEW_H

#include "stages/stitch/stitch.h"

/* Fills in the part of `desc` that is about sampling and moving views; its window is set already.
 * Lenses of much higher resolution than the picture are replaced with downscaled ones, in `lenses`
 * and in `rig`. Lenses that are `masked` by their alpha are not scaled, which would mix in
 * their hidden pixels. */
fwr_status fwr_stitch_plan_reads(fwr_pipeline *pipeline, fwr_port **lenses, fwr_rig *rig,
                                 const fwr_stitch_params *params, bool masked,
                                 fwr_stitch_desc *desc);

#endif
