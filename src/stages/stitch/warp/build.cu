/* Builds a warp on the GPU, and then the hints for prefetching what it reads. */
#include "rig/warp/build.h"
#include "stages/stitch/warp/hints.h"

#define DEVICE static __device__ __forceinline__

/* A block to a tile. */
extern "C" __global__ void fwr_build_warp(const __grid_constant__ fwr_warp_args job) {
    __shared__ fwr_tile_work work;

    fwr_warp_build_tile(&job, (int)blockIdx.x, &work);
}

struct hint_list {
    uint32_t *next, *end;

    __device__ void add(fwr_hint_kind kind, uint32_t value) {
        if (next < end && value <= FWR_HINT_VALUE_MASK)
            *next++ = (uint32_t)kind << FWR_HINT_KIND_SHIFT | value;
    }
};

/* A rectangle of a plane, in the patches that one hint covers. */
struct patches {
    int left, right, top, bottom;

    __device__ bool has(int column, int row) const {
        return column >= left && column <= right && row >= top && row <= bottom;
    }
};

/* What a tile reads of a lens by a cubic. Rows that do not fill a patch are left out. */
DEVICE patches patches_of(const fwr_hint_args &job, int tile, int grid, uint32_t lens) {
    const fwr_layer *layer = fwr_warp_tile(job.warp, tile);

    while (layer && layer->lens != lens)
        layer = fwr_layer_next(job.warp, layer);
    if (!layer || layer->places)
        return {0, -1, 0, -1};

    const fwr_taps taps = fwr_cubic_taps(layer);
    const fwr_xy middle = job.geometry.lenses[lens].middle, scale = job.geometry.grid[grid].scale;
    const int width = (int)(2 * middle.x * scale.x), height = (int)(2 * middle.y * scale.y);
    const int across = FWR_LINE_BYTES / (grid ? (int)job.chroma_bytes : 1);
    return {max(taps.first[0], 0) / across, min(taps.last[0], width - 1) / across,
            max(taps.first[1], 0) / FWR_HINT_LINES,
            min(taps.last[1] / FWR_HINT_LINES, height / FWR_HINT_LINES - 1)};
}

/* Leaves out what the tile to the left and the three above have read already. */
DEVICE void hint_source(const fwr_hint_args &job, int tile, uint32_t lens, hint_list &list) {
    const int which = fwr_tile_of(job.geometry.grid, tile).grid;
    const fwr_warp_grid &grid = job.geometry.grid[which];
    const patches own = patches_of(job, tile, which, lens);
    patches known[4];

    for (int i = 0; i < 4; i++) {
        const int earlier = tile - (i == 0 ? 1 : grid.columns + i - 2);

        known[i] = earlier >= grid.first_tile && earlier < tile
                       ? patches_of(job, earlier, which, lens)
                       : patches{0, -1, 0, -1};
    }
    for (int row = own.top; row <= own.bottom && list.next < list.end; row++) {
        for (int column = own.left; column <= own.right; column++) {
            if (!known[0].has(column, row) && !known[1].has(column, row) &&
                !known[2].has(column, row) && !known[3].has(column, row))
                list.add(FWR_HINT_SOURCE, lens << 24 | column << 16 | row * FWR_HINT_LINES);
        }
    }
}

/* A thread to a tile. */
extern "C" __global__ void fwr_build_hints(const __grid_constant__ fwr_hint_args job) {
    const int tile = (int)(blockIdx.x * blockDim.x + threadIdx.x);

    if (tile >= job.geometry.tile_count)
        return;

    const fwr_layer *first = fwr_warp_tile(job.warp, tile);
    hint_list list = {job.hints[tile].hint, job.hints[tile].hint + FWR_TILE_HINTS};

    for (const fwr_layer *layer = first; layer; layer = fwr_layer_next(job.warp, layer)) {
        for (int line = 0; layer->alphas && line < FWR_TILE_SAMPLES / FWR_LINE_BYTES;
             line += FWR_HINT_LINES)
            list.add(FWR_HINT_ALPHAS, layer->alphas + line);
        if (layer->next)
            list.add(FWR_HINT_LAYER, layer->next);
    }
    for (const fwr_layer *layer = first; layer && layer->lens != FWR_NO_LENS;
         layer = fwr_layer_next(job.warp, layer))
        hint_source(job, tile, layer->lens, list);
    while (list.next < list.end)
        list.add(FWR_HINT_NONE, 0);
}
