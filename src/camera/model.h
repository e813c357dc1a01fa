/* Recognises a 360° camera, and what its pictures show. */
#ifndef FWR_CAMERA_MODEL_H
#define FWR_CAMERA_MODEL_H

#include "camera/telemetry.h"

/* The largest video tracks of an MP4; all zero for any other file. */
typedef struct fwr_video_tracks {
    int count, width, height;
} fwr_video_tracks;

/* Sets the telemetry's `camera` and `projection`, once its metadata is read. The file's name and
 * its tracks stand in for metadata that is missing. */
void fwr_recognize_camera(fwr_telemetry *t, const char *path, fwr_video_tracks tracks);

#endif
