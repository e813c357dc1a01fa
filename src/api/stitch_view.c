/* Matches a stitcher's lenses to the resolution of its picture, and gives frames their views. */
#include "api/stitch_view.h"

#include "api/graph.h"
#include "api/io.h"
#include "base/error.h"
#include "pipeline/graph.h"
#include "pipeline/run/io.h"
#include "rig/warp/projection.h"
#include "stages/scale/scale.h"

/* Source pixels per output pixel, at a lens's centre, above which point sampling aliases. A
 * downscaled lens has detail up to its Nyquist limit, so it aliases sooner. */
#define MAX_MINIFICATION 1.5
#define MAX_MINIFICATION_SCALED 1.25

/* Scaling a cubemap mixes faces that are neighbours only in its layout, and the margin against that
 * blurs every edge. So it is left to the warp's own filter, as far as that reaches. */
#define MAX_MINIFICATION_CUBEMAP 8.0

/* Pixels per radian. In a smaller lens, the filter margin would take up the whole overlap. */
#define MIN_FOCAL 76.0

enum {
    CUBIC_MARGIN = 1,
    SCALE_MARGIN = 2,
    /* Pixels. With a shorter side, a lens could not keep its aspect ratio with even sides. */
    MIN_SIDE = 16
};

static bool aliases(const fwr_lens *lens, const fwr_window *window, double limit) {
    return fwr_lens_focal(lens) * fmax(window->step_x, window->step_y) > limit;
}

/* Pixels per radian that the picture needs, where its resolution is highest. */
static double useful_focal(const fwr_window *window) {
    return fmax(fwr_window_stretch(window) / fmin(window->step_x, window->step_y), MIN_FOCAL);
}

/* The factor for all the lenses that share one's port; 1 to leave them. */
static double downscale_factor(fwr_port *const *lenses, const fwr_rig *rig, int lens,
                               const fwr_window *window) {
    double factor = (double)MIN_SIDE / FWR_MIN(rig->lenses[lens].width, rig->lenses[lens].height);
    const bool cubemap = rig->stitched && rig->lenses[lens].type == FWR_LENS_RECTILINEAR;
    const double limit = cubemap ? MAX_MINIFICATION_CUBEMAP : MAX_MINIFICATION;
    bool needed = false;

    for (int i = 0; i < rig->lens_count; i++) {
        if (lenses[i] == lenses[lens]) {
            factor = fmax(factor, useful_focal(window) / fwr_lens_focal(&rig->lenses[i]));
            needed = needed || aliases(&rig->lenses[i], window, limit);
        }
    }
    return needed && factor < 0.95 ? factor : 1;
}

/* Of the even sizes a little below that factor, the one nearest to the lens's aspect ratio: the
 * lens model has square pixels, so an error in that ratio distorts the picture. */
static fwr_lens_source downscaled_size(const fwr_lens *lens, double factor) {
    const int widest = 2 * (int)fmax(round(lens->width * factor / 2), 1);
    fwr_lens_source best = {0};
    double least_error = INFINITY;

    for (int width = widest; width >= 0.94 * widest; width -= 2) {
        const double exact = (double)width * lens->height / lens->width;
        const int height = 2 * (int)fmax(round(exact / 2), 1);

        if (fabs(height - exact) < least_error - 0.02) {
            least_error = fabs(height - exact);
            best = (fwr_lens_source){.width = width, .height = height};
        }
    }
    return best;
}

/* Scales a lens's port, once for all the lenses and stitchers that share it. */
static fwr_status scale_port(fwr_pipeline *pipeline, fwr_port **lenses, int count, int lens,
                             const fwr_lens_source *size) {
    fwr_port *const source = lenses[lens];
    const fwr_video *video = fwr_port_video(source);
    const fwr_format format = {size->width, size->height, video->format.pixel, video->format.color};
    fwr_port *scaled = fwr_graph_inserted_after(source, &format, FWR_MEMORY_DEVICE);

    if (!scaled) {
        fwr_stage *stage;

        FWR_TRY(
            fwr_scale_create(fwr_graph_device(pipeline), video, size->width, size->height, &stage));
        FWR_TRY(fwr_graph_add(pipeline, stage, &source, 1, &scaled));
        scaled->inserted = true;
    }
    for (int i = lens; i < count; i++)
        lenses[i] = lenses[i] == source ? scaled : lenses[i];
    return FWR_OK;
}

static fwr_status downscale_lenses(fwr_pipeline *pipeline, fwr_port **lenses, fwr_rig *rig,
                                   fwr_stitch_desc *desc) {
    fwr_lens_source sizes[FWR_RIG_MAX_LENSES];
    fwr_rig *fitted;

    for (int i = 0; i < rig->lens_count; i++) {
        const bool unscaled = fwr_port_video(lenses[i])->format.width == rig->lenses[i].width;
        const double factor = unscaled ? downscale_factor(lenses, rig, i, &desc->window) : 1;

        if (factor < 1) {
            sizes[i] = downscaled_size(&rig->lenses[i], factor);
            FWR_TRY(scale_port(pipeline, lenses, rig->lens_count, i, &sizes[i]));
            desc->filter_margin = SCALE_MARGIN;
        }

        const fwr_format *format = &fwr_port_video(lenses[i])->format;
        sizes[i] = (fwr_lens_source){.width = format->width, .height = format->height};
    }
    FWR_TRY(fwr_rig_fit(rig, sizes, &fitted));

    const fwr_rig unfitted = *rig;
    *rig = *fitted;
    *fitted = unfitted;
    fwr_rig_destroy(fitted);
    return FWR_OK;
}

fwr_status fwr_stitch_plan_reads(fwr_pipeline *pipeline, fwr_port **lenses, fwr_rig *rig,
                                 const fwr_stitch_params *params, bool masked,
                                 fwr_stitch_desc *desc) {
    desc->cubic = params->interpolation == FWR_INTERPOLATION_CUBIC;
    desc->filter_margin = desc->cubic ? CUBIC_MARGIN : 0;
    desc->moving = params->moving || params->steer || desc->stabilizer || desc->path;
    desc->view.fov = params->fov ? params->fov : fwr_window_fov(&desc->window);
    desc->steer = params->steer;
    desc->user = params->user;
    if (params->allow_aliasing)
        return FWR_OK;

    /* A view that can zoom in needs the lenses' full resolution. */
    const bool zooms = desc->path && !fwr_curve_is_empty(&desc->path->fov);
    desc->filtered = (params->moving || params->steer || zooms) && fwr_is_flat(params->projection);
    if (!desc->filtered && !masked)
        FWR_TRY(downscale_lenses(pipeline, lenses, rig, desc));

    const double limit =
        desc->filter_margin == SCALE_MARGIN ? MAX_MINIFICATION_SCALED : MAX_MINIFICATION;
    for (int i = 0; i < rig->lens_count; i++)
        desc->filtered = desc->filtered || aliases(&rig->lenses[i], &desc->window, limit);
    return FWR_OK;
}

/* The picture may have been converted on its way to the port that the caller has. */
static fwr_status find_stitcher(const fwr_frame *frame, fwr_port **stitcher, const void *angles) {
    if (!*stitcher || !angles)
        return fwr_fail(FWR_ERR_USAGE, "a view needs its angles, and the port of a stitcher");
    *stitcher = fwr_graph_unadapted(*stitcher);
    return fwr_frame_check_stage(frame, *stitcher);
}

fwr_status fwr_frame_set_view(fwr_frame *frame, fwr_port *stitcher, const fwr_view *view) {
    FWR_TRY(find_stitcher(frame, &stitcher, view));
    FWR_TRY(fwr_stitch_check_view(stitcher->stage, view));
    ((fwr_stitch_values *)fwr_io_edit_values(frame, stitcher))->view = *view;
    return FWR_OK;
}

fwr_status fwr_frame_set_rolling_shutter(fwr_frame *frame, fwr_port *stitcher,
                                         const fwr_rolling_shutter *shutter) {
    FWR_TRY(find_stitcher(frame, &stitcher, shutter));
    FWR_TRY(fwr_stitch_check_shutter(stitcher->stage, shutter));
    ((fwr_stitch_values *)fwr_io_edit_values(frame, stitcher))->shutter = *shutter;
    return FWR_OK;
}
