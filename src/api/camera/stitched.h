/* A camera whose pictures are stitched already: a GoPro MAX's, or a finished sphere. */
#ifndef FWR_API_CAMERA_STITCHED_H
#define FWR_API_CAMERA_STITCHED_H

#include "api/camera/camera.h"
#include "frame/video.h"

/* What a video's spherical metadata says. */
fwr_stitched_layout fwr_tagged_layout(const fwr_video *video);

/* Gives the camera the rig of that layout, and its parts as lenses. `lenses` has the port of each
 * lens that it had, and gets those of the new ones. No alignment may be under way. */
fwr_status fwr_camera_make_stitched(fwr_camera *camera, fwr_stitched_layout layout,
                                    fwr_port **lenses, const fwr_log *log);

/* The rig of one picture, in any layout but FWR_STITCHED_EAC. The caller owns it. */
fwr_status fwr_rig_of_sphere(fwr_stitched_layout layout, const fwr_video *video, fwr_rig **rig);

#endif
