/* Projects a grid of the picture's rays into every lens. */
#include "rig/warp/coverage.h"

enum {
    GRID_SIDE = 256
};

/* Lenses that only just meet are stretched over the crack between them. */
static bool is_seen(const fwr_rig_model *rig, fwr_ray ray) {
    int near = 0;

    for (const fwr_lens_model *lens = rig->lenses; lens < rig->lenses + rig->lens_count; lens++) {
        fwr_xy point;
        const float margin = fwr_lens_project(lens, ray, &point)
                                 ? fwr_lens_margin(lens, rig->mask_data, point)
                                 : -FWR_FAR;

        near += margin > -fwr_lens_rim(lens);
        if (margin > 0 || near > 1)
            return true;
    }
    return false;
}

fwr_status fwr_find_gaps(const fwr_rig *rig, const fwr_window *window, const fwr_view *view,
                         bool *found) {
    const int width = window->width, height = window->height;
    const int columns = FWR_MIN(width, GRID_SIDE), rows = FWR_MIN(height, GRID_SIDE);
    const int across = fwr_faces_across(window->projection);
    const fwr_geometry geometry = fwr_geometry_of(window, view->yaw, view->pitch, view->roll, 1);
    fwr_rig_model model;
    const fwr_status status = fwr_rig_model_create(rig, &(fwr_sampling){0}, 0, &model);

    *found = false;
    for (int i = 0; status == FWR_OK && !*found && i < columns * rows; i++) {
        const int x = i % columns * (width - 1) / FWR_MAX(columns - 1, 1);
        const int y = i / columns * (height - 1) / FWR_MAX(rows - 1, 1);
        const int face =
            x * across / width + y * fwr_faces_down(window->projection) / height * across;

        *found = !is_seen(&model, fwr_geometry_ray(&geometry, face, x + 0.5F, y + 0.5F));
    }
    fwr_rig_model_destroy(&model);
    return status;
}
