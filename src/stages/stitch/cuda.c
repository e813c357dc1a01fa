/* The stitcher on the CUDA device: its kernels, its textures and the launches of a frame. */
#include "stages/stitch/runner.h"

#include "base/error.h"
#include "stages/stitch/launches.h"
#include "stages/stitch/plan/source.h"
#include "stages/stitch/warp/launch.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

extern const unsigned char fwr_stitch_pass_kernels[], fwr_stitch_warp_kernels[];

_Static_assert(sizeof(fwr_stitch_args) <= FWR_LAUNCH_ARGS_SIZE, "the arguments fit a launch");

#define KERNEL_NAME(name, work) "fwr_stitch_" #name,

static const char *layout_name(const fwr_stitch_plan *plan) {
    const fwr_coding *picture = &plan->picture;

    if (picture->planes == 2 && plan->source.planes == 2)
        return picture->bytes == 2 ? "p010" : "nv12";
    return picture->shift_y ? "420" : picture->shift_x ? "422" : "444";
}

static fwr_status load_kernels(fwr_stitch_cuda *cuda, const fwr_stitch_plan *plan) {
    static const char *const names[] = {FWR_PASSES(KERNEL_NAME)};
    const fwr_schedule schedule = fwr_schedule_of(plan);
    const bool plain =
        !plan->filtered && !plan->photometry && plan->source.planes <= FWR_ALPHA_PLANE;
    fwr_device *device = cuda->device;
    char warp[32];

    FWR_TRY(device->ops->module_load(device, fwr_stitch_pass_kernels, &cuda->pass_module));
    for (const fwr_pass *p = schedule.passes; p < schedule.passes + schedule.count; p++)
        FWR_TRY(device->ops->function_get(device, cuda->pass_module, names[p->kind],
                                          &cuda->passes[p->kind]));
    FWR_TRY(
        device->ops->function_get(device, cuda->pass_module, "fwr_stitch_traced", &cuda->traced));

    snprintf(warp, sizeof warp, "fwr_warp_%s_%s", layout_name(plan),
             !plain        ? "general"
             : plan->cubic ? "cubic"
                           : "linear");
    FWR_TRY(device->ops->module_load(device, fwr_stitch_warp_kernels, &cuda->warp_module));
    return device->ops->function_get(device, cuda->warp_module, warp, &cuda->warp);
}

static fwr_status make_textures(fwr_device *device, const fwr_coding *coding, const fwr_pool *pool,
                                fwr_source *sources) {
    for (int slot = 0; slot < pool->count; slot++) {
        sources[slot] = fwr_source_of_image(&pool->frames[slot].image);

        for (int i = 0; i < coding->planes; i++) {
            fwr_source_plane *plane = &sources[slot].planes[i];
            const fwr_texture_desc desc = {.data = plane->data,
                                           .stride = (size_t)plane->stride,
                                           .width = plane->width,
                                           .height = plane->height,
                                           .channels = 1 + fwr_is_interleaved(coding, i),
                                           .channel_bytes = coding->bytes};

            FWR_TRY(device->ops->texture_create(device, &desc, &plane->texture));
        }
    }
    return FWR_OK;
}

/* The first lens that reads the same pool as `lens`. */
static int first_reader(const fwr_stage_setup *setup, int lens) {
    int first = 0;

    while (setup->inputs[first] != setup->inputs[lens])
        first++;
    return first;
}

fwr_status fwr_stitch_cuda_prepare(fwr_stitch_cuda *cuda, fwr_device *device,
                                   const fwr_stitch_plan *plan, const fwr_stage_setup *setup) {
    int count = setup->inputs[0]->count;

    cuda->device = device;
    FWR_TRY(load_kernels(cuda, plan));

    for (int lens = 1; lens < plan->rig.lens_count; lens++) {
        const int first = first_reader(setup, lens);

        cuda->first_source[lens] = first < lens ? cuda->first_source[first] : count;
        count += first < lens ? 0 : setup->inputs[lens]->count;
    }
    cuda->sources = calloc((size_t)count, sizeof *cuda->sources);
    if (!cuda->sources)
        return fwr_out_of_memory();
    cuda->source_count = count;

    for (int lens = 0; lens < plan->rig.lens_count; lens++) {
        if (first_reader(setup, lens) == lens)
            FWR_TRY(make_textures(device, &plan->source, setup->inputs[lens],
                                  cuda->sources + cuda->first_source[lens]));
    }
    return fwr_device_upload(device, cuda->sources, (size_t)count * sizeof *cuda->sources,
                             &cuda->device_sources);
}

void fwr_stitch_cuda_release(fwr_stitch_cuda *cuda) {
    fwr_device *device = cuda->device;

    for (int i = 0; i < cuda->source_count * FWR_FILTER_PLANES; i++) {
        const uint64_t texture =
            cuda->sources[i / FWR_FILTER_PLANES].planes[i % FWR_FILTER_PLANES].texture;

        if (texture)
            device->ops->texture_destroy(device, texture);
    }
    free(cuda->sources);
    if (cuda->device_sources)
        device->ops->free(device, FWR_MEMORY_DEVICE, cuda->device_sources);
    if (cuda->pass_module)
        device->ops->module_unload(device, cuda->pass_module);
    if (cuda->warp_module)
        device->ops->module_unload(device, cuda->warp_module);
}

void fwr_stitch_cuda_bind(const fwr_stitch_cuda *cuda, const fwr_step *step,
                          fwr_stitch_args *args) {
    for (int lens = 0; lens < args->plan.rig.lens_count; lens++)
        args->slots[lens] = cuda->first_source[lens] + step->inputs[lens]->slot;
    args->sources = cuda->device_sources;
}

static void record(fwr_function *function, int blocks, int threads, const fwr_stitch_args *args,
                   fwr_launch *launch) {
    memcpy(launch,
           &(fwr_launch){.function = function,
                         .grid = {(unsigned)blocks, 1, 1},
                         .block = {(unsigned)threads, 1, 1},
                         .args_size = sizeof *args},
           offsetof(fwr_launch, args));
    memcpy(launch->args, args, sizeof *args);
}

void fwr_stitch_cuda_record_pass(const fwr_stitch_cuda *cuda, const fwr_pass *pass,
                                 const fwr_stitch_args *args, fwr_launch *launch) {
    const size_t frame = offsetof(fwr_stitch_args, time);

    record(cuda->passes[pass->kind], FWR_DIV_UP(pass->items, FWR_PASS_WARPS),
           FWR_PASS_WARPS * FWR_WARP_SIZE, args, launch);
    memcpy(launch->args + offsetof(fwr_stitch_args, round), &pass->round, sizeof pass->round);
    memcpy(launch->args + offsetof(fwr_stitch_args, items), &pass->items, sizeof pass->items);
    if (pass->kind != FWR_PASS_read && pass->kind != FWR_PASS_mesh)
        memset(launch->args + frame, 0, sizeof *args - frame);
}

void fwr_stitch_cuda_record_warp(const fwr_stitch_cuda *cuda, int index,
                                 const fwr_stitch_args *args, fwr_launch *launch) {
    if (index == 0)
        record(cuda->warp, args->plan.tile_count << fwr_warp_part_shift(&args->plan),
               FWR_WARP_THREADS, args, launch);
    else
        record(cuda->traced, FWR_TRACED_BLOCKS, FWR_TRACED_THREADS, args, launch);
}

static fwr_status launch_and_wait(fwr_device *device, const fwr_launch *launch, fwr_stream **stream,
                                  fwr_fence **fence) {
    FWR_TRY(device->ops->stream_create(device, false, stream));
    FWR_TRY(device->ops->fence_create(device, FWR_FENCE_SLEEPING, fence));
    FWR_TRY(device->ops->launch(device, *stream, launch));
    FWR_TRY(device->ops->fence_record(device, *fence, *stream));
    return device->ops->fence_wait(device, *fence);
}

fwr_status fwr_stitch_cuda_run_pass(const fwr_stitch_cuda *cuda, const fwr_pass *pass,
                                    const fwr_stitch_args *args) {
    fwr_device *device = cuda->device;
    fwr_stream *stream = NULL;
    fwr_fence *fence = NULL;
    fwr_launch launch;

    fwr_stitch_cuda_record_pass(cuda, pass, args, &launch);

    const fwr_status status = launch_and_wait(device, &launch, &stream, &fence);
    if (fence)
        device->ops->fence_destroy(device, fence);
    if (stream)
        device->ops->stream_destroy(device, stream);
    return status;
}
