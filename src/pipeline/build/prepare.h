/* The last step of a start: pools, lanes, leases, and each stage's `prepare`. */
#ifndef FWR_PIPELINE_BUILD_PREPARE_H
#define FWR_PIPELINE_BUILD_PREPARE_H

#include <frameweir/pipeline.h>

/* Allocates all that a sized pipeline needs, prepares its stages, and starts it. */
fwr_status fwr_pipeline_prepare(fwr_pipeline *pipeline);

/* Frees the ports, stages and nodes of a pipeline that has ended or never started. */
void fwr_pipeline_free_resources(fwr_pipeline *pipeline);

#endif
