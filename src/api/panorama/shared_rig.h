/* Lens alignment in a batch, where the recordings of one camera share a rig. */
#ifndef FWR_API_PANORAMA_SHARED_RIG_H
#define FWR_API_PANORAMA_SHARED_RIG_H

#include "api/camera/camera.h"

/* As fwr_camera_align(), for a camera that has a `recording`. It takes the rig of an earlier
 * recording of the same camera, or else leaves its own for later ones. */
fwr_status fwr_camera_align_in_batch(fwr_camera *camera, fwr_pipeline *pipeline,
                                     fwr_port *const *lenses, fwr_stitched_layout *stitched);

#endif
