/* How a pipeline fails or is aborted. Every function needs the lock. */
#ifndef FWR_PIPELINE_RUN_FAILURE_H
#define FWR_PIPELINE_RUN_FAILURE_H

#include "pipeline/run/node.h"

/* Keeps `status` and fwr_last_error() if they are the first, prefixed with the name of `node`,
 * which may be NULL. The signals that its jobs have declared are lost. */
void fwr_pipeline_set_error(fwr_pipeline *pipeline, const fwr_exec_node *node, fwr_status status);

/* After fwr_pipeline_set_error(): cancels every job, and interrupts the stages. */
void fwr_pipeline_cancel_all(fwr_pipeline *pipeline);

/* Leaves fwr_last_error() unchanged, since an abort is often the cleanup after an error. */
void fwr_pipeline_abort_locked(fwr_pipeline *pipeline);

/* The first error, whose message becomes fwr_last_error(); or FWR_OK. */
fwr_status fwr_pipeline_status(const fwr_pipeline *pipeline);

/* Fails unless it has started and has neither failed nor been aborted. */
fwr_status fwr_pipeline_usable(const fwr_pipeline *pipeline);

#endif
