/* The stage that copies frames between memories. */
#ifndef FWR_PIPELINE_BUILD_TRANSFER_H
#define FWR_PIPELINE_BUILD_TRANSFER_H

#include "pipeline/stage.h"

/* `pooled` if both sides are the library's pools, whose frames have the same layout. */
fwr_status fwr_transfer_create(fwr_device *device, const fwr_video *video, fwr_memory from,
                               fwr_memory to, bool pooled, fwr_stage **stage);

#endif
