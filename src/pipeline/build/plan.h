/* The first step of a start: from ports to nodes. */
#ifndef FWR_PIPELINE_BUILD_PLAN_H
#define FWR_PIPELINE_BUILD_PLAN_H

#include <frameweir/pipeline.h>

/* Validates the graph, and makes the nodes, whose plans lack only the sizes. */
fwr_status fwr_pipeline_plan(fwr_pipeline *pipeline);

#endif
