/* What a camera's files say about it: which others belong to them, and what lenses it has. */
#ifndef FWR_API_CAMERA_RECOGNIZE_H
#define FWR_API_CAMERA_RECOGNIZE_H

#include "api/camera/camera.h"

/* As fwr_camera_assign_lenses(), but one file stands for its whole recording, files that show no
 * lenses are refused, and a camera that has neither a rig nor a field of view gets its model's, or
 * is left to its pictures. */
fwr_status fwr_camera_recognize(fwr_camera *camera, const char *const *urls);

#endif
