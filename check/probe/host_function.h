/* Wraps host functions, to learn when they run. The driver reads its arguments from the struct that
 * CUPTI passes to the callback, so the wrapper is patched in there. */
#ifndef CHECK_PROBE_HOST_FUNCTION_H
#define CHECK_PROBE_HOST_FUNCTION_H

#include "driver.h"

/* `pair` points at a function pointer followed by its user data; both stay unchanged if memory runs
 * out. The first two wrappers run once, as the work of `call`. */
void host_wrap_function(void *pair, const trace_call *call);
void host_wrap_callback(void *pair, const trace_call *call);
void host_wrap_node(void *pair, uint32_t context);

/* Restores the program's function and user data. With `unqueued`, frees the wrapper too. */
void host_unwrap(void *pair, bool unqueued);

/* Records that this node belongs to the graph with that number. */
void host_set_graph(const CUDA_HOST_NODE_PARAMS *node, uint64_t graph);

#endif
