/* Projects a grid of the picture's rays into every lens. */
#include "rig/warp/coverage.h"

#include "rig/warp/lens_weight.h"

enum {
    GRID_SIDE = 256
};

static bool is_seen(const fwr_geometry *geometry, int x, int y) {
    const fwr_ray ray = fwr_geometry_ray(geometry, &geometry->grid[0], (float)x, (float)y);
    fwr_sight sights[FWR_RIG_MAX_LENSES];
    uint8_t alphas[FWR_RIG_MAX_LENSES];
    int i = 0;

    do {
        const fwr_lens_model *lens = &geometry->lenses[i];
        fwr_xy point = {0, 0};
        const bool drawn = fwr_lens_project(lens, ray, &point);

        sights[i] = fwr_lens_sight(lens, geometry->mask_data, drawn, point);
    } while (++i < geometry->lens_count);

    fwr_share_out(sights, i, 0, alphas);
    while (i--) {
        if (alphas[i])
            return true;
    }
    return false;
}

fwr_status fwr_find_gaps(const fwr_geometry_params *params, bool *found) {
    const int width = params->window.width, height = params->window.height;
    const int columns = FWR_MIN(width, GRID_SIDE), rows = FWR_MIN(height, GRID_SIDE);
    fwr_geometry geometry;
    const fwr_status status = fwr_geometry_create(params, &geometry);

    *found = false;
    for (int i = 0; status == FWR_OK && !*found && i < columns * rows; i++)
        *found = !is_seen(&geometry, i % columns * (width - 1) / FWR_MAX(columns - 1, 1),
                          i / columns * (height - 1) / FWR_MAX(rows - 1, 1));
    fwr_geometry_destroy(&geometry);
    return status;
}
