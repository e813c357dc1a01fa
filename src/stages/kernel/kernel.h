/* The user's kernel as a stage: source, a module, a launch function, a graph or a CPU function. */
#ifndef FWR_STAGES_KERNEL_KERNEL_H
#define FWR_STAGES_KERNEL_KERNEL_H

#include "pipeline/stage.h"

#include <frameweir/kernel.h>

/* `output` describes its output, and `log` outlives it. Compiles source, and loads nothing yet. */
fwr_status fwr_kernel_create(fwr_device *device, const fwr_log *log,
                             const fwr_kernel_params *params, const fwr_video *output,
                             fwr_stage **stage);

#endif
