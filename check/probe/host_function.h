/* Wraps host functions, to learn when they run. The driver takes its arguments from what CUPTI
 * shows to a callback, so the wrapper is put there. */
#ifndef CHECK_PROBE_HOST_FUNCTION_H
#define CHECK_PROBE_HOST_FUNCTION_H

#include "driver.h"

/* These take the address of a function that its data follows, and leave both alone if memory runs
 * out. The first two are for one run, of the work `call`. */
void host_wrap_function(void *pair, const trace_call *call);
void host_wrap_callback(void *pair, const trace_call *call);
void host_wrap_node(void *pair, uint32_t context);

/* Puts back the program's own function and data. With `unqueued`, it will never run. */
void host_unwrap(void *pair, bool unqueued);

/* Notes that this node is part of the graph with that number. */
void host_set_graph(const CUDA_HOST_NODE_PARAMS *node, uint64_t graph);

#endif
