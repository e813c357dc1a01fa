/* The options that describe a camera, and opening it as they say. */
#ifndef CLI_CAMERA_H
#define CLI_CAMERA_H

#include "invocation.h"
#include "timing.h"

/* Starts zeroed. The owner closes `handle`. */
typedef struct camera {
    const char *rig_file; /* or else `fov` may be set */
    double fov;
    const char *name;
    timing timing;

    fwr_camera *handle;
} camera;

/* --camera, --rig and --dual-fisheye. */
extern const option camera_options[];

/* Fails if the last two were both given. */
exit_status camera_check_options(const camera *c);

/* Opens it on the job's inputs, notes the files that it will read, and sets or finds the offsets.
 */
exit_status camera_open(camera *c, invocation *inv);

/* Opens it for a filter, whose frames have all the lenses and are called `name` in messages. */
exit_status camera_open_for_filter(camera *c, invocation *inv, const char *name);

fwr_camera_info camera_info(const camera *c);

#endif
