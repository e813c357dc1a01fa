/* All that a warp is built from, as plain data that can be copied to a device. */
#ifndef FWR_RIG_SCENE_H
#define FWR_RIG_SCENE_H

#include "rig/lens.h"

/* The part of the sphere that an equirectangular picture shows. */
typedef struct fwr_window {
    int width, height;
    double left, top;      /* radians from the view's centre to the picture's corner */
    double step_x, step_y; /* radians per pixel */
} fwr_window;

/* Where chroma samples lie: the first at `origin`, in luma pixels from the corner, then every
 * `step` pixels. All zero for grey. */
typedef struct fwr_sampling {
    int step_x, step_y;
    fwr_xy origin;
} fwr_sampling;

/* The samples of the picture's luma, or of its chroma. */
typedef struct fwr_warp_grid {
    int width, height;
    int first_tile, columns;
    fwr_xy origin, step; /* radians: sample (0, 0), and from one to the next */
    /* From a point of a lens to the same place in its plane of this kind. */
    fwr_xy scale, offset;
} fwr_warp_grid;

typedef struct fwr_scene {
    const fwr_lens_model *lenses;
    const float *mask_data;
    int lens_count, mask_floats;

    fwr_warp_grid grid[2]; /* luma and chroma */
    int tile_count;
    float fade; /* radians across which lenses blend; zero for none */

    /* From the picture's rays to the rig's. A new view changes nothing else. */
    fwr_rotation view;
} fwr_scene;

typedef struct fwr_scene_params {
    const fwr_rig *rig; /* fitted to the footage */
    fwr_window window;
    fwr_sampling source_chroma, picture_chroma;
    double yaw, pitch, roll; /* degrees */
    bool feather;
} fwr_scene_params;

/* Leaves a scene that fwr_scene_destroy() accepts, even on failure. */
fwr_status fwr_scene_create(const fwr_scene_params *params, fwr_scene *scene);
void fwr_scene_destroy(fwr_scene *scene);

/* Pixels per radian at the centre of the lens's image, before its radial terms. */
double fwr_lens_focal(const fwr_lens *lens);

/* The rig's ray for a place in a grid, counted in samples. */
FWR_INLINE fwr_ray fwr_scene_ray(const fwr_scene *scene, const fwr_warp_grid *grid, float x,
                                 float y) {
    const float right = grid->origin.x + x * grid->step.x, down = grid->origin.y + y * grid->step.y;
    const fwr_ray ray = {cosf(down) * sinf(right), sinf(down), cosf(down) * cosf(right)};

    return fwr_rotate(&scene->view, ray);
}

#endif
