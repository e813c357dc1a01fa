/* Chooses the output's window for any projection and field of view. */
#ifndef FWR_RIG_WARP_PROJECTION_H
#define FWR_RIG_WARP_PROJECTION_H

#include "rig/warp/geometry.h"

static inline bool fwr_is_flat(fwr_projection projection) {
    return projection == FWR_PROJECTION_RECTILINEAR || projection == FWR_PROJECTION_STEREOGRAPHIC;
}

/* `fov` is degrees, and zero for the default. */
fwr_status fwr_check_fov(fwr_projection projection, double fov);

fwr_status fwr_check_angles(double yaw, double pitch, double roll);

/* The width in the plane of a picture that spans `fov` degrees. Not for a cubemap. */
double fwr_view_span(fwr_projection projection, double fov);

/* The degrees that a window's width spans; zero for a cubemap. */
double fwr_window_fov(const fwr_window *window);

/* The angle of a pixel at the centre, divided by that of one at the middle of the side farthest
 * from it. */
double fwr_window_stretch(const fwr_window *window);

/* Uses the size in `params`, and its validated projection and field of view. `rig` is fitted to the
 * inputs. */
fwr_status fwr_view_window(const fwr_rig *rig, const fwr_stitch_params *params, const fwr_log *log,
                           fwr_window *window);

#endif
