/* Sums up each executable graph by what in it can hold a stream. */
#ifndef CHECK_PROBE_GRAPHS_H
#define CHECK_PROBE_GRAPHS_H

#include "driver.h"

/* The executable has just been made, or updated, from `graph`. */
void graphs_summarize(CUgraphExec executable, CUgraph graph);

/* Gives a launch of it its traits, and the kernel that may poll. */
void graphs_describe(CUgraphExec executable, trace_call *call);

/* The address that the first wait among these waits on, or 0. */
uint64_t graphs_wait_address(const CUstreamBatchMemOpParams *operations, unsigned count);

#endif
