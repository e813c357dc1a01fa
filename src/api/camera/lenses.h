/* Which input, and which of its video tracks, each lens of a camera is in. */
#ifndef FWR_API_CAMERA_LENSES_H
#define FWR_API_CAMERA_LENSES_H

#include "api/camera/camera.h"

/* Each fills in the camera's inputs and lenses; its rig is loaded already, if it has a file. `urls`
 * are the `inputs` of fwr_camera_params, and `name` is its `source_name`. */
fwr_status fwr_camera_assign_lenses(fwr_camera *camera, const char *const *urls);
fwr_status fwr_camera_assign_source(fwr_camera *camera, const char *name);

/* Replaces the two lenses of a dual fisheye with the parts of a stitched picture. */
void fwr_camera_assign_parts(fwr_camera *camera, fwr_stitched_layout layout, int count);

/* Whether its lenses could be in two files; call it before they are assigned. */
bool fwr_camera_takes_two_files(const fwr_camera *camera);

/* The first lens that is in the same file as `lens`. */
int fwr_camera_first_lens_in_file(const fwr_camera *camera, int lens);

typedef struct fwr_lens_track {
    int track;
    int owner; /* the lens whose decoder gives that track: this one, or an earlier one */
} fwr_lens_track;

/* `decoders` has the port of each earlier lens that is its own `owner`. */
fwr_lens_track fwr_camera_lens_track(const fwr_camera *camera, int lens, fwr_port *const *decoders);

#endif
