/* Computes a warp's geometry from a rig and a view. */
#include "rig/warp/geometry.h"

#include "base/error.h"
#include "rig/ray.h"
#include "rig/warp/map.h"

/* A wider feather hides more of an exposure difference, but shows more ghosting of near objects. */
#define FEATHER_DEGREES 10

static void add_grid(fwr_geometry *geometry, fwr_warp_grid *grid, const fwr_window *window,
                     const fwr_sampling *picture, const fwr_sampling *source) {
    grid->first_tile = geometry->tile_count;
    if (!picture->step_x)
        return;

    grid->width = FWR_DIV_UP(window->width, picture->step_x);
    grid->height = FWR_DIV_UP(window->height, picture->step_y);
    grid->columns = FWR_DIV_UP(grid->width, FWR_TILE_WIDTH);
    grid->origin = (fwr_xy){window->left + picture->origin.x * window->step_x,
                            window->top + picture->origin.y * window->step_y};
    grid->step = (fwr_xy){picture->step_x * window->step_x, picture->step_y * window->step_y};
    grid->scale = (fwr_xy){1.0F / source->step_x, 1.0F / source->step_y};
    grid->offset =
        (fwr_xy){0.5F - source->origin.x * grid->scale.x, 0.5F - source->origin.y * grid->scale.y};
    geometry->tile_count += grid->columns * FWR_DIV_UP(grid->height, FWR_TILE_HEIGHT);
}

fwr_status fwr_geometry_create(const fwr_geometry_params *params, fwr_geometry *geometry) {
    fwr_rig_model model;
    const fwr_status status =
        fwr_rig_model_create(params->rig, &params->source_chroma, params->filter_margin, &model);

    *geometry = (fwr_geometry){.lenses = model.lenses,
                               .mask_data = model.mask_data,
                               .lens_count = model.lens_count,
                               .mask_floats = model.mask_floats,
                               .fade = params->feather ? FWR_RADIANS(FEATHER_DEGREES) : 0,
                               .projection = params->window.projection,
                               .view = fwr_rotation_of(params->yaw, params->pitch, params->roll)};
    FWR_TRY(status);

    add_grid(geometry, &geometry->grid[0], &params->window, &FWR_LUMA_SAMPLING, &FWR_LUMA_SAMPLING);
    add_grid(geometry, &geometry->grid[1], &params->window, &params->picture_chroma,
             &params->source_chroma);
    return FWR_OK;
}

void fwr_geometry_set_view(fwr_geometry *geometry, double yaw, double pitch, double roll,
                           double span) {
    geometry->view = fwr_rotation_of(yaw, pitch, roll);
    for (int i = 0; i < FWR_COUNT(geometry->grid); i++) {
        fwr_warp_grid *grid = &geometry->grid[i];

        grid->origin = (fwr_xy){grid->origin.x * span, grid->origin.y * span};
        grid->step = (fwr_xy){grid->step.x * span, grid->step.y * span};
    }
}

void fwr_geometry_destroy(fwr_geometry *geometry) {
    fwr_rig_model_destroy(
        &(fwr_rig_model){.lenses = geometry->lenses, .mask_data = geometry->mask_data});
    *geometry = (fwr_geometry){0};
}
