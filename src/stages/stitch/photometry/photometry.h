/* The stage that applies a rig's exposure, white balance and vignetting to one lens's frames. */
#ifndef FWR_STAGES_STITCH_PHOTOMETRY_PHOTOMETRY_H
#define FWR_STAGES_STITCH_PHOTOMETRY_PHOTOMETRY_H

#include "pipeline/stage.h"
#include "rig/rig.h"

/* Whether the rig changes that lens's samples at all. */
bool fwr_photometry_is_needed(const fwr_rig *rig, int lens);

/* `from` is in a format that the stitcher reads, and `rig` is fitted to it. Neither is kept.
 * `bits` is the depth at which the lens was recorded. */
fwr_status fwr_photometry_create(fwr_device *device, const fwr_video *from, const fwr_rig *rig,
                                 int lens, int bits, fwr_stage **stage);

#endif
