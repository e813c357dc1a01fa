/* Photographs that are written as photographs, whose pixels must not depend on each other. */
#ifndef FWR_API_PHOTOGRAPHS_H
#define FWR_API_PHOTOGRAPHS_H

#include "pipeline/graph.h"

/* For a complete graph: every stitcher between an image sequence and an encoder of numbered stills
 * exposes and blends each frame on its own. */
void fwr_graph_separate_photographs(fwr_pipeline *pipeline);

#endif
