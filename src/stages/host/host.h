/* The user's function on frames in host memory, as a stage. */
#ifndef FWR_STAGES_HOST_HOST_H
#define FWR_STAGES_HOST_HOST_H

#include "pipeline/stage.h"

#include <frameweir/kernel.h>

/* `video` describes its output or, for a sink, its input. */
fwr_status fwr_host_stage_create(fwr_device *device, const fwr_host_stage_params *params,
                                 const fwr_video *video, fwr_stage **stage);

#endif
