/* How keyframes move a view. */
#ifndef FWR_MOTION_VIEW_PATH_H
#define FWR_MOTION_VIEW_PATH_H

#include "motion/curve.h"

#include <frameweir/stitch.h>

/* Degrees over seconds after the timestamp 0. It starts zeroed, and any curve may stay empty. */
typedef struct fwr_view_path {
    fwr_curve yaw, pitch, roll, fov;
} fwr_view_path;

/* Adds the path's angles to the view's, and replaces its field of view. */
static inline void fwr_view_path_apply(const fwr_view_path *path, double time, fwr_view *view) {
    view->yaw += fwr_curve_at(&path->yaw, time);
    view->pitch += fwr_curve_at(&path->pitch, time);
    view->roll += fwr_curve_at(&path->roll, time);
    if (!fwr_curve_is_empty(&path->fov))
        view->fov = fwr_curve_at(&path->fov, time);
}

static inline void fwr_view_path_free(fwr_view_path *path) {
    fwr_curve_free(&path->yaw);
    fwr_curve_free(&path->pitch);
    fwr_curve_free(&path->roll);
    fwr_curve_free(&path->fov);
}

#endif
