/* The output's window on a projection's plane, and the ray of each of its points. For the host and
 * the CUDA kernels. */
#ifndef FWR_RIG_WARP_GEOMETRY_H
#define FWR_RIG_WARP_GEOMETRY_H

#include "rig/model.h"

#include <frameweir/stitch.h>

/* The rectangle of a projection's plane that the output shows. The plane's unit is a radian at the
 * view's centre, and no more than that anywhere. A cubemap's plane is 6 by 4, from its corner. */
typedef struct fwr_window {
    int width, height;
    double left, top;      /* from the view's centre to the output's corner */
    double step_x, step_y; /* of a pixel */
    fwr_projection projection;
} fwr_window;

/* A window that looks in some direction. */
typedef struct fwr_geometry {
    fwr_projection projection;
    fwr_xy corner, step;
    fwr_rotation view; /* from the output's rays to the rig's */
} fwr_geometry;

/* Angles are degrees. The output spans `span` times as much as the window. */
fwr_geometry fwr_geometry_of(const fwr_window *window, double yaw, double pitch, double roll,
                             double span);

/* The faces of a cubemap, from 0 to 5, lie in rows of three. Other projections have only face 0. */
FWR_INLINE int fwr_faces_across(fwr_projection projection) {
    return projection == FWR_PROJECTION_CUBEMAP ? 3 : 1;
}

FWR_INLINE int fwr_faces_down(fwr_projection projection) {
    return projection == FWR_PROJECTION_CUBEMAP ? 2 : 1;
}

/* The top of the up face is forwards, and that of the down face backwards. */
FWR_INLINE fwr_ray fwr_cube_ray(int face, float right, float down) {
    const int column = face % 3, row = face / 3;
    const float u = right - (float)(2 * column + 1), v = down - (float)(2 * row + 1);
    const float side = face == 0 || face == 3 || face == 4 ? 1.0F : -1.0F;
    const fwr_ray across = {side, v, -side * u}, upright = {-u, side, side * v};
    const fwr_ray ahead = {side * u, v, side};

    return face < 2 ? across : face < 4 ? upright : ahead;
}

/* A column or a row of the output: the sine and the cosine of its angle if the output is
 * equirectangular, and otherwise its place in the plane. `axis` is 0 for x and 1 for y, and the
 * position is in pixels from the corner. */
FWR_INLINE fwr_xy fwr_geometry_line(const fwr_geometry *geometry, int axis, float position) {
    const float at = axis ? geometry->corner.y + position * geometry->step.y
                          : geometry->corner.x + position * geometry->step.x;

    return geometry->projection == FWR_PROJECTION_EQUIRECT ? fwr_xy_of(sinf(at), cosf(at))
                                                           : fwr_xy_of(at, 0);
}

/* The rig's ray where two such lines cross. That may lie past the edge of `face`. */
FWR_INLINE fwr_ray fwr_geometry_crossing(const fwr_geometry *geometry, int face, fwr_xy column,
                                         fwr_xy row) {
    if (geometry->projection == FWR_PROJECTION_EQUIRECT) {
        const fwr_ray ray = {row.y * column.x, row.x, row.y * column.y};

        return fwr_rotate(&geometry->view, ray);
    }

    fwr_ray ray = {column.x, row.x, 1};
    if (geometry->projection == FWR_PROJECTION_CUBEMAP)
        ray = fwr_cube_ray(face, column.x, row.x);
    if (geometry->projection == FWR_PROJECTION_STEREOGRAPHIC)
        ray.z = 1 - (column.x * column.x + row.x * row.x) / 4;

    const float scale = 1 / sqrtf(fwr_dot(ray, ray));
    const fwr_ray unit = {ray.x * scale, ray.y * scale, ray.z * scale};
    return fwr_rotate(&geometry->view, unit);
}

FWR_INLINE fwr_ray fwr_geometry_ray(const fwr_geometry *geometry, int face, float x, float y) {
    return fwr_geometry_crossing(geometry, face, fwr_geometry_line(geometry, 0, x),
                                 fwr_geometry_line(geometry, 1, y));
}

#endif
