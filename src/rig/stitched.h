/* The rigs of pictures that are stitched already, whose parts stand in for lenses. Each panorama is
 * the whole sphere at the picture's resolution. The caller owns the rig. */
#ifndef FWR_RIG_STITCHED_H
#define FWR_RIG_STITCHED_H

#include "rig/rig.h"

#define FWR_EAC_LENSES_PER_TRACK 3

/* The two tracks of a GoPro .360, each of this size. FWR_ERR_INPUT if that is not three faces. */
fwr_status fwr_rig_of_eac_tracks(int width, int height, fwr_rig **rig);

/* Both have right, left and up over down, front and back. */
typedef enum fwr_cube_layout {
    FWR_CUBE_SPHERICAL_V2, /* that of FWR_PROJECTION_CUBEMAP */
    FWR_CUBE_V360,         /* FFmpeg's c3x2, whose up and down faces are upside down against that */
} fwr_cube_layout;

/* One picture, with `padding` pixels around each face. FWR_ERR_INPUT if that leaves nothing of
 * them. */
fwr_status fwr_rig_of_cubemap(int width, int height, fwr_cube_layout layout, int padding,
                              fwr_rig **rig);

/* One equirectangular picture, and where it lies in that of the whole sphere. */
typedef struct fwr_equirect_area {
    int width, height;
    int full_width, full_height;
    int left, top;
} fwr_equirect_area;

fwr_status fwr_rig_of_equirect(const fwr_equirect_area *area, fwr_rig **rig);

#endif
