/* The stage that makes a progressive frame of each interlaced one. */
#ifndef FWR_STAGES_DEINTERLACE_DEINTERLACE_H
#define FWR_STAGES_DEINTERLACE_DEINTERLACE_H

#include "frame/fields.h"
#include "pipeline/stage.h"

/* Both sides are in device memory. A frame with no field order is copied if `only_tagged`, and else
 * taken to have its video's, or top field first. */
fwr_status fwr_deinterlace_create(fwr_device *device, const fwr_video *from, bool only_tagged,
                                  fwr_stage **stage);

fwr_deinterlace_fn fwr_deinterlace_image;

#endif
