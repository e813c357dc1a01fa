/* Small views of a lens's image, flat and upright on the sphere, and finding one in another. */
#ifndef FWR_RIG_CALIBRATE_PATCH_MATCH_H
#define FWR_RIG_CALIBRATE_PATCH_MATCH_H

#include "rig/calibrate/pyramid.h"
#include "rig/warp/geometry.h"

/* All in samples. */
#define FWR_PATCH_SIZE 24        /* of what is looked for */
#define FWR_MAX_SEARCH_RADIUS 28 /* the farthest that it may be looked for */
#define FWR_PATCH_BORDER 3       /* what the filter reads around a patch */
#define FWR_PATCH_MAX_SIZE (FWR_PATCH_SIZE + 2 * FWR_MAX_SEARCH_RADIUS + 2 * FWR_PATCH_BORDER)

/* A plane that touches the sphere, with samples `step` radians apart. */
typedef struct fwr_tangent_plane {
    fwr_ray centre, right, down;
    float step;
} fwr_tangent_plane;

fwr_tangent_plane fwr_tangent_plane_at(fwr_ray centre, float step);

/* The ray through a place, in samples from the centre. */
fwr_ray fwr_tangent_plane_ray(const fwr_tangent_plane *plane, fwr_xy offset);

/* Fine detail only, so that exposure and vignetting do not count. */
typedef struct fwr_patch {
    int side;
    float count, energy; /* the sums of `valid` and `square` */
    /* All three are 0 where the lens does not see; elsewhere `valid` is 1. */
    float detail[FWR_PATCH_MAX_SIZE][FWR_PATCH_MAX_SIZE],
        square[FWR_PATCH_MAX_SIZE][FWR_PATCH_MAX_SIZE];
    float valid[FWR_PATCH_MAX_SIZE][FWR_PATCH_MAX_SIZE];
} fwr_patch;

/* Cuts a patch of FWR_PATCH_SIZE, and `radius` more all around. False if it shows too little. */
bool fwr_patch_extract(fwr_patch *patch, const fwr_geometry *model, int lens,
                       const fwr_pyramid *pyramid, const fwr_tangent_plane *plane, int radius);

typedef struct fwr_patch_match {
    fwr_xy from, to; /* the same place in the two patches, in samples from the site's centre */
    /* The sharp direction of the likeness's peak, as a unit vector, and how sharp the peak is
     * across that, from 0 for a straight edge to 1. */
    fwr_xy major_axis;
    float isotropy;
} fwr_patch_match;

/* False unless `patch` is clearly at one place in `window`. */
bool fwr_patch_search(const fwr_patch *patch, const fwr_patch *window, fwr_patch_match *match);

#endif
