/* Finds control points, spread evenly over all overlaps and frames. */
#ifndef FWR_RIG_CALIBRATE_CONTROL_POINTS_H
#define FWR_RIG_CALIBRATE_CONTROL_POINTS_H

#include "rig/calibrate/pyramid.h"
#include "rig/model.h"

typedef struct fwr_match {
    fwr_control_point point;
    fwr_ray direction;
    /* Tangents of the sphere at `direction`: the one along which the match is most precise, and the
     * one perpendicular to it, along which it is `isotropy` times as precise. */
    fwr_ray major_axis, minor_axis;
    float isotropy;
    float error; /* pixels, weighted by that precision; see bundle_adjust.h */
} fwr_match;

typedef struct fwr_match_search {
    float step;     /* radians from one sample of a patch to the next */
    int radius;     /* of the search, in samples */
    float margin;   /* radians that a candidate must lie inside both lenses; may be negative */
    int candidates; /* about how many to try */
} fwr_match_search;

typedef struct fwr_matches {
    fwr_match *items; /* the owner frees it */
    int count;
    int candidates[FWR_RIG_MAX_LENSES]; /* tried, for each lens */
} fwr_matches;

/* Replaces `matches`, which starts zeroed. */
fwr_status fwr_find_control_points(fwr_thread_pool *thread_pool, const fwr_pyramid_set *images,
                                   const fwr_rig_model *model, const fwr_match_search *search,
                                   fwr_matches *matches);

#endif
