/* Adds a tracker to a graph, with the small grey pictures that it works on. */
#ifndef FWR_API_TRACK_H
#define FWR_API_TRACK_H

#include <frameweir/pipeline.h>
#include <frameweir/rig.h>

/* `lenses` has a port for each lens of the rig. The result is in host memory; see
 * stages/track/track.h for its frames and for `rolling_shutter`. */
fwr_status fwr_graph_add_tracker(fwr_pipeline *pipeline, fwr_port *const *lenses,
                                 const fwr_rig *rig, bool rolling_shutter, fwr_port **port);

#endif
