/* The stitcher's options, for the verb and for the filter of that name. */
#ifndef CLI_PANORAMA_H
#define CLI_PANORAMA_H

#include "invocation.h"

typedef struct panorama {
    fwr_align align;
    fwr_stabilize stabilize;
    const char *gyro;
    picture_size size;
    fwr_blend blend;
    fwr_exposure exposure;
    double yaw, pitch, roll;
    fwr_projection projection;
    double view_fov;
    fwr_interpolation interpolation;
} panorama;

/* Only the verb has the first two. */
extern const option align_options[], motion_options[], panorama_options[];

/* Adds the camera to the job. `*port` is a filter's source, or else NULL; it becomes the result. */
exit_status panorama_add(const panorama *p, fwr_camera *handle, const invocation *inv,
                         fwr_port **port);

#endif
