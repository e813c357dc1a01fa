/* The blend stage on the CUDA device: the launches of one frame. */
#include "base/error.h"
#include "stages/stitch/blend/blender.h"

#include <stdlib.h>
#include <string.h>

extern const unsigned char fwr_blend_kernels[];

_Static_assert(sizeof(fwr_blend_args) <= FWR_LAUNCH_ARGS_SIZE, "the arguments fit a launch");
_Static_assert(offsetof(fwr_blend_args, plan) == 0, "a job's start serves as a plan");

typedef struct kernel {
    const char *name;
    bool needed;
    /* The others take the plan alone, so the graph's nodes for them never change. */
    bool takes_frames;
    unsigned grid[3], block[2];
} kernel;

static const char *tone_kernel(fwr_pixel_format pixel) {
    switch (pixel) {
    case FWR_NV12:
        return "fwr_tone_nv12";
    case FWR_P010:
        return "fwr_tone_p010";
    case FWR_I420:
        return "fwr_tone_i420";
    case FWR_I422:
        return "fwr_tone_i422";
    case FWR_I444:
        return "fwr_tone_i444";
    case FWR_YUV420P16:
        return "fwr_tone_yuv420p16";
    case FWR_YUV422P16:
        return "fwr_tone_yuv422p16";
    case FWR_YUV444P16:
    case FWR_YUVA444P16:
        return "fwr_tone_yuv444p16";
    case FWR_GRAY16:
        return "fwr_tone_grey16";
    default:
        return "fwr_tone_grey";
    }
}

static fwr_status add_launch(fwr_blender *blender, const kernel *k) {
    fwr_device *device = blender->stage.device;
    fwr_launch *launch = &blender->launches[blender->launch_count++];

    for (int axis = 0; axis < 3; axis++) {
        launch->grid[axis] = FWR_MAX(k->grid[axis], 1);
        launch->block[axis] = axis < 2 ? FWR_MAX(k->block[axis], 1) : 1;
    }
    launch->args_size = k->takes_frames ? sizeof(fwr_blend_args) : sizeof(fwr_blend_plan);
    return device->ops->function_get(device, blender->module, k->name, &launch->function);
}

fwr_status fwr_blend_cuda_prepare(fwr_blender *blender) {
    fwr_device *device = blender->stage.device;
    const fwr_overlaps *overlaps = &blender->survey.overlaps;
    const bool multiband = blender->plan.multiband;
    const unsigned seams = overlaps->seam_count, cells = overlaps->slot_count * FWR_SEAM_ROWS;
    const unsigned lenses = blender->plan.exposure ? overlaps->lens_count : 0;
    int width = 0, height = 0;

    for (int lens = 0; lens < overlaps->lens_count; lens++) {
        width = FWR_MAX(width, overlaps->meshes[lens].right - overlaps->meshes[lens].left);
        height = FWR_MAX(height, overlaps->meshes[lens].bottom - overlaps->meshes[lens].top);
    }

    const kernel kernels[] = {
        {"fwr_blend_read",
         cells > 0,
         true,
         {FWR_DIV_UP(cells, FWR_CELL_THREADS)},
         {FWR_CELL_THREADS}},
        {"fwr_blend_gauge", cells > 0, true, {seams + 3 * lenses}, {FWR_SEAM_COLUMNS}},
        {"fwr_blend_price", multiband, false, {seams, FWR_SEAM_ROWS}, {FWR_SEAM_COLUMNS}},
        {"fwr_blend_route", multiband, false, {seams}, {FWR_SEAM_COLUMNS}},
        {"fwr_blend_light", true, false, {1}, {FWR_RIG_MAX_LENSES}},
        {"fwr_blend_bands", multiband, false, {seams}, {FWR_SEAM_COLUMNS}},
        {"fwr_blend_nodes",
         true,
         false,
         {FWR_DIV_UP(overlaps->node_count, FWR_NODE_THREADS)},
         {FWR_NODE_THREADS}},
        {tone_kernel(blender->pixel),
         true,
         true,
         {FWR_DIV_UP(width, FWR_TONE_WIDTH * FWR_TONE_THREADS_X),
          FWR_DIV_UP(height, 2 * FWR_TONE_THREADS_Y), overlaps->lens_count},
         {FWR_TONE_THREADS_X, FWR_TONE_THREADS_Y}},
        {"fwr_blend_graft",
         multiband && overlaps->graft_count > 0,
         true,
         {overlaps->graft_count},
         {FWR_GRAFT_THREADS}},
    };

    blender->launches = calloc(FWR_COUNT(kernels), sizeof *blender->launches);
    if (!blender->launches)
        return fwr_out_of_memory();
    FWR_TRY(device->ops->module_load(device, fwr_blend_kernels, &blender->module));
    for (int i = 0; i < FWR_COUNT(kernels); i++) {
        if (kernels[i].needed)
            FWR_TRY(add_launch(blender, &kernels[i]));
    }
    return FWR_OK;
}

static void fill_launch(const fwr_launch *shape, const fwr_blend_args *job, fwr_launch *launch) {
    memcpy(launch, shape, offsetof(fwr_launch, args));
    memcpy(launch->args, job, launch->args_size);
}

void fwr_blend_cuda_record(const fwr_blender *blender, const fwr_blend_args *job,
                           fwr_launch *launches) {
    for (int i = 0; i < blender->launch_count; i++)
        fill_launch(&blender->launches[i], job, &launches[i]);
}

fwr_status fwr_blend_cuda_launch(const fwr_blender *blender, const fwr_blend_args *job,
                                 fwr_stream *stream) {
    fwr_device *device = blender->stage.device;

    for (int i = 0; i < blender->launch_count; i++) {
        fwr_launch launch;

        fill_launch(&blender->launches[i], job, &launch);
        FWR_TRY(device->ops->launch(device, stream, &launch));
    }
    return FWR_OK;
}
