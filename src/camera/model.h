/* Recognises a 360° camera, and what its pictures show. */
#ifndef FWR_CAMERA_MODEL_H
#define FWR_CAMERA_MODEL_H

#include "camera/telemetry.h"

/* Degrees across a lens of most 360° cameras, to within the 10 that alignment needs. */
#define FWR_USUAL_FISHEYE_FOV 195

/* The largest video tracks of an MP4; all zero for any other file. */
typedef struct fwr_video_tracks {
    int count, width, height;
} fwr_video_tracks;

/* Sets the telemetry's `camera` and `projection`, once its metadata is read. The file's name and
 * its tracks stand in for metadata that is missing. */
void fwr_recognize_camera(fwr_telemetry *t, const char *path, fwr_video_tracks tracks);

/* What stitching needs to know of a file's camera. All zero if it is unknown. */
typedef struct fwr_camera_model {
    fwr_label name;
    fwr_recorded_projection projection;
    double fov;          /* about the degrees across a lens's square; 0 unless it has fisheyes */
    bool one_lens;       /* the other is in another file */
    bool second_forward; /* the second lens is the one that looks forward */
    char damage[FWR_DAMAGE_SIZE];
} fwr_camera_model;

/* After fwr_recognize_camera(). */
fwr_camera_model fwr_camera_model_of(const fwr_telemetry *t, fwr_video_tracks tracks);

#endif
