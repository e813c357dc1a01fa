/* The stage that crops, flips and rotates: its plan, and the metadata of its output. */
#include "stages/crop_rotate/crop_rotate.h"

#include "base/error.h"
#include "stages/crop_rotate/cpu.h"
#include "stages/crop_rotate/plan.h"
#include "stages/filter/filter.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

extern const unsigned char fwr_crop_rotate_kernels[];

typedef struct crop_rotate {
    fwr_filter filter;
    fwr_crop_rotate_plan plan;
} crop_rotate;

fwr_pixel_format fwr_crop_rotate_format(const fwr_crop_rotate *transform, fwr_pixel_format pixel) {
    const fwr_pixel_layout *layout = fwr_layout_of(pixel);

    if (transform->transpose && layout->chroma_shift_x != layout->chroma_shift_y)
        return layout->bits == 16 ? fwr_yuv16_format(0, 0, layout->alpha) : FWR_I444;
    if (fwr_is_packed_422(pixel) &&
        (transform->mirror_x || transform->x % 2 || transform->width % 2))
        return FWR_I422;
    return pixel;
}

/* A flipped panorama is still a panorama, with its position on the sphere mirrored too. A
 * transposed one is not. */
static fwr_sphere transform_sphere(fwr_sphere sphere, const fwr_crop_rotate *transform) {
    if (!sphere.full_width || transform->transpose)
        return (fwr_sphere){0};

    sphere.left = (sphere.left + transform->x) % sphere.full_width;
    sphere.top += transform->y;
    if (transform->mirror_x)
        sphere.left = (2 * sphere.full_width - sphere.left - transform->width) % sphere.full_width;
    if (transform->mirror_y)
        sphere.top = sphere.full_height - sphere.top - transform->height;
    return sphere;
}

/* A crop within one eye's view is monoscopic, and lies on that eye's sphere. One that cuts the two
 * views unequally is neither a stereo pair nor a sphere. */
static void transform_stereo(fwr_video *video, const fwr_crop_rotate *transform) {
    const bool across = video->stereo.packing == FWR_SIDE_BY_SIDE;
    const int side = across ? video->format.width : video->format.height;
    const int start = across ? transform->x : transform->y;
    const int length = across ? transform->width : transform->height;
    fwr_sphere *sphere = &video->sphere;

    if (!video->stereo.packing)
        return;
    if (video->stereo.packing > FWR_TOP_BOTTOM || transform->transpose) {
        video->stereo = (fwr_stereo){0};
        return;
    }
    if (length == side) {
        /* A mirrored scene swaps the eyes, and so does a flip that swaps the halves. */
        video->stereo.inverted ^= !across && transform->mirror_x != transform->mirror_y;
        return;
    }

    int *full = across ? &sphere->full_width : &sphere->full_height;
    int *offset = across ? &sphere->left : &sphere->top;
    const bool second = start >= side / 2;

    video->stereo = (fwr_stereo){0};
    *full /= 2;
    *offset = *offset / 2 - (second ? side / 2 : 0);
    if (!second && start + length > side / 2)
        *sphere = (fwr_sphere){0};
}

static fwr_pose transform_pose(fwr_pose pose, const fwr_crop_rotate *transform) {
    return (fwr_pose){transform->mirror_x ? -pose.yaw : pose.yaw,
                      transform->mirror_y ? -pose.pitch : pose.pitch,
                      transform->mirror_x != transform->mirror_y ? -pose.roll : pose.roll};
}

/* A flip or a rotation of a sphere, or of a view of one, moves the scene about the direction ahead.
 * That of a camera's own picture says nothing of where sounds come from. */
static void transform_view(fwr_video *video, const fwr_crop_rotate *transform) {
    fwr_view_matrix turn = {.row[2][2] = 1};

    if (!video->stitched && !video->sphere.full_width && !fwr_is_turned(video))
        return;
    turn.row[0][transform->transpose] = transform->mirror_x ? -1 : 1;
    turn.row[1][!transform->transpose] = transform->mirror_y ? -1 : 1;
    video->view = fwr_view_matrix_multiply(&video->view, &turn);
}

static void describe(fwr_video *video, const fwr_crop_rotate *transform) {
    transform_view(video, transform);
    transform_stereo(video, transform);
    video->pose = transform_pose(video->pose, transform);
    video->format.width = transform->transpose ? transform->height : transform->width;
    video->format.height = transform->transpose ? transform->width : transform->height;
    video->sphere = transform_sphere(video->sphere, transform);
    video->cubemap = false;
    if (transform->transpose && video->pixel_aspect.num)
        video->pixel_aspect = (fwr_rational){video->pixel_aspect.den, video->pixel_aspect.num};
}

static void make_plan(const fwr_format *to, const fwr_crop_rotate *transform, int band_rows,
                      fwr_crop_rotate_plan *plan) {
    const fwr_pixel_layout *layout = fwr_layout_of(to->pixel);

    plan->bands = fwr_bands_of(to, band_rows);
    plan->step_x = transform->mirror_x ? -1 : 1;
    plan->step_y = transform->mirror_y ? -1 : 1;
    plan->transpose = transform->transpose;

    for (int i = 0; i < layout->planes; i++) {
        fwr_crop_rotate_plane *plane = &plan->plane[i];

        plane->width = fwr_plane_width(to, i);
        plane->height = fwr_plane_height(to, i);
        plane->element_bytes = layout->plane[i].element_bytes;
        plane->x = transform->x >> layout->plane[i].shift_x;
        plane->y = transform->y >> layout->plane[i].shift_y;
        if (transform->mirror_x)
            plane->x += (transform->transpose ? plane->height : plane->width) - 1;
        if (transform->mirror_y)
            plane->y += (transform->transpose ? plane->width : plane->height) - 1;
    }
}

static void fill_args(const crop_rotate *self, const fwr_step *step, fwr_crop_rotate_args *args) {
    memset(args, 0, sizeof *args);
    args->from = fwr_planes_of(step->inputs[0]);
    args->to = fwr_planes_of(step->output);
    args->plan = self->plan;
}

static fwr_status crop_rotate_prepare(fwr_stage *stage, const fwr_stage_setup *setup) {
    (void)setup;
    return fwr_filter_load((fwr_filter *)stage, fwr_crop_rotate_kernels, "crop_rotate_tiles");
}

static fwr_status crop_rotate_run(fwr_stage *stage, const fwr_step *step) {
    fwr_crop_rotate_args args;

    fill_args((const crop_rotate *)stage, step, &args);
    fwr_crop_rotate_on_cpu(stage->device, &args);
    return FWR_OK;
}

static void crop_rotate_record(const fwr_stage *stage, const fwr_step *step, fwr_launch *launches) {
    const crop_rotate *self = (const crop_rotate *)stage;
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

static const fwr_stage_ops crop_rotate_ops = {
    .prepare = crop_rotate_prepare,
    .run = crop_rotate_run,
    .record = crop_rotate_record,
    .destroy = fwr_filter_destroy,
};

fwr_status fwr_crop_rotate_create(fwr_device *device, const fwr_video *from,
                                  const fwr_crop_rotate *transform, fwr_stage **result) {
    crop_rotate *self = calloc(1, sizeof *self);

    if (!self)
        return fwr_out_of_memory();

    fwr_stage *stage = &self->filter.stage;
    fwr_filter_init(&self->filter, &crop_rotate_ops, device, from);
    snprintf(stage->name, sizeof stage->name, "%s", transform->name);
    describe(&stage->video, transform);
    make_plan(&stage->video.format, transform,
              fwr_device_is_cuda(device) ? FWR_CROP_ROTATE_TILE : FWR_CROP_ROTATE_CPU_BAND,
              &self->plan);
    *result = stage;
    return FWR_OK;
}
