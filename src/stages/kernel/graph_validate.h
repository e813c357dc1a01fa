/* Checks the user's CUDA graphs against the library's rules. */
#ifndef FWR_STAGES_KERNEL_GRAPH_VALIDATE_H
#define FWR_STAGES_KERNEL_GRAPH_VALIDATE_H

#include "base/error.h"

/* Refuses a CUgraph with a node, at any depth, that could make the GPU wait for the host (rule 1)
 * or that allocates or frees (rule 2). */
fwr_status fwr_validate_cuda_graph(void *graph);

#endif
