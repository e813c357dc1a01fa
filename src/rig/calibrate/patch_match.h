/* Small views of a lens's image, flat and upright on the sphere, and finding one in another. */
#ifndef FWR_RIG_CALIBRATE_PATCH_MATCH_H
#define FWR_RIG_CALIBRATE_PATCH_MATCH_H

#include "rig/calibrate/pyramid.h"
#include "rig/warp/geometry.h"

/* All in samples. */
#define FWR_PATCH_SIDE 24  /* of what is looked for */
#define FWR_PATCH_REACH 28 /* the farthest that it may be looked for */
#define FWR_PATCH_BORDER 3 /* what the filter reads around a patch */
#define FWR_PATCH_ROOM (FWR_PATCH_SIDE + 2 * FWR_PATCH_REACH + 2 * FWR_PATCH_BORDER)

/* A plane that touches the sphere, with samples `step` radians apart. */
typedef struct fwr_site {
    fwr_ray centre, right, down;
    float step;
} fwr_site;

fwr_site fwr_site_at(fwr_ray centre, float step);

/* The ray through a place, in samples from the centre. */
fwr_ray fwr_site_ray(const fwr_site *site, fwr_xy place);

/* Fine detail only, so that exposure and vignetting do not count. */
typedef struct fwr_patch {
    int side;
    float count, energy; /* the sums of `seen` and `square` */
    /* All three are 0 where the lens does not see; elsewhere `seen` is 1. */
    float detail[FWR_PATCH_ROOM][FWR_PATCH_ROOM], square[FWR_PATCH_ROOM][FWR_PATCH_ROOM];
    float seen[FWR_PATCH_ROOM][FWR_PATCH_ROOM];
} fwr_patch;

/* Cuts a patch of FWR_PATCH_SIDE, and `reach` more all around. False if it shows too little. */
bool fwr_patch_cut(fwr_patch *patch, const fwr_scene *scene, int lens, const fwr_photo *photo,
                   const fwr_site *site, int reach);

typedef struct fwr_find {
    fwr_xy from, to; /* the same place in the two patches, in samples from the site's centre */
    /* The sharp direction of the likeness's peak, as a unit vector, and how sharp the peak is
     * across that, from 0 for a straight edge to 1. */
    fwr_xy sharp;
    float roundness;
} fwr_find;

/* False unless `wanted` is clearly at one place in `window`. */
bool fwr_patch_find(const fwr_patch *wanted, const fwr_patch *window, fwr_find *find);

#endif
