/* Aims a window. */
#include "rig/warp/geometry.h"

#include "rig/ray.h"

fwr_geometry fwr_geometry_of(const fwr_window *window, double yaw, double pitch, double roll,
                             double span) {
    return (fwr_geometry){.projection = window->projection,
                          .corner = {window->left * span, window->top * span},
                          .step = {window->step_x * span, window->step_y * span},
                          .view = fwr_rotation_of(yaw, pitch, roll)};
}
