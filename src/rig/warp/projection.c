/* Computes each projection's window, at the resolution of the rig's panorama unless a size is
 * set. */
#include "rig/warp/projection.h"

#include "base/error.h"
#include "rig/warp/canvas.h"

static const struct {
    const char *name;
    double default_fov, max_fov;
    double aspect; /* height over width */
} kinds[] = {
    [FWR_PROJECTION_EQUIRECT] = {"an equirectangular picture", 0, 360, 0},
    [FWR_PROJECTION_CUBEMAP] = {"a cubemap", 0, 0, 0},
    [FWR_PROJECTION_RECTILINEAR] = {"a rectilinear view", 90, 179, 9.0 / 16},
    [FWR_PROJECTION_STEREOGRAPHIC] = {"a stereographic view", 270, 359, 1},
};

fwr_status fwr_check_fov(fwr_projection projection, double fov) {
    if ((unsigned)projection >= FWR_COUNT(kinds))
        return fwr_fail(FWR_ERR_USAGE,
                        "%d is no projection; set one, such as FWR_PROJECTION_CUBEMAP",
                        (int)projection);
    if (fov == 0 || (fov >= 1 && fov <= kinds[projection].max_fov))
        return FWR_OK;
    if (projection == FWR_PROJECTION_CUBEMAP)
        return fwr_fail(FWR_ERR_USAGE, "a cubemap shows the whole sphere; leave the field of view "
                                       "out, or choose another projection");
    return fwr_fail(FWR_ERR_USAGE, "%s cannot span %g°; give a field of view from 1 to %g%s",
                    kinds[projection].name, fov, kinds[projection].max_fov,
                    projection == FWR_PROJECTION_RECTILINEAR ? ", or make it stereographic" : "");
}

fwr_status fwr_check_angles(double yaw, double pitch, double roll) {
    if (!isfinite(yaw) || !isfinite(pitch) || !isfinite(roll))
        return fwr_fail(FWR_ERR_USAGE, "yaw, pitch and roll must be finite numbers of degrees");
    return FWR_OK;
}

/* A flat view of an angle spans n tan(angle / n) of its plane. This is that n. */
static double tangent_parts(fwr_projection projection) {
    return projection == FWR_PROJECTION_RECTILINEAR ? 2 : 4;
}

double fwr_view_span(fwr_projection projection, double fov) {
    const double parts = tangent_parts(projection);

    return fwr_is_flat(projection) ? parts * tan(FWR_RADIANS(fov) / parts) : FWR_RADIANS(fov);
}

double fwr_window_fov(const fwr_window *window) {
    const double parts = tangent_parts(window->projection);
    const double span = window->width * window->step_x;

    if (window->projection == FWR_PROJECTION_CUBEMAP)
        return 0;
    return (fwr_is_flat(window->projection) ? parts * atan(span / parts) : span) / FWR_RADIANS(1);
}

double fwr_window_stretch(const fwr_window *window) {
    const double parts = tangent_parts(window->projection);
    const double tangent = FWR_MAX(window->width, window->height) * window->step_x / parts;

    if (fwr_is_flat(window->projection))
        return 1 + tangent * tangent;
    return window->projection == FWR_PROJECTION_CUBEMAP ? 2 : 1;
}

/* Pixels around the equator, at the resolution of the rig's panorama. */
static double equator_of(const fwr_rig *rig) {
    const fwr_panorama *panorama = &rig->panorama;

    if (panorama->type != FWR_PANORAMA_EQUIRECTANGULAR)
        return panorama->width;
    return panorama->width * 360 / fmin(panorama->fov, 360);
}

static int nearest_multiple(double length, int unit) {
    return unit * (int)fmax(fmin(round(length / unit), 1e6), 1);
}

static fwr_status cube_window(const fwr_rig *rig, int width, int height, fwr_window *window) {
    const double wanted = width ? width / 3.0 : height ? height / 2.0 : equator_of(rig) / 4;
    /* A face has whole chroma samples. By default it has whole macroblocks too. */
    const int unit = width || height ? 2 : 16;
    const int fitting = FWR_MIN(nearest_multiple(wanted, unit), FWR_MAX_SIDE / 3 / unit * unit);
    /* A side that is given is kept, even if the other is then refused as too long. */
    const int face = width || height ? nearest_multiple(wanted, unit) : fitting;

    if (width % 6 || height % 4)
        return fwr_fail(FWR_ERR_USAGE,
                        "a cubemap cannot be %dx%d, as it has 3 by 2 faces with even sides; set "
                        "the size to %dx%d",
                        width, height, 3 * fitting, 2 * fitting);

    *window = (fwr_window){.width = width ? width : 3 * face,
                           .height = height ? height : 2 * face,
                           .projection = FWR_PROJECTION_CUBEMAP};
    window->step_x = 6.0 / window->width;
    window->step_y = 4.0 / window->height;
    return FWR_OK;
}

/* Pixels are square, unless that would take an equirectangular picture past the poles. */
static fwr_window centred_window(const fwr_rig *rig, const fwr_stitch_params *params) {
    const fwr_projection projection = params->projection;
    const bool flat = fwr_is_flat(projection);
    const double fov = params->fov ? params->fov : kinds[projection].default_fov;
    const double span = fwr_view_span(projection, fov), equator = equator_of(rig);
    const double aspect = flat ? kinds[projection].aspect : fmin(FWR_PI / span, 1);
    const double natural = span * equator / (2 * FWR_PI);
    int width = params->width, height = params->height;

    if (!width && height)
        width = nearest_multiple(height / aspect, 2);
    else if (!width && flat)
        width = nearest_multiple(FWR_CLAMP(natural, equator / 4, equator / 2), 32);
    else if (!width)
        width = nearest_multiple(natural, 2);
    if (!height)
        height = nearest_multiple(width * aspect, 2);

    const double step_x = span / width, step_y = flat ? step_x : fmin(step_x, FWR_PI / height);
    return (fwr_window){width, height, -span / 2, -step_y * height / 2, step_x, step_y, projection};
}

fwr_status fwr_view_window(const fwr_rig *rig, const fwr_stitch_params *params, const fwr_log *log,
                           fwr_window *window) {
    if (params->projection == FWR_PROJECTION_CUBEMAP)
        return cube_window(rig, params->width, params->height, window);
    if (params->projection == FWR_PROJECTION_EQUIRECT && !params->fov)
        return fwr_panorama_window(rig, params, log, window);

    *window = centred_window(rig, params);
    return FWR_OK;
}
