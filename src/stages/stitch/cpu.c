/* The stitcher on the CPU device: each pass is a parallel loop over its items. */
#include "stages/stitch/runner.h"

#include "stages/filter/rows.h"
#include "stages/stitch/plan/source.h"
#include "stages/stitch/warp/cpu.h"

/* Items are small, so a thread takes several at a time; but there are always slices for all. */
enum {
    MAX_SLICE = 32,
    SLICES_PER_THREAD = 8
};

typedef struct loop {
    fwr_stitch_args args;
    int items, slice;
    fwr_loop_body_fn *mesh; /* if it is built as it is painted */
} loop;

/* The same source for each instruction set. */
#define SLICE_FUNCTION(target, variant, name, work)                                        \
    target __attribute__((flatten)) static void name##_##variant(void *context, int slice, \
                                                                 int worker) {             \
        const loop *l = context;                                                           \
        work scratch;                                                                      \
        (void)worker;                                                                      \
        for (int i = slice * l->slice; i < FWR_MIN((slice + 1) * l->slice, l->items); i++) \
            fwr_pass_##name(&l->args, i, &scratch);                                        \
    }
#define SLICE_FUNCTIONS(name, work) \
    SLICE_FUNCTION(, plain, name, work) SLICE_FUNCTION(FWR_TARGET_AVX2, avx2, name, work)
#define SLICE_ENTRY(name, work) {name##_plain, name##_avx2},

FWR_PASSES(SLICE_FUNCTIONS)

static fwr_loop_body_fn *const slices[][2] = {FWR_PASSES(SLICE_ENTRY)};

static void run(fwr_device *device, fwr_loop_body_fn *body, loop *l) {
    l->slice = FWR_CLAMP(l->items / (SLICES_PER_THREAD * fwr_thread_pool_size(device->thread_pool)),
                         1, MAX_SLICE);
    fwr_parallel_for(device->thread_pool, FWR_DIV_UP(l->items, l->slice), body, l);
}

void fwr_stitch_cpu_run_pass(fwr_device *device, const fwr_pass *pass,
                             const fwr_stitch_args *args) {
    loop l = {.args = *args, .items = pass->items};

    l.args.round = pass->round;
    run(device, slices[pass->kind][device->avx2], &l);
}

/* A slice's part of the mesh is painted while it is still in the cache. */
static void paint_slice(void *context, int slice, int worker) {
    const loop *l = context;
    const int end = FWR_MIN((slice + 1) * l->slice, l->items);

    if (l->mesh)
        l->mesh(context, slice, worker);
    for (int i = slice * l->slice; i < end; i++)
        fwr_warp_tile(&l->args, i, i + 1 < end);
}

void fwr_stitch_cpu_run(fwr_device *device, const fwr_schedule *schedule,
                        const fwr_stitch_args *args) {
    loop l = {.args = *args, .items = args->plan.tile_count};

    for (const fwr_pass *p = schedule->passes; p < schedule->passes + schedule->count; p++) {
        if (p->kind == FWR_PASS_mesh)
            l.mesh = slices[p->kind][device->avx2];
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
