/* The geometry of a stitch: the lens models, the output's sample grids and the view. It is plain
 * data that can be copied to a device, and all that a warp is built from. */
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

/* The sample grid of the output's luma, or of its chroma. */
typedef struct fwr_warp_grid {
    int width, height;
    int first_tile, columns;
    fwr_xy origin, step; /* in the plane: sample (0, 0), and from one to the next */
    /* From a point of a lens's image to coordinates in its luma or chroma plane. */
    fwr_xy scale, offset;
} fwr_warp_grid;

typedef struct fwr_geometry {
    /* Those of a fwr_rig_model. */
    const fwr_lens_model *lenses;
    const float *mask_data;
    int lens_count, mask_floats;

    fwr_warp_grid grid[2]; /* luma and chroma */
    int tile_count;
    float fade; /* radians across which lenses are feathered; zero for none */

    fwr_projection projection;
    /* From the output's rays to the rig's. */
    fwr_rotation view;
} fwr_geometry;

typedef struct fwr_geometry_params {
    const fwr_rig *rig; /* fitted to the inputs */
    fwr_window window;
    fwr_sampling source_chroma, picture_chroma;
    double yaw, pitch, roll; /* degrees */
    bool feather;
    int filter_margin; /* pixels by which the sampling filter is wider than bilinear */
} fwr_geometry_params;

/* Leaves a geometry that fwr_geometry_destroy() accepts, even on failure. */
fwr_status fwr_geometry_create(const fwr_geometry_params *params, fwr_geometry *geometry);
void fwr_geometry_destroy(fwr_geometry *geometry);

/* Gives a copy of a geometry another view, in which the output spans `span` times as much. */
void fwr_geometry_set_view(fwr_geometry *geometry, double yaw, double pitch, double roll,
                           double span);

/* The face of a cubemap, from 0 to 5, that a sample is on. Other projections have only face 0. */
FWR_INLINE int fwr_geometry_face(const fwr_geometry *geometry, const fwr_warp_grid *grid, int x,
                                 int y) {
    if (geometry->projection != FWR_PROJECTION_CUBEMAP)
        return 0;
    return FWR_CLAMP(3 * x / grid->width, 0, 2) + (2 * y >= grid->height ? 3 : 0);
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

/* The rig's ray for a position in a grid, in samples. It may lie past the edge of `face`. */
FWR_INLINE fwr_ray fwr_face_ray(const fwr_geometry *geometry, const fwr_warp_grid *grid, int face,
                                float x, float y) {
    const float right = grid->origin.x + x * grid->step.x, down = grid->origin.y + y * grid->step.y;

    if (geometry->projection == FWR_PROJECTION_EQUIRECT) {
        const fwr_ray ray = {cosf(down) * sinf(right), sinf(down), cosf(down) * cosf(right)};

        return fwr_rotate(&geometry->view, ray);
    }

    fwr_ray ray = {right, down, 1};
    if (geometry->projection == FWR_PROJECTION_CUBEMAP)
        ray = fwr_cube_ray(face, right, down);
    if (geometry->projection == FWR_PROJECTION_STEREOGRAPHIC)
        ray.z = 1 - (right * right + down * down) / 4;

    const float scale = 1 / sqrtf(fwr_dot(ray, ray));
    const fwr_ray unit = {ray.x * scale, ray.y * scale, ray.z * scale};
    return fwr_rotate(&geometry->view, unit);
}

FWR_INLINE fwr_ray fwr_geometry_ray(const fwr_geometry *geometry, const fwr_warp_grid *grid,
                                    float x, float y) {
    const int face =
        fwr_geometry_face(geometry, grid, (int)floorf(x + 0.5F), (int)floorf(y + 0.5F));

    return fwr_face_ray(geometry, grid, face, x, y);
}

#endif
