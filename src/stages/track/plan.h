/* What the tracker's kernels are given, on either device. */
#ifndef FWR_STAGES_TRACK_PLAN_H
#define FWR_STAGES_TRACK_PLAN_H

#include "motion/correspondence.h"
#include "rig/lens.h"

#include <stddef.h>
#include <stdint.h>

enum {
    FWR_TRACK_LEVELS = 3, /* each half as wide as the one before */
    FWR_PATCH_SIDE = 16,  /* pixels, in the first two levels */
    FWR_SEARCH_SIDE = 8,  /* in the last */
    FWR_SEARCH_REACH = 12,
    FWR_TRACK_WARPS = 4, /* in a block, with a patch each */
};

typedef struct fwr_track_level {
    int width, height;
    int offset; /* in a pyramid's bytes; rows have no padding */
} fwr_track_level;

/* One input. Pixel centres are at half-integers, so a position halves from level to level. */
typedef struct fwr_track_picture {
    fwr_track_level levels[FWR_TRACK_LEVELS];
} fwr_track_picture;

/* Where a lens's rows are in its picture's first level. */
typedef struct fwr_track_lens {
    fwr_lens_model model; /* in the lens's own pixels, and without its masks */
    fwr_xy scale;         /* of those in a pixel of the first level */
    float top, height;    /* of its rows, in its own pixels; the height is 0 if they tell no time */
    int picture;
} fwr_track_lens;

/* A patch always lies in the same place in the earlier frame. */
typedef struct fwr_track_patch {
    int lens;    /* -1 for no patch */
    int x, y;    /* its centre in the first level: a corner of the last level's pixels */
    fwr_ray ray; /* near that */
} fwr_track_patch;

typedef struct fwr_track_args {
    const fwr_track_picture *pictures;
    const fwr_track_lens *lenses;
    const fwr_track_patch *patches;
    uint8_t *pyramids[2]; /* of the earlier frame and this one, with all pictures */
    int pyramid_size;     /* a multiple of 16 */

    const uint8_t *inputs[FWR_RIG_MAX_LENSES];
    int strides[FWR_RIG_MAX_LENSES];
    fwr_correspondence *points;
} fwr_track_args;

#endif
