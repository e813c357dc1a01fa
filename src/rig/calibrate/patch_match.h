/* Template matching between patches of two lenses, reprojected onto a tangent plane of the
 * sphere. */
#ifndef FWR_RIG_CALIBRATE_PATCH_MATCH_H
#define FWR_RIG_CALIBRATE_PATCH_MATCH_H

#include "rig/calibrate/pyramid.h"
#include "rig/model.h"

/* All in samples. */
#define FWR_PATCH_SIZE 24        /* of the template */
#define FWR_MAX_SEARCH_RADIUS 28 /* of the window around it */
#define FWR_PATCH_BORDER 3       /* that the band-pass filter reads around a patch */
#define FWR_PATCH_MAX_SIZE (FWR_PATCH_SIZE + 2 * FWR_MAX_SEARCH_RADIUS + 2 * FWR_PATCH_BORDER)

/* A tangent plane of the sphere, with samples `step` radians apart. */
typedef struct fwr_tangent_plane {
    fwr_ray centre, right, down;
    float step;
} fwr_tangent_plane;

fwr_tangent_plane fwr_tangent_plane_at(fwr_ray centre, float step);

/* The ray through a point that is `offset` samples from the centre. */
fwr_ray fwr_tangent_plane_ray(const fwr_tangent_plane *plane, fwr_xy offset);

/* Band-pass filtered, so that exposure and vignetting do not affect the match. */
typedef struct fwr_patch {
    int side;
    float count, energy; /* the sums of `valid` and `square` */
    /* All three are 0 outside the lens's image; elsewhere `valid` is 1. */
    float detail[FWR_PATCH_MAX_SIZE][FWR_PATCH_MAX_SIZE],
        square[FWR_PATCH_MAX_SIZE][FWR_PATCH_MAX_SIZE];
    float valid[FWR_PATCH_MAX_SIZE][FWR_PATCH_MAX_SIZE];
} fwr_patch;

/* Extracts a patch of FWR_PATCH_SIZE plus `radius` on every side. False if it has too few valid
 * samples or too little texture. */
bool fwr_patch_extract(fwr_patch *patch, const fwr_rig_model *model, int lens,
                       const fwr_pyramid *pyramid, const fwr_tangent_plane *plane, int radius);

typedef struct fwr_patch_match {
    fwr_xy from, to; /* corresponding points, in samples from the plane's centre */
    /* The unit direction in which the NCC peak is sharpest, and the ratio of its sharpness across
     * that direction: from 0 for a straight edge to 1 for a corner. */
    fwr_xy major_axis;
    float isotropy;
} fwr_patch_match;

/* False unless `patch` has a single distinct NCC peak in `window`. */
bool fwr_patch_search(const fwr_patch *patch, const fwr_patch *window, fwr_patch_match *match);

#endif
