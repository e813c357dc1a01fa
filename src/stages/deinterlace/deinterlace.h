/* The stage that makes a progressive frame of each interlaced one. */
#ifndef FWR_STAGES_DEINTERLACE_DEINTERLACE_H
#define FWR_STAGES_DEINTERLACE_DEINTERLACE_H

#include "pipeline/stage.h"

/* Both sides are in device memory. A video with no field order is taken as top field first. */
fwr_status fwr_deinterlace_create(fwr_device *device, const fwr_video *from, fwr_stage **stage);

#endif
