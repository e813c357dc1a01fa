/* The user's kernel as a stage, in any of its forms. */
#ifndef FWR_STAGES_KERNEL_KERNEL_H
#define FWR_STAGES_KERNEL_KERNEL_H

#include "pipeline/stage.h"

#include <frameweir/kernel.h>

/* `output` is what it puts out, and `log` outlives it. Compiles source, and loads nothing yet. */
fwr_status fwr_kernel_create(fwr_device *device, const fwr_log *log,
                             const fwr_kernel_params *params, const fwr_video *output,
                             fwr_stage **stage);

#endif
