/* The launcher for .graph. */
#ifndef FWR_STAGES_KERNEL_GRAPH_LAUNCHER_H
#define FWR_STAGES_KERNEL_GRAPH_LAUNCHER_H

#include "stages/kernel/launcher.h"

/* Validates and instantiates the graph, which the caller may then destroy. */
fwr_status fwr_graph_launcher_create(const fwr_stage *stage, const fwr_kernel_params *params,
                                     fwr_launcher **launcher);

#endif
