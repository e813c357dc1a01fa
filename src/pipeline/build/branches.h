/* The branches of a graph: sets of nodes that lead only to sinks that may drop frames. */
#ifndef FWR_PIPELINE_BUILD_BRANCHES_H
#define FWR_PIPELINE_BUILD_BRANCHES_H

#include "pipeline/run/node.h"

/* Assigns such nodes to branches, and plans each branch. */
fwr_status fwr_pipeline_find_branches(fwr_pipeline *pipeline);

/* The slots of the node's pool that other branches may hold: the sum of their quotas. */
int fwr_exec_node_branch_slots(const fwr_exec_node *node);

#endif
