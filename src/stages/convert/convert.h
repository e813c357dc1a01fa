/* The stage that converts between pixel formats and colour descriptions. */
#ifndef FWR_STAGES_CONVERT_CONVERT_H
#define FWR_STAGES_CONVERT_CONVERT_H

#include "pipeline/stage.h"

/* `to` is complete and of the size of `from`. Both sides are in device memory. */
fwr_status fwr_convert_create(fwr_device *device, const fwr_video *from, const fwr_format *to,
                              fwr_stage **stage);

#endif
