/* The ideal rig of a camera that is described only by its field of view. */
#ifndef FWR_API_CAMERA_DUAL_FISHEYE_H
#define FWR_API_CAMERA_DUAL_FISHEYE_H

#include "api/camera/camera.h"
#include "rig/rig.h"

/* Makes it for pictures of these sizes, and tells `log` of an unusual layout. `one_picture` is
 * whether both lenses come from the same decoder. The caller owns the rig. */
fwr_status fwr_camera_dual_fisheye(const fwr_camera *camera, const fwr_lens_source sizes[2],
                                   bool one_picture, const fwr_log *log, fwr_rig **rig);

/* The same for the two images of a sampled frame, which may be a Ricoh Theta's, or have black bars
 * around its circles. */
fwr_status fwr_camera_dual_fisheye_of_images(const fwr_camera *camera, const fwr_image images[2],
                                             const fwr_log *log, fwr_rig **rig);

#endif
