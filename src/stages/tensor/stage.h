/* The stage that makes each frame a tensor. */
#ifndef FWR_STAGES_TENSOR_STAGE_H
#define FWR_STAGES_TENSOR_STAGE_H

#include "pipeline/stage.h"

#include <frameweir/tensor.h>

/* `params` are complete. `mirror` and `degrees` are as in fwr_tensor_source. */
fwr_status fwr_tensor_stage_create(fwr_device *device, const fwr_video *from, bool mirror,
                                   int degrees, const fwr_tensor_params *params, fwr_stage **stage);

#endif
