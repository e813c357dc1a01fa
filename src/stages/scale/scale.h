/* The stage that resizes pictures. */
#ifndef FWR_STAGES_SCALE_SCALE_H
#define FWR_STAGES_SCALE_SCALE_H

#include "pipeline/stage.h"

/* The size is within the limits, and each plane of `from` has one grid: it is not packed 4:2:2. */
fwr_status fwr_scale_create(fwr_device *device, const fwr_video *from, int width, int height,
                            fwr_stage **stage);

#endif
