/* Refuses pictures that are known not to show what a lens is said to see. `rig` is NULL for a dual
 * fisheye. */
#ifndef FWR_API_CAMERA_PROJECTION_H
#define FWR_API_CAMERA_PROJECTION_H

#include "api/camera/camera.h"
#include "frame/video.h"

/* By what the camera's own metadata says of the file `name`. */
fwr_status fwr_check_recorded_projection(const fwr_camera_model *model, const char *name,
                                         const fwr_rig *rig, int lens);

/* By the spherical metadata of a lens's frames; for a camera with a source, by their file too. */
fwr_status fwr_camera_check_video(const fwr_camera *camera, const fwr_rig *rig, int lens,
                                  const fwr_video *video);

#endif
