/* Frame sync for the decoders whose frames meet in a stage. */
#ifndef FWR_API_PAIRING_H
#define FWR_API_PAIRING_H

#include "pipeline/graph.h"

/* Makes the decoders before `inputs` follow the first of them that is no still, and lets stills
 * last. It updates the frame rate, time base and frame count of the ports after them, so call it
 * before reading those. */
fwr_status fwr_graph_pair_inputs(fwr_pipeline *pipeline, fwr_port *const *inputs, int count);

/* The source whose timestamps a port has: each stage passes on those of its first input. */
fwr_stage *fwr_graph_timing_source(const fwr_port *port);

#endif
