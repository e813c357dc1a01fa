/* Turns a stitch's description into the constants of its plan. */
#ifndef FWR_STAGES_STITCH_DESCRIBE_H
#define FWR_STAGES_STITCH_DESCRIBE_H

#include "stages/stitch/plan/plan.h"
#include "stages/stitch/stitch.h"

/* Whether the rig's exposure, white balance, vignetting or response curve changes that lens. */
bool fwr_has_photometry(const fwr_rig *rig, int lens);

/* The plan's rig, lenses and seams are in host memory, and it has no state. Leaves a plan that
 * fwr_stitch_plan_destroy() accepts, even on failure. */
fwr_status fwr_stitch_plan_create(const fwr_stitch_desc *desc, const fwr_format *picture,
                                  fwr_stitch_plan *plan);
void fwr_stitch_plan_destroy(fwr_stitch_plan *plan);

#endif
