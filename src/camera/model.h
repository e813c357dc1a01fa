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

typedef enum fwr_camera_kind {
    FWR_CAMERA_UNKNOWN,
    FWR_CAMERA_INSTA360,
    FWR_CAMERA_MAX,
    FWR_CAMERA_FUSION,
    FWR_CAMERA_OSMO_360,
    FWR_CAMERA_THETA,
    FWR_CAMERA_GEAR_360,
    /* No file's metadata gives these; only a caller names them. */
    FWR_CAMERA_DUAL_FISHEYE,
    FWR_CAMERA_EQUIRECT,
    FWR_CAMERA_CUBEMAP,
    FWR_CAMERA_V360_CUBEMAP,
} fwr_camera_kind;

/* By a name such as "gopro-max". FWR_ERR_USAGE lists the names. */
fwr_status fwr_camera_kind_named(const char *name, fwr_camera_kind *kind);

/* What stitching needs to know of a file's camera. All zero if it is unknown. */
typedef struct fwr_camera_model {
    fwr_camera_kind kind; /* unknown too if the file is not in 360° mode */
    fwr_label name, serial_number;
    fwr_recorded_projection projection;
    double fov;      /* about the degrees across a lens's square; 0 unless it has fisheyes */
    bool one_lens;   /* the other is in another file */
    bool swapped;    /* the first input is the camera's second lens */
    bool reversed;   /* it looks forward through its second track */
    bool calibrated; /* it has `lenses`, in the camera's order */
    fwr_stored_lens lenses[2];
    char damage[FWR_DAMAGE_SIZE];
} fwr_camera_model;

/* After fwr_recognize_camera(). */
fwr_camera_model fwr_camera_model_of(const fwr_telemetry *t, fwr_video_tracks tracks);

/* Makes it a model of that kind, unless it is one. */
void fwr_camera_model_override(fwr_camera_model *model, fwr_camera_kind kind);

#endif
