/* The setup and teardown of a pipeline. No function is called with the lock. */
#ifndef FWR_PIPELINE_BUILD_SETUP_H
#define FWR_PIPELINE_BUILD_SETUP_H

#include <frameweir/pipeline.h>

/* `params` are valid. NULL if memory ran out. */
fwr_pipeline *fwr_setup_create(fwr_device *device, const fwr_pipeline_params *params);

/* Plans, sizes, prepares and starts a pipeline whose graph is built. */
fwr_status fwr_setup_start(fwr_pipeline *pipeline);

/* Aborts it, waits for its end, and frees it. From one of its own stages or its log, this only
 * fails it with FWR_ERR_DEADLOCK. */
void fwr_setup_destroy(fwr_pipeline *pipeline);

#endif
