/* The camera of `stitch` and `calibrate`: how it is described, and which input each lens has. */
#ifndef CLI_CAMERA_H
#define CLI_CAMERA_H

#include "panorama.h"

typedef struct camera {
    word_list inputs; /* as typed */

    int lens_count;
    const char *footage[FWR_MAX_INPUTS]; /* of each lens */
} camera;

/* --rig and --dual-fisheye, whose settings are a panorama. */
extern const option camera_options[];

/* Fails unless just one of them was given. */
exit_status camera_check_options(const panorama *p);

/* Reads the rig, if it is a file, and gives each lens its footage, which the job will read. */
exit_status camera_take_inputs(camera *c, panorama *p, job *j);

#endif
