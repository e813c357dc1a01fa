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
    bool projection_given;
    double view_fov;
    fwr_interpolation interpolation;
    const char *keyframes;
    /* Each has a `struct_size` of zero unless it is asked for. */
    fwr_views_params views;
    fwr_nadir_params nadir;
    char nadir_logo[4096];
} panorama;

/* The filter has only the last. */
extern const option align_options[], motion_options[], editing_options[], panorama_options[];

/* If views were asked for: fails if other options do not go with them, and else hands them to the
 * output, with the panorama's size and field of view. The outputs have been checked. */
exit_status panorama_take_views(panorama *p, invocation *inv);

/* Records the files that the verb's options name. */
exit_status panorama_will_read(const panorama *p, invocation *inv);

/* Adds the camera to the job. `*port` is a filter's source, or else NULL; it becomes the result. */
exit_status panorama_add(const panorama *p, fwr_camera *handle, const invocation *inv,
                         fwr_port **port);

#endif
