/* Lens alignment: calibrates a dual fisheye on the first usable frames of its recording. */
#ifndef FWR_API_CAMERA_ALIGN_H
#define FWR_API_CAMERA_ALIGN_H

#include "api/camera/camera.h"

/* Replaces the camera's rig with a better one, or tells the pipeline's log why it stays, or sets
 * `stitched` if the pictures are a finished sphere. It fails only for a stereo pair, and for an
 * unknown camera, which has no rig to keep. `lenses` are the camera's decoders in that pipeline. It
 * takes the result of fwr_camera_start_align(), if that was called. */
fwr_status fwr_camera_align(fwr_camera *camera, fwr_pipeline *pipeline, fwr_port *const *lenses,
                            fwr_stitched_layout *stitched);

/* Ends an alignment that was started, and discards it. Its thread reads the camera's inputs, so
 * call this before changing them. Keeps this thread's error message. */
void fwr_camera_cancel_align(fwr_camera *camera);

#endif
