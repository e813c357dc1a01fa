/* The stitcher's settings, for the verb and for the filter of that name. */
#ifndef CLI_PANORAMA_H
#define CLI_PANORAMA_H

#include "invocation.h"

typedef struct panorama {
    const char *rig_file; /* or else `fov` is set */
    double fov;
    picture_size size;
    fwr_blend blend;
    fwr_exposure exposure;
    double yaw, pitch, roll;
    fwr_projection projection;
    double view_fov;
    fwr_interpolation interpolation;

    fwr_rig *rig; /* the owner destroys it */
} panorama;

/* Those of the picture; the choice of the rig is left to the verb or the filter. */
extern const option panorama_options[];

/* Reads the rig, if it is a file. */
exit_status panorama_load(panorama *p, invocation *inv);

/* Numbers the files that the rig names from 0, gives each lens that of its own, and counts them. */
int panorama_number_files(const panorama *p, int file_of_lens[FWR_MAX_INPUTS]);

/* Side by side or one above the other, give or take the rounding of a side. */
bool panorama_is_two_squares(int width, int height);

/* Makes the ideal rig for pictures of these sizes. `names` are those of the inputs: the second is
 * NULL if there is one. `one_file` is whether both lenses are in the same picture. */
exit_status panorama_make_dual_fisheye(panorama *p, const picture_size sizes[2], bool one_file,
                                       const char *const names[2]);

/* Likewise for the ports of the lenses, unless the rig was read from a file. */
exit_status panorama_make_rig(panorama *p, fwr_port *const *lenses, const char *const names[2]);

/* Adds the stitcher, with a port for each lens of the rig. */
exit_status panorama_add(panorama *p, invocation *inv, fwr_port *const *lenses, fwr_port **port);

#endif
