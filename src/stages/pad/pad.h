/* The stage that puts a border around a picture, whose samples it does not change. */
#ifndef FWR_STAGES_PAD_PAD_H
#define FWR_STAGES_PAD_PAD_H

#include "pipeline/stage.h"

#include <frameweir/filters.h>

/* The picture fits at the params' `x` and `y`, where a chroma sample starts. In packed 4:2:2 its
 * width is even. */
fwr_status fwr_pad_create(fwr_device *device, const fwr_video *from, const fwr_pad_params *params,
                          fwr_stage **stage);

#endif
