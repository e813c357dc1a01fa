/* Checks on a dual fisheye that fwr_rig_dual_fisheye() and cameras share. */
#ifndef FWR_API_RIG_H
#define FWR_API_RIG_H

#include <frameweir/status.h>

/* `fov` is the degrees across one lens. */
fwr_status fwr_check_fisheye_fov(double fov);

/* Whether a picture is two squares, side by side or one above the other. */
bool fwr_is_two_squares(int width, int height);

#endif
