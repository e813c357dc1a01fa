/* The launcher for .source, .file and .module. */
#ifndef FWR_STAGES_KERNEL_MODULE_LAUNCHER_H
#define FWR_STAGES_KERNEL_MODULE_LAUNCHER_H

#include "stages/kernel/launcher.h"

/* Compiles source, and loads nothing yet. `log` outlives the launcher. */
fwr_status fwr_module_launcher_create(const fwr_stage *stage, const fwr_log *log,
                                      const fwr_kernel_params *params, fwr_launcher **launcher);

#endif
