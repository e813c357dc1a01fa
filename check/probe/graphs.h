/* Summarises each executable graph by the nodes that can block a stream. */
#ifndef CHECK_PROBE_GRAPHS_H
#define CHECK_PROBE_GRAPHS_H

#include "driver.h"

/* The executable has just been made, or updated, from `graph`. */
void graphs_summarize(CUgraphExec executable, CUgraph graph);

/* Fills in the traits of a launch of it, and the kernel that may poll. */
void graphs_describe(CUgraphExec executable, trace_call *call);

/* The address that the first wait among these waits on, or 0. */
uint64_t graphs_wait_address(const CUstreamBatchMemOpParams *operations, unsigned count);

#endif
