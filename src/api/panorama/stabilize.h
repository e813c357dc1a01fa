/* Decides how a camera is stabilised: by its motion data, by its pictures, or not at all. */
#ifndef FWR_API_PANORAMA_STABILIZE_H
#define FWR_API_PANORAMA_STABILIZE_H

#include "api/camera/camera.h"
#include "api/telemetry/motion_data.h"
#include "motion/stabilizer.h"

/* Checks the `stabilize` and `gyro` of complete params. */
fwr_status fwr_camera_check_stabilize(const fwr_camera *camera,
                                      const fwr_camera_stitch_params *params);

/* Whether the motion data in the camera's own files is to be read. */
bool fwr_camera_wants_motion_data(const fwr_camera *camera, const fwr_camera_stitch_params *params);

/* Fills an empty stabiliser or leaves it, and tells the pipeline's log which and why. `lenses` are
 * the camera's ports in that pipeline. `data` is its own, which may be empty, and is used up. The
 * stabiliser must be freed even on failure. */
fwr_status fwr_camera_make_stabilizer(fwr_pipeline *pipeline, const fwr_camera *camera,
                                      const fwr_camera_stitch_params *params, const fwr_rig *rig,
                                      fwr_port *const *lenses, fwr_motion_data *data,
                                      fwr_stabilizer *stabilizer);

#endif
