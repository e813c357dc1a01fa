/* The stitcher on the CUDA device: its kernels, its textures and the launches of a frame. */
#include "stages/stitch/runner.h"

#include "base/error.h"
#include "stages/stitch/plan/source.h"
#include "stages/stitch/warp/launches.h"
#include "stages/stitch/warp/tile.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

extern const unsigned char fwr_stitch_pass_kernels[], fwr_stitch_warp_kernels[];

_Static_assert(sizeof(fwr_stitch_args) <= FWR_LAUNCH_ARGS_SIZE, "the arguments fit a launch");

/* Percent. It lets the analysis of later frames share multiprocessors with the warp. */
#define CARVEOUT 58

#define KERNEL_NAME(name, work) "fwr_stitch_" #name,

static const char *layout_name(const fwr_stitch_plan *plan) {
    const fwr_coding *picture = &plan->picture;

    if (picture->planes == 2 && plan->source.planes == 2)
        return picture->bytes == 2 ? "p010" : "nv12";
    return picture->shift_y ? "420" : picture->shift_x ? "422" : "444";
}

static fwr_status get_kernel(fwr_device *device, const fwr_stitch_plan *plan, fwr_module *module,
                             const char *name, fwr_function **function) {
    FWR_TRY(device->ops->function_get(device, module, name, function));
    return plan->corrected ? device->ops->function_set_carveout(device, *function, CARVEOUT)
                           : FWR_OK;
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
        FWR_TRY(
            get_kernel(device, plan, cuda->pass_module, names[p->kind], &cuda->passes[p->kind]));
    FWR_TRY(get_kernel(device, plan, cuda->pass_module, "fwr_stitch_traced", &cuda->traced));

    snprintf(warp, sizeof warp, "fwr_warp_%s_%s", layout_name(plan),
             !plain            ? "general"
             : plan->cubic     ? "cubic"
             : plan->corrected ? "corrected"
                               : "linear");
    FWR_TRY(device->ops->module_load(device, fwr_stitch_warp_kernels, &cuda->warp_module));
    return get_kernel(device, plan, cuda->warp_module, warp, &cuda->warp);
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
    cuda->warp_launches = 2;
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

static void record(fwr_function *function, const int *blocks, int threads,
                   const fwr_stitch_args *args, fwr_launch *launch) {
    memcpy(launch,
           &(fwr_launch){.function = function,
                         .grid = {(unsigned)blocks[0], (unsigned)blocks[1], (unsigned)blocks[2]},
                         .block = {(unsigned)threads, 1, 1},
                         .args_size = sizeof *args},
           offsetof(fwr_launch, args));
    memcpy(launch->args, args, sizeof *args);
}

void fwr_stitch_cuda_record_pass(const fwr_stitch_cuda *cuda, const fwr_pass *pass,
                                 const fwr_stitch_args *args, fwr_launch *launch) {
    const size_t frame = offsetof(fwr_stitch_args, time);

    record(cuda->passes[pass->kind], (int[]){pass->items, 1, 1}, FWR_WARP_SIZE, args, launch);
    memcpy(launch->args + offsetof(fwr_stitch_args, round), &pass->round, sizeof pass->round);
    if (pass->kind != FWR_PASS_read && pass->kind != FWR_PASS_mesh)
        memset(launch->args + frame, 0, sizeof *args - frame);
}

void fwr_stitch_cuda_record_warp(const fwr_stitch_cuda *cuda, int index,
                                 const fwr_stitch_args *args, fwr_launch *launch) {
    const fwr_stitch_plan *plan = &args->plan;
    const int blocks[] = {plan->face_columns,
                          plan->face_tiles / plan->face_columns * (FWR_TILE_ROWS / FWR_WARP_ROWS),
                          plan->tile_count / plan->face_tiles};

    if (index > 0)
        record(cuda->traced, (int[]){FWR_TRACED_BLOCKS, 1, 1}, FWR_TRACED_THREADS, args, launch);
    else
        record(cuda->warp, blocks, FWR_WARP_ROWS * FWR_WARP_SIZE, args, launch);
}

/* The analysis waits for memory more than it computes, so several frames' can run at once. The
 * phases take about as long as each other, and the passes that share the plan's `costs` are in one.
 * No later pass than the residual has state. */
int fwr_stitch_cuda_phases(const fwr_stitch_plan *plan, int *ends) {
    const fwr_schedule schedule = fwr_schedule_of(plan);
    const fwr_pass_kind last = plan->bands ? FWR_PASS_residual : FWR_PASS_solve;
    int count = 0;

    for (int i = 0; i < schedule.count; i++) {
        const fwr_pass pass = schedule.passes[i];

        if (pass.kind == FWR_PASS_read || pass.kind == FWR_PASS_select || pass.kind == last ||
            (pass.kind == FWR_PASS_fit && pass.round == FWR_FIT_ROUNDS - 2))
            ends[count++] = i + 1;
    }
    return count;
}

typedef struct mesh_build {
    fwr_stream *stream;
    fwr_fence *fence;
    void *tiles; /* pinned */
} mesh_build;

static fwr_status launch_and_fetch(fwr_device *device, const fwr_launch *launch,
                                   const fwr_stitch_args *args, mesh_build *b) {
    const size_t bytes = (size_t)args->plan.tile_count * sizeof(fwr_tile);

    FWR_TRY(device->ops->alloc(device, FWR_MEMORY_HOST, bytes, &b->tiles));
    FWR_TRY(device->ops->stream_create(device, false, &b->stream));
    FWR_TRY(device->ops->fence_create(device, FWR_FENCE_SLEEPING, &b->fence));
    FWR_TRY(device->ops->launch(device, b->stream, launch));
    FWR_TRY(device->ops->copy(device, b->stream,
                              &(fwr_copy){b->tiles, args->mesh.tiles, bytes, bytes, bytes, 1,
                                          FWR_MEMORY_HOST, FWR_MEMORY_DEVICE}));
    FWR_TRY(device->ops->fence_record(device, b->fence, b->stream));
    return device->ops->fence_wait(device, b->fence);
}

static bool may_trace(const fwr_stitch_plan *plan, const fwr_tile *tiles) {
    for (int i = 0; i < plan->tile_count; i++) {
        if (fwr_tile_may_be_traced(plan, &tiles[i]))
            return true;
    }
    return false;
}

fwr_status fwr_stitch_cuda_build_mesh(fwr_stitch_cuda *cuda, const fwr_pass *pass,
                                      const fwr_stitch_args *args) {
    fwr_device *device = cuda->device;
    mesh_build b = {0};
    fwr_launch launch;

    fwr_stitch_cuda_record_pass(cuda, pass, args, &launch);

    const fwr_status status = launch_and_fetch(device, &launch, args, &b);
    if (status == FWR_OK && !may_trace(&args->plan, b.tiles))
        cuda->warp_launches = 1;
    device->ops->fence_destroy(device, b.fence);
    device->ops->stream_destroy(device, b.stream);
    if (b.tiles)
        device->ops->free(device, FWR_MEMORY_HOST, b.tiles);
    return status;
}
