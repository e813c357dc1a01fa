/* The stage that crops, flips and rotates: its plan, and what becomes of the video's description.
 */
#include "stages/crop_rotate/crop_rotate.h"

#include "base/error.h"
#include "stages/crop_rotate/plan.h"
#include "stages/filter/filter.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

extern const unsigned char fwr_crop_rotate_kernels[];

typedef struct mover {
    fwr_filter filter;
    fwr_crop_rotate_plan plan;
} mover;

fwr_pixel_format fwr_crop_rotate_format(const fwr_crop_rotate *move, fwr_pixel_format pixel) {
    const fwr_pixel_layout *layout = fwr_layout_of(pixel);

    if (move->transpose && layout->chroma_shift_x != layout->chroma_shift_y)
        return FWR_I444;
    if (fwr_is_packed_422(pixel) && (move->mirror_x || move->x % 2 || move->width % 2))
        return FWR_I422;
    return pixel;
}

/* A mirror keeps a panorama a panorama, with its place mirrored too. A quarter turn does not. */
static fwr_sphere move_sphere(fwr_sphere sphere, const fwr_crop_rotate *move) {
    if (!sphere.full_width || move->transpose)
        return (fwr_sphere){0};

    sphere.left = (sphere.left + move->x) % sphere.full_width;
    sphere.top += move->y;
    if (move->mirror_x)
        sphere.left = (2 * sphere.full_width - sphere.left - move->width) % sphere.full_width;
    if (move->mirror_y)
        sphere.top = sphere.full_height - sphere.top - move->height;
    return sphere;
}

static void describe(fwr_video *video, const fwr_crop_rotate *move) {
    video->format.width = move->transpose ? move->height : move->width;
    video->format.height = move->transpose ? move->width : move->height;
    video->sphere = move_sphere(video->sphere, move);
    video->cubemap = false;
    if (move->transpose && video->pixel_aspect.num)
        video->pixel_aspect = (fwr_rational){video->pixel_aspect.den, video->pixel_aspect.num};
}

static void make_plan(const fwr_format *to, const fwr_crop_rotate *move, int band_rows,
                      fwr_crop_rotate_plan *plan) {
    const fwr_pixel_layout *layout = fwr_layout_of(to->pixel);

    plan->bands = fwr_bands_of(to, band_rows);
    plan->step_x = move->mirror_x ? -1 : 1;
    plan->step_y = move->mirror_y ? -1 : 1;
    plan->transpose = move->transpose;

    for (int i = 0; i < layout->planes; i++) {
        fwr_crop_rotate_plane *plane = &plan->plane[i];

        plane->width = fwr_plane_width(to, i);
        plane->height = fwr_plane_height(to, i);
        plane->element_bytes = layout->plane[i].element_bytes;
        plane->x = move->x >> layout->plane[i].shift_x;
        plane->y = move->y >> layout->plane[i].shift_y;
        if (move->mirror_x)
            plane->x += (move->transpose ? plane->height : plane->width) - 1;
        if (move->mirror_y)
            plane->y += (move->transpose ? plane->width : plane->height) - 1;
    }
}

static void fill_args(const mover *self, const fwr_step *step, fwr_crop_rotate_args *args) {
    memset(args, 0, sizeof *args);
    args->from = fwr_planes_of(step->inputs[0]);
    args->to = fwr_planes_of(step->output);
    args->plan = self->plan;
}

static fwr_status move_prepare(fwr_stage *stage, const fwr_stage_setup *setup) {
    (void)setup;
    return fwr_filter_load((fwr_filter *)stage, fwr_crop_rotate_kernels, "move_tiles");
}

static fwr_status move_run(fwr_stage *stage, const fwr_step *step) {
    fwr_crop_rotate_args args;

    fill_args((const mover *)stage, step, &args);
    fwr_crop_rotate_on_cpu(stage->device, &args);
    return FWR_OK;
}

static void move_record(const fwr_stage *stage, const fwr_step *step, fwr_launch *launches) {
    const mover *self = (const mover *)stage;
    fwr_extent grid = {0, self->plan.bands.count};
    fwr_crop_rotate_args args;

    for (int i = 0; i < FWR_FILTER_PLANES; i++) {
        const fwr_crop_rotate_plane *plane = &self->plan.plane[i];

        grid.x =
            FWR_MAX(grid.x, FWR_DIV_UP(plane->width * plane->element_bytes, FWR_CROP_ROTATE_TILE));
    }
    fill_args(self, step, &args);
    fwr_filter_record(&self->filter, grid, (fwr_extent){FWR_WARP, FWR_CROP_ROTATE_WARPS}, &args,
                      sizeof args, launches);
}

static const fwr_stage_ops move_ops = {
    .prepare = move_prepare,
    .run = move_run,
    .record = move_record,
    .destroy = fwr_filter_destroy,
};

fwr_status fwr_crop_rotate_create(fwr_device *device, const fwr_video *from,
                                  const fwr_crop_rotate *move, fwr_stage **result) {
    mover *self = calloc(1, sizeof *self);

    if (!self)
        return fwr_out_of_memory();

    fwr_stage *stage = &self->filter.stage;
    fwr_filter_init(&self->filter, &move_ops, device, from);
    snprintf(stage->name, sizeof stage->name, "%s", move->name);
    describe(&stage->video, move);
    make_plan(&stage->video.format, move,
              fwr_device_is_cuda(device) ? FWR_CROP_ROTATE_TILE : FWR_CROP_ROTATE_CPU_BAND,
              &self->plan);
    *result = stage;
    return FWR_OK;
}
