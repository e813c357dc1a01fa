/* The second step of a start: fitting the pools to the memory. */
#ifndef FWR_PIPELINE_BUILD_SIZING_H
#define FWR_PIPELINE_BUILD_SIZING_H

#include <frameweir/pipeline.h>

/* Sets each node's slots and channels. FWR_ERR_MEMORY, with the amount, if they cannot fit. */
fwr_status fwr_pipeline_size(fwr_pipeline *pipeline);

#endif
