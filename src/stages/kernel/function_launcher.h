/* The launcher for .launch. */
#ifndef FWR_STAGES_KERNEL_FUNCTION_LAUNCHER_H
#define FWR_STAGES_KERNEL_FUNCTION_LAUNCHER_H

#include "stages/kernel/launcher.h"

fwr_status fwr_function_launcher_create(const fwr_stage *stage, const fwr_kernel_params *params,
                                        fwr_launcher **launcher);

#endif
