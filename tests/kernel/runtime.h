/* Stages as a C++ program that uses the CUDA runtime would add them. Each puts out its input plus
 * the number of frames that it has seen before, which it keeps in memory of its own. */
#ifndef TESTS_KERNEL_RUNTIME_H
#define TESTS_KERNEL_RUNTIME_H

#include <frameweir/frameweir.h>

FWR_API fwr_port *runtime_add_launch(fwr_pipeline *pipeline, fwr_port *source, bool capture);

/* With `allocating`, the graph also allocates and frees. */
FWR_API fwr_port *runtime_add_graph(fwr_pipeline *pipeline, fwr_port *source, bool allocating);

/* The count so far, as the runtime reads it; then sets it to zero. Negative on any CUDA error. */
FWR_API int runtime_take_count(void);

#endif
