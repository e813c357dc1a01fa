/* The blend stage on the CPU device: the passes of one frame, shared out among the thread pool. */
#include "stages/stitch/blend/blender.h"
#include "stages/stitch/blend/graft.h"
#include "stages/stitch/blend/light.h"
#include "stages/stitch/blend/route.h"

enum {
    CELLS_PER_SLICE = 512,
    NODES_PER_SLICE = 2048,
    GRAFTS_PER_SLICE = 64,
};

static void read_cells(void *context, int slice, int member) {
    const fwr_blend_args *job = context;
    const int count = job->plan.overlaps.slot_count * FWR_SEAM_ROWS;
    (void)member;

    for (int i = slice * CELLS_PER_SLICE; i < FWR_MIN((slice + 1) * CELLS_PER_SLICE, count); i++)
        fwr_cell_read(job, i);
}

static void gauge_and_route(void *context, int seam, int member) {
    const fwr_blend_plan *plan = context;
    fwr_gauge_work gauge;
    fwr_route_work route;
    (void)member;

    fwr_seam_gauge(plan, seam, &gauge);
    if (!plan->multiband)
        return;
    for (int i = 0; i < FWR_SEAM_ROWS * FWR_SEAM_COLUMNS; i++)
        fwr_route_price(plan, seam, i % FWR_SEAM_COLUMNS, i / FWR_SEAM_COLUMNS);
    fwr_seam_route(plan, seam, &route);
}

static void find_headroom(void *job, int channel, int member) {
    fwr_headroom_work work;
    (void)member;

    fwr_lens_headroom(job, channel / 3, channel % 3, &work);
}

static void split_bands(void *plan, int seam, int member) {
    fwr_bands_work work;
    (void)member;

    fwr_seam_bands(plan, seam, &work);
}

static void tone_nodes(void *context, int slice, int member) {
    const fwr_blend_plan *plan = context;
    const int end = FWR_MIN((slice + 1) * NODES_PER_SLICE, plan->overlaps.node_count);
    (void)member;

    for (int node = slice * NODES_PER_SLICE; node < end; node++)
        fwr_node_tone(plan, node);
}

/* Flattened, so that luma and chroma each get a loop of their own. */
__attribute__((flatten)) static void graft(void *context, int slice, int member) {
    const fwr_blend_args *job = context;
    const int end = FWR_MIN((slice + 1) * GRAFTS_PER_SLICE, job->plan.overlaps.graft_count);
    fwr_graft_work work;
    (void)member;

    for (int i = slice * GRAFTS_PER_SLICE; i < end; i++)
        fwr_graft(job, i, &work);
}

void fwr_blend_cpu_run(fwr_device *device, fwr_blend_args *job) {
    fwr_blend_plan *plan = &job->plan;
    const fwr_overlaps *overlaps = &plan->overlaps;
    fwr_thread_pool *thread_pool = device->thread_pool;
    fwr_light_work light;

    fwr_blend_tick(job);
    fwr_parallel_for(thread_pool, FWR_DIV_UP(overlaps->slot_count * FWR_SEAM_ROWS, CELLS_PER_SLICE),
                     read_cells, job);
    fwr_parallel_for(thread_pool, overlaps->seam_count, gauge_and_route, plan);
    if (plan->exposure)
        fwr_parallel_for(thread_pool, 3 * overlaps->lens_count, find_headroom, job);
    fwr_light_update(plan, &light);
    if (plan->multiband)
        fwr_parallel_for(thread_pool, overlaps->seam_count, split_bands, plan);
    fwr_parallel_for(thread_pool, FWR_DIV_UP(overlaps->node_count, NODES_PER_SLICE), tone_nodes,
                     plan);
    fwr_blend_cpu_tone(device, job);
    if (plan->multiband)
        fwr_parallel_for(thread_pool, FWR_DIV_UP(overlaps->graft_count, GRAFTS_PER_SLICE), graft,
                         job);
}
