/* The camera of `stitch` and `calibrate`: how it is described, and which input each lens has. */
#ifndef CLI_CAMERA_H
#define CLI_CAMERA_H

#include "panorama.h"
#include "timing.h"

typedef struct camera {
    word_list inputs; /* as typed; the job's own list */
    timing timing;

    int lens_count;
    const char *footage[FWR_MAX_INPUTS]; /* of each lens */
    double began[FWR_MAX_INPUTS];        /* likewise, as a decoder's offset */
} camera;

/* --rig and --dual-fisheye, whose settings are a panorama. */
extern const option camera_options[];

/* Fails unless just one of them was given. */
exit_status camera_check_options(const panorama *p);

/* Reads the rig, if it is a file, and gives each lens its footage, which the job will read, and
 * finds when that began. */
exit_status camera_take_inputs(camera *c, panorama *p, invocation *inv);

/* The first lens that has the same file. */
int camera_first_sharer(const camera *c, int lens);

/* Lenses that share a file take a track each if it has just as many, unless its picture is two
 * squares for two lenses. `first` is the decoder of the first of them. */
int camera_track(const camera *c, int lens, const fwr_port *first);

/* Adds the decoders to the job, paired with the first, and gives each lens its port. */
exit_status camera_add_decoders(const camera *c, invocation *inv, fwr_port **lenses);

#endif
