/* The general stitch stage, on either device: cubic and filtered reads, deep samples, alpha and
 * moving views. */
#include "stages/stitch/warp/general.h"

#include "base/error.h"
#include "rig/warp/projection.h"
#include "stages/stitch/warp/general_alpha.h"
#include "stages/stitch/warp/stitch.h"
#include "stages/stitch/warp/stitcher.h"

#include <stdlib.h>
#include <string.h>

extern const unsigned char fwr_stitch_general_kernels[];

_Static_assert(sizeof(fwr_general_args) <= FWR_LAUNCH_ARGS_SIZE, "the arguments fit a launch");

enum {
    TILES_PER_SLICE = 8,
    /* On CUDA, each channel has as many lone warps as fit in these bytes, within these limits. */
    LONE_BYTES = 64 << 20,
    MIN_BLOCKS = 64,
    MAX_BLOCKS = 2048
};

typedef struct general {
    fwr_stage stage;
    fwr_stitcher *base;   /* has the scene, and the warp if the view is fixed; it is never run */
    fwr_stitch_desc desc; /* without what it pointed to */
    fwr_view view;        /* of a frame that is given none */

    void *lone_warps; /* `block_count` for each channel */
    int block_count;

    /* On the CUDA device. */
    fwr_module *module;
    fwr_function *paint;
    fwr_geometry_arrays arrays;
} general;

static size_t lone_bytes(const general *self) {
    return (size_t)fwr_lone_warp_units(self->base->geometry.lens_count) * FWR_WARP_UNIT;
}

static bool has_alpha(const general *self) {
    return fwr_layout_of(self->desc.pixel)->alpha;
}

static const char *kernel_name(const general *self) {
    if (has_alpha(self))
        return self->desc.moving ? "fwr_paint_moving_alpha" : "fwr_paint_alpha";
    return self->desc.moving ? "fwr_paint_moving" : "fwr_paint_general";
}

static fwr_status prepare(fwr_stage *stage, const fwr_stage_setup *setup) {
    general *self = (general *)stage;
    fwr_device *device = stage->device;

    if (self->desc.moving)
        FWR_TRY(device->ops->alloc(device, FWR_MEMORY_DEVICE,
                                   lone_bytes(self) * (size_t)self->block_count *
                                       (size_t)setup->channels,
                                   &self->lone_warps));
    else
        FWR_TRY(fwr_stitch_build(self->base));
    if (!fwr_device_is_cuda(device))
        return FWR_OK;

    FWR_TRY(device->ops->module_load(device, fwr_stitch_general_kernels, &self->module));
    FWR_TRY(device->ops->function_get(device, self->module, kernel_name(self), &self->paint));
    return fwr_geometry_arrays_upload(device, &self->base->geometry, &self->arrays);
}

static fwr_general_frame frame_of(const fwr_image *image) {
    const fwr_pixel_layout *layout = fwr_layout_of(image->format);
    fwr_general_frame frame = {.width = (uint16_t)image->width,
                               .height = (uint16_t)image->height,
                               .chroma_step = layout->plane[1].element_bytes};

    for (int plane = 0; plane < layout->planes; plane++) {
        frame.data[plane] = image->data[plane];
        frame.stride[plane] = (int)image->stride[plane];
    }
    if (layout->planes == 2) {
        frame.data[2] = frame.data[1] + frame.chroma_step / 2;
        frame.stride[2] = frame.stride[1];
    }
    return frame;
}

/* Values that were set as plain bytes have not been checked, and a step cannot refuse them. */
static void aim(const general *self, const fwr_view *given, fwr_geometry *geometry) {
    const fwr_view *view =
        fwr_stitch_check_view(&self->stage, given) == FWR_OK ? given : &self->view;
    const double span = fwr_is_flat(geometry->projection) && view->fov
                            ? fwr_view_span(geometry->projection, view->fov) /
                                  fwr_view_span(geometry->projection, self->view.fov)
                            : 1;

    fwr_geometry_set_view(geometry, view->yaw, view->pitch, view->roll, span);
}

static void describe(const general *self, const fwr_step *step, fwr_general_args *args) {
    memset(args, 0, sizeof *args);
    memcpy(&args->job.geometry, &self->base->geometry, sizeof args->job.geometry);
    args->job.warp = self->base->warp;
    if (self->arrays.lenses) {
        args->job.geometry.lenses = self->arrays.lenses;
        args->job.geometry.mask_data = self->arrays.mask_data;
    }
    if (self->desc.moving) {
        const size_t before = lone_bytes(self) * (size_t)self->block_count * (size_t)step->channel;

        args->job.warp = (void *)((char *)self->lone_warps + before);
        args->job.units = fwr_lone_warp_units(args->job.geometry.lens_count);
        args->job.lone = true;
        aim(self, step->values, &args->job.geometry);
    }

    args->deep = fwr_layout_of(self->desc.pixel)->bits > 8;
    args->padding = self->desc.pixel == FWR_P010 ? 6 : 0;
    args->cubic = self->desc.cubic;
    args->filtered = self->desc.filtered;
    args->black = fwr_stitch_black(self->base, 0);
    args->picture = frame_of(&step->output->image);
    for (int lens = 0; lens < step->input_count; lens++)
        args->sources[lens] = frame_of(&step->inputs[lens]->image);
}

static void record(const fwr_stage *stage, const fwr_step *step, fwr_launch *launches) {
    const general *self = (const general *)stage;
    const int blocks = self->desc.moving ? self->block_count : self->base->geometry.tile_count;
    const bool filtering = self->desc.filtered && !self->desc.moving;
    fwr_general_args args;

    describe(self, step, &args);
    launches[0] =
        (fwr_launch){.function = self->paint,
                     .grid = {(unsigned)blocks, 1, 1},
                     .block = {filtering ? FWR_FILTERING_THREADS : FWR_GENERAL_THREADS, 1, 1},
                     .args_size = sizeof args};
    memcpy(launches[0].args, &args, sizeof args);
}

typedef struct painting {
    fwr_general_args args;
    void (*paint)(const fwr_general_args *args, const fwr_warp *warp, const fwr_layer *first,
                  int index);
} painting;

static void paint_slice(void *context, int slice, int member) {
    const painting *picture = context;
    const fwr_general_args *args = &picture->args;
    const fwr_warp_args job = fwr_block_args(args, args->job.lone ? member : 0);
    const int end = FWR_MIN((slice + 1) * TILES_PER_SLICE, job.geometry.tile_count);
    fwr_tile_work work;

    for (int tile = slice * TILES_PER_SLICE; tile < end; tile++) {
        if (job.lone)
            fwr_build_lone_tile(&job, tile, &work);
        picture->paint(args, job.warp, fwr_warp_tile(job.warp, job.lone ? 0 : tile), tile);
    }
}

static fwr_status steer(const general *self, const fwr_step *step) {
    const int result =
        self->desc.steer(self->desc.user, &step->inputs[0]->image, step->number, step->values);

    if (result != 0)
        return fwr_fail(FWR_ERR_CALLBACK, "its steer function returned %d for frame %lld", result,
                        (long long)step->number);
    return fwr_stitch_check_view(&self->stage, step->values);
}

/* On CUDA, only a stage that is steered is run; any other is recorded. */
static fwr_status run(fwr_stage *stage, const fwr_step *step) {
    const general *self = (const general *)stage;
    fwr_device *device = stage->device;

    if (self->desc.steer)
        FWR_TRY(steer(self, step));
    if (fwr_device_is_cuda(device)) {
        fwr_launch launch;

        record(stage, step, &launch);
        return device->ops->launch(device, step->stream, &launch);
    }

    painting picture = {.paint = fwr_general_paint};
#ifdef __x86_64__
    if (device->avx2)
        picture.paint = fwr_general_paint_avx2;
#endif
    if (has_alpha(self))
        picture.paint = fwr_general_paint_alpha;
    describe(self, step, &picture.args);
    fwr_parallel_for(device->thread_pool,
                     FWR_DIV_UP(self->base->geometry.tile_count, TILES_PER_SLICE), paint_slice,
                     &picture);
    return FWR_OK;
}

static void destroy(fwr_stage *stage) {
    general *self = (general *)stage;
    fwr_device *device = stage->device;

    if (self->lone_warps)
        device->ops->free(device, FWR_MEMORY_DEVICE, self->lone_warps);
    fwr_geometry_arrays_free(device, &self->arrays);
    if (self->module)
        device->ops->module_unload(device, self->module);
    self->base->stage.ops->destroy(&self->base->stage);
    free(self);
}

static const fwr_stage_ops general_ops = {
    .prepare = prepare,
    .run = run,
    .record = record,
    .destroy = destroy,
};

static void make_moving(general *self) {
    fwr_stage *stage = &self->stage;
    const int fitting = (int)(LONE_BYTES / lone_bytes(self));

    self->block_count =
        fwr_device_is_cuda(stage->device)
            ? FWR_MIN(FWR_CLAMP(fitting, MIN_BLOCKS, MAX_BLOCKS), self->base->geometry.tile_count)
            : fwr_thread_pool_size(stage->device->thread_pool);
    stage->device_bytes = 3 * lone_bytes(self) * (size_t)self->block_count;
    stage->values = &self->view;
    stage->values_size = sizeof self->view;
    if (self->desc.steer) {
        stage->kind = FWR_STAGE_LAUNCH;
        stage->pure = false;
    }
}

fwr_status fwr_general_stitch_create(fwr_device *device, const fwr_stitch_desc *desc,
                                     fwr_stage **stage) {
    fwr_stage *base;

    FWR_TRY(fwr_stitch_create(device, desc, &base));

    general *self = malloc(sizeof *self);
    if (!self) {
        base->ops->destroy(base);
        return fwr_out_of_memory();
    }
    *self = (general){.stage = *base,
                      .base = (fwr_stitcher *)base,
                      .desc = *desc,
                      .view = {desc->yaw, desc->pitch, desc->roll, desc->fov}};
    self->desc.rig = NULL;
    self->desc.source = NULL;
    self->stage.ops = &general_ops;
    self->stage.launches = 1;
    if (desc->moving)
        make_moving(self);
    *stage = &self->stage;
    return FWR_OK;
}

fwr_status fwr_stitch_check_view(const fwr_stage *stage, const fwr_view *view) {
    const general *self = (const general *)stage;

    if (stage->ops != &general_ops || !self->desc.moving)
        return fwr_fail(FWR_ERR_USAGE,
                        "%s has no view that can change; add a stitcher with `moving` set",
                        stage->name);
    FWR_TRY(fwr_check_angles(view->yaw, view->pitch, view->roll));
    if (fwr_is_flat(self->desc.window.projection))
        return fwr_check_fov(self->desc.window.projection, view->fov);
    if (view->fov != 0 && view->fov != self->view.fov)
        return fwr_fail(FWR_ERR_USAGE,
                        "a sphere's field of view cannot change, as its metadata states "
                        "it; leave it at zero, or choose a flat projection");
    return FWR_OK;
}
