/* The stitch stage on the CPU device. */
#include "stages/stitch/warp/cpu.h"

#include "base/error.h"
#include "stages/stitch/warp/stitcher.h"

#include <stdlib.h>
#include <string.h>

enum {
    TILES_PER_SLICE = 32
};

typedef struct painting {
    const fwr_stitcher *stitcher;
    const fwr_layer_kernels *kernels;
    fwr_staging *staging; /* one for each worker of the thread pool */
    fwr_channels picture[2], sources[FWR_RIG_MAX_LENSES][2];
} painting;

static fwr_channels channels_of(const fwr_image *image, int grid) {
    const fwr_format format = {
        .width = image->width, .height = image->height, .pixel = image->format};
    const bool interleaved = grid && image->format == FWR_NV12;
    fwr_channels channels = {.data = {image->data[grid]},
                             .stride = {image->stride[grid]},
                             .count = 1 + grid,
                             .step = interleaved ? 2 : 1,
                             .width = fwr_plane_width(&format, grid),
                             .height = fwr_plane_height(&format, grid)};

    if (grid) {
        channels.data[1] = interleaved ? channels.data[0] + 1 : image->data[2];
        channels.stride[1] = image->stride[interleaved ? 1 : 2];
    }
    return channels;
}

static void paint_tile(const painting *job, int index, fwr_staging *staging) {
    const fwr_warp *warp = job->stitcher->warp;
    const fwr_tile tile = fwr_tile_of(job->stitcher->geometry.grid, index);
    const fwr_layer *layer = fwr_warp_tile(warp, index);
    fwr_painted_tile patch, above;

    if (layer->lens == FWR_NO_LENS || layer->alphas)
        memset(&patch, fwr_stitch_black(job->stitcher, tile.grid), sizeof patch);

    for (; layer && layer->lens != FWR_NO_LENS; layer = fwr_layer_next(warp, layer)) {
        const fwr_channels *source = &job->sources[layer->lens][tile.grid];

        job->kernels->sample(warp, layer, source, staging, layer->alphas ? &above : &patch);
        for (int channel = 0; layer->alphas && channel < source->count; channel++)
            job->kernels->cover(patch.samples[channel], above.samples[channel],
                                fwr_warp_at(warp, layer->alphas));
    }
    job->kernels->store(&patch, tile, &job->picture[tile.grid]);
}

static void paint_slice(void *context, int slice, int member) {
    const painting *job = context;
    const int end = FWR_MIN((slice + 1) * TILES_PER_SLICE, job->stitcher->geometry.tile_count);

    for (int tile = slice * TILES_PER_SLICE; tile < end; tile++)
        paint_tile(job, tile, &job->staging[member]);
}

fwr_status fwr_stitch_cpu_prepare(fwr_stitcher *stitcher, const fwr_stage_setup *setup) {
    const size_t count =
        (size_t)setup->channels * (size_t)fwr_thread_pool_size(stitcher->stage.device->thread_pool);

    stitcher->scratch = aligned_alloc(_Alignof(fwr_staging), count * sizeof(fwr_staging));
    return stitcher->scratch ? FWR_OK : fwr_out_of_memory();
}

fwr_status fwr_stitch_cpu_run(fwr_stage *stage, const fwr_step *step) {
    const fwr_stitcher *stitcher = (const fwr_stitcher *)stage;
    fwr_thread_pool *thread_pool = stage->device->thread_pool;
    painting job = {.stitcher = stitcher,
                    .kernels = &fwr_plain_layer_kernels,
                    .staging = (fwr_staging *)stitcher->scratch +
                               step->channel * fwr_thread_pool_size(thread_pool)};

#ifdef __x86_64__
    if (stage->device->avx2)
        job.kernels = &fwr_avx2_layer_kernels;
#endif
    for (int grid = 0; grid < 2 && stitcher->geometry.grid[grid].width; grid++) {
        job.picture[grid] = channels_of(&step->output->image, grid);
        for (int lens = 0; lens < step->input_count; lens++)
            job.sources[lens][grid] = channels_of(&step->inputs[lens]->image, grid);
    }
    fwr_parallel_for(thread_pool, FWR_DIV_UP(stitcher->geometry.tile_count, TILES_PER_SLICE),
                     paint_slice, &job);
    return FWR_OK;
}
