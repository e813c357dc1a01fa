/* The stitcher on the CPU device: each pass is a parallel loop over its items. */
#include "stages/stitch/runner.h"

#include "stages/stitch/cpu_loop.h"
#include "stages/stitch/plan/source.h"
#include "stages/stitch/warp/cpu.h"

/* Items are small, so a thread takes several at a time; but there are always slices for all. */
enum {
    MAX_SLICE = 32,
    SLICES_PER_THREAD = 8
};

FWR_PASSES(FWR_PASS_SLICE)

static fwr_loop_body_fn *const plain_slices[] = {FWR_PASSES(FWR_PASS_SLICE_ENTRY)};

static fwr_loop_body_fn *body_of(const fwr_device *device, const fwr_pass *pass) {
    return (device->avx2 ? fwr_pass_slices_avx2 : plain_slices)[pass->kind];
}

static void run(fwr_device *device, fwr_loop_body_fn *body, fwr_pass_loop *l) {
    l->slice = FWR_CLAMP(l->items / (SLICES_PER_THREAD * fwr_thread_pool_size(device->thread_pool)),
                         1, MAX_SLICE);
    fwr_parallel_for(device->thread_pool, FWR_DIV_UP(l->items, l->slice), body, l);
}

void fwr_stitch_cpu_run_pass(fwr_device *device, const fwr_pass *pass,
                             const fwr_stitch_args *args) {
    fwr_pass_loop l = {.args = *args, .items = pass->items};

    l.args.round = pass->round;
    run(device, body_of(device, pass), &l);
}

/* A slice's part of the mesh is painted while it is still in the cache. */
static void paint_slice(void *context, int slice, int worker) {
    const fwr_pass_loop *l = context;
    const int end = FWR_MIN((slice + 1) * l->slice, l->items);

    if (l->mesh)
        l->mesh(context, slice, worker);
    for (int i = slice * l->slice; i < end; i++)
        fwr_warp_tile(&l->args, i, i + 1 < end);
}

void fwr_stitch_cpu_run(fwr_device *device, const fwr_schedule *schedule,
                        const fwr_stitch_args *args) {
    fwr_pass_loop l = {.args = *args, .items = args->plan.tile_count};

    for (const fwr_pass *p = schedule->passes; p < schedule->passes + schedule->count; p++) {
        if (p->kind == FWR_PASS_mesh)
            l.mesh = body_of(device, p);
        else
            fwr_stitch_cpu_run_pass(device, p, args);
    }
    run(device, paint_slice, &l);
}

void fwr_stitch_cpu_bind(const fwr_step *step, fwr_source *sources, fwr_stitch_args *args) {
    for (int lens = 0; lens < args->plan.rig.lens_count; lens++) {
        sources[lens] = fwr_source_of_image(&step->inputs[lens]->image);
        args->slots[lens] = lens;
    }
    args->sources = sources;
}
