/* The readiness of an endpoint, which is an input or an output. Both functions need the lock. */
#ifndef FWR_PIPELINE_RUN_ENDPOINT_H
#define FWR_PIPELINE_RUN_ENDPOINT_H

#include "pipeline/run/node.h"

/* Wakes the threads that wait at it if it is ready, and updates its descriptor and its meter. */
void fwr_endpoint_update(fwr_exec_node *node);

/* Blocks until a push at `priority`, or a pull, would not. Returns the pipeline's status, or that
 * of fwr_pipeline_sleep(), to which it passes `call`. */
fwr_status fwr_endpoint_wait(fwr_exec_node *node, int priority, fwr_timeout timeout,
                             const char *call);

/* With the lock. Whether a pull has nothing to wait for, because a request lay past the end. */
bool fwr_endpoint_owes_past_end(const fwr_exec_node *output);

#endif
