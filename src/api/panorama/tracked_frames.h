/* Tracks a short run of a camera's frames before the job starts. It runs on the CPU, so that every
 * device and every part of a job gets the same result. */
#ifndef FWR_API_PANORAMA_TRACKED_FRAMES_H
#define FWR_API_PANORAMA_TRACKED_FRAMES_H

#include "api/camera/camera.h"
#include "motion/correspondence.h"

typedef struct fwr_track_request {
    const fwr_camera *camera; /* of files */
    const fwr_rig *rig;
    bool rolling_shutter;
    fwr_pipeline *job; /* whose end ends the wait */
} fwr_track_request;

/* Takes a frame's time, which counts from the recording's first frame, and its correspondences with
 * the frame before. Returns whether it wants more. */
typedef bool fwr_tracked_frame_fn(void *user, double time, const fwr_correspondence *points);

/* From `start`, on the clock of the camera's range. An input that cannot be read there gives fewer
 * frames, or none; the job's own decoders report that. */
fwr_status fwr_camera_track_frames(const fwr_track_request *request, double start, double seconds,
                                   fwr_tracked_frame_fn *take, void *user);

#endif
