/* Converts a rig's panorama line into a window on the sphere, and scales it to the requested
 * size. */
#include "rig/warp/canvas.h"

#include "base/log.h"

#include <frameweir/image.h>

#include <stdlib.h>

/* A notice is logged if the lenses have at least this many times the panorama's resolution. */
#define UNDERSAMPLING 1.1

fwr_window fwr_whole_sphere(int width, int height) {
    return (fwr_window){width,
                        height,
                        -FWR_PI,
                        -FWR_PI / 2,
                        2 * FWR_PI / width,
                        FWR_PI / height,
                        FWR_PROJECTION_EQUIRECT};
}

static fwr_status rig_window(const fwr_rig *rig, const fwr_log *log, fwr_window *window) {
    const fwr_panorama *panorama = &rig->panorama;
    const fwr_crop *crop = &panorama->crop;
    const int width = FWR_ROUND_UP(panorama->width, 2); /* as Hugin does */

    if (panorama->type != FWR_PANORAMA_EQUIRECTANGULAR) {
        fwr_notice(log, "the panorama of %s is %s; making the whole sphere, equirectangular",
                   fwr_rig_name(rig), fwr_panorama_type_name((int)panorama->type));
        *window = fwr_whole_sphere(width, width / 2);
        return FWR_OK;
    }

    const double step = FWR_RADIANS(fmin(panorama->fov, 360)) / width;
    double left = 0, right = width;
    double top = fmax(floor((panorama->height - FWR_PI / step) / 2 + 1e-6), 0);
    double bottom = panorama->height - top;

    if (crop->set) {
        left = fmax(left, round(crop->left));
        right = fmin(right, round(crop->right));
        top = fmax(top, round(crop->top));
        bottom = fmin(bottom, round(crop->bottom));
    }
    if (left >= right || top >= bottom)
        return fwr_fail(FWR_ERR_INPUT,
                        "the crop on line %d of %s leaves nothing of the panorama; correct or "
                        "remove its S field",
                        panorama->line, fwr_rig_name(rig));

    *window = (fwr_window){.width = (int)(right - left),
                           .height = (int)(bottom - top),
                           .left = (left - width / 2.0) * step,
                           .top = (top - panorama->height / 2.0) * step,
                           .step_x = step,
                           .step_y = step};
    return FWR_OK;
}

/* Even, so that every encoder accepts it. */
static int scaled_side(int side, double factor) {
    return 2 * (int)fmax(fmin(round(side * factor / 2), 1e9), 1);
}

static void resize(fwr_window *window, int width, int height) {
    if (!width)
        width = scaled_side(window->width, (double)height / window->height);
    if (!height)
        height = scaled_side(window->height, (double)width / window->width);

    const int64_t skew = (int64_t)width * window->height - (int64_t)height * window->width;
    if (width == 2 * (int64_t)height && llabs(skew) > window->width + window->height) {
        *window = fwr_whole_sphere(width, height);
        return;
    }
    window->step_x *= (double)window->width / width;
    window->step_y *= (double)window->height / height;
    window->width = width;
    window->height = height;
}

/* The width that keeps all that the lenses resolve; the window's own if that nearly does. */
static int resolving_width(const fwr_rig *rig, const fwr_window *window) {
    double finest = 0;

    for (int i = 0; i < rig->lens_count; i++)
        finest = fmax(finest, fwr_lens_focal(&rig->lenses[i]) * window->step_x);
    if (finest < UNDERSAMPLING)
        return window->width;
    return 2 * FWR_MIN(scaled_side(window->width, finest / 2), FWR_MAX_SIDE / 2);
}

fwr_status fwr_panorama_window(const fwr_rig *rig, const fwr_stitch_params *params,
                               const fwr_log *log, fwr_window *window) {
    FWR_TRY(rig_window(rig, log, window));

    const int width = resolving_width(rig, window);
    if (params->width || params->height)
        resize(window, params->width, params->height);
    else if (width > window->width && params->full_resolution)
        resize(window, width, 0);
    else if (width > window->width)
        fwr_notice(log,
                   "the size of %s, %dx%d, wastes resolution; set the size to %dx%d to keep all "
                   "that the lenses resolve",
                   fwr_rig_name(rig), window->width, window->height, width,
                   scaled_side(window->height, (double)width / window->width));

    const double across = window->width * window->step_x / FWR_RADIANS(1);
    const double down = window->height * window->step_y / FWR_RADIANS(1);
    if (across < 359.95 || down < 179.95)
        fwr_notice(log,
                   "the panorama of %s covers %.4g° by %.4g°; for the whole sphere, give line %d "
                   "v360, a size of 2:1 and no S",
                   fwr_rig_name(rig), across, down, rig->panorama.line);
    return FWR_OK;
}
