/* Paints a tile in every way that the tuned kernels cannot. For the host and the CUDA kernels.
 *
 * A moving view has no warp that lasts. Each block builds one tile into a small warp of its own,
 * paints it and goes on to the next, so the room for the worst tile is all that any view needs. */
#ifndef FWR_STAGES_STITCH_WARP_GENERAL_H
#define FWR_STAGES_STITCH_WARP_GENERAL_H

#include "rig/warp/build.h"
#include "stages/stitch/warp/general_read.h"

/* Of a block. A filtered picture has few tiles with many reads each, so more threads share one. */
#define FWR_GENERAL_THREADS 128
#define FWR_FILTERING_THREADS 512

/* Y, U, V and alpha. Where U and V are interleaved, V starts one sample after U. */
typedef struct fwr_general_frame {
    uint8_t *data[4];
    int stride[4];
    uint16_t width, height; /* narrow, so that the frames of every lens fit in a launch */
    int chroma_step;        /* bytes */
} fwr_general_frame;

typedef struct fwr_general_args {
    /* Its warp is the whole picture's; or if it is lone, the first of one for each block. */
    fwr_warp_args job;
    int deep, cubic, filtered;
    int padding; /* low bits of a deep sample that are written as zero */
    int black;   /* of the luma, in 8 bits */
    fwr_general_frame picture, sources[FWR_RIG_MAX_LENSES];
} fwr_general_args;

/* The units of a warp that any one tile fits in. */
FWR_INLINE uint32_t fwr_lone_warp_units(int lens_count) {
    const size_t layer = FWR_WARP_UNIT + FWR_TILE_SAMPLES * (1 + sizeof(fwr_xy));

    return fwr_warp_fixed_units(1) + (uint32_t)(lens_count * (layer / FWR_WARP_UNIT));
}

FWR_INLINE fwr_xy fwr_place_step(const fwr_warp *warp, const fwr_layer *layer, int x, int y,
                                 int along_y) {
    const fwr_xy from = fwr_layer_place(warp, layer, x, y);
    const fwr_xy to = fwr_layer_place(warp, layer, x + !along_y, y + along_y);
    const fwr_xy step = {to.x - from.x, to.y - from.y};

    return step;
}

/* From a sample's place to its neighbour's. Listed places jump at the edge of a face or a lens, so
 * it is the shorter of two steps. */
FWR_INLINE fwr_xy fwr_sample_step(const fwr_warp *warp, const fwr_layer *layer, fwr_tile tile,
                                  int x, int y, int along_y) {
    if (!layer->places)
        return fwr_place_step(warp, layer, x, y, along_y);

    const int length = along_y ? tile.height : tile.width;
    const int first = FWR_MAX(FWR_MIN((along_y ? y : x) - 1, length - 3), 0);
    const int second = first + (length > 2);
    const fwr_xy a = fwr_place_step(warp, layer, along_y ? x : first, along_y ? first : y, along_y);
    const fwr_xy b =
        fwr_place_step(warp, layer, along_y ? x : second, along_y ? second : y, along_y);

    return a.x * a.x + a.y * a.y < b.x * b.x + b.y * b.y ? a : b;
}

FWR_SPECIALISED fwr_plane_view fwr_reader_of(const fwr_general_frame *frame,
                                             const fwr_warp_grid *grid, int chroma, bool deep) {
    const fwr_plane_view reader = {
        {frame->data[chroma], frame->data[2]},
        {frame->stride[chroma], frame->stride[2]},
        chroma && grid->scale.x < 1 ? (frame->width + 1) / 2 : frame->width,
        chroma && grid->scale.y < 1 ? (frame->height + 1) / 2 : frame->height,
        chroma ? frame->chroma_step : 1 + deep,
        1 + chroma,
        deep};

    return reader;
}

/* `from` is a plane of the layer's lens, on the tile's grid. */
FWR_SPECIALISED fwr_levels fwr_read_plane(const fwr_general_args *args, const fwr_warp *warp,
                                          const fwr_layer *layer, fwr_tile tile, int x, int y,
                                          const fwr_plane_view *from) {
    const fwr_geometry *geometry = &args->job.geometry;
    const fwr_warp_grid *grid = &geometry->grid[tile.grid];
    const fwr_xy place = fwr_layer_place(warp, layer, x, y);

    if (args->filtered) {
        const fwr_comb across = fwr_comb_for(fwr_sample_step(warp, layer, tile, x, y, 0));
        const fwr_comb down = fwr_comb_for(fwr_sample_step(warp, layer, tile, x, y, 1));

        if (across.count * down.count > 1)
            return fwr_read_area(from, &geometry->lenses[layer->lens].area[tile.grid], grid, place,
                                 across, down, args->cubic);
    }
    return args->cubic ? fwr_read_cubic(from, place) : fwr_read_linear(from, place);
}

FWR_SPECIALISED fwr_levels fwr_read_layer(const fwr_general_args *args, const fwr_warp *warp,
                                          const fwr_layer *layer, fwr_tile tile, int x, int y,
                                          bool deep) {
    const fwr_plane_view from = fwr_reader_of(&args->sources[layer->lens],
                                              &args->job.geometry.grid[tile.grid], tile.grid, deep);

    return fwr_read_plane(args, warp, layer, tile, x, y, &from);
}

FWR_SPECIALISED void fwr_write_level(uint8_t *to, float level, bool deep, int padding) {
    if (deep)
        *(uint16_t *)(void *)to =
            (uint16_t)((int)fwr_minf(fwr_maxf(level + (float)(1 << padding) / 2, 0), 65535) >>
                       padding << padding);
    else
        *to = (uint8_t)(int)fwr_minf(fwr_maxf(level + 0.5F, 0), 255);
}

/* `chroma` repeats the tile's grid, as a constant. */
FWR_SPECIALISED void fwr_paint_samples(const fwr_general_args *args, const fwr_warp *warp,
                                       const fwr_layer *first, fwr_tile tile, int chroma,
                                       bool deep) {
    const fwr_general_frame *picture = &args->picture;
    const float black = (float)((chroma ? 128 : args->black) * (deep ? 256 : 1));
    const int step = chroma ? picture->chroma_step : 1 + deep;

    tile.grid = chroma;
    for (int sample = FWR_THREAD_INDEX; sample < FWR_TILE_WIDTH * tile.height;
         sample += FWR_BLOCK_SIZE) {
        const int x = sample % FWR_TILE_WIDTH, y = sample / FWR_TILE_WIDTH;
        fwr_levels levels = {{black, black}};

        if (x >= tile.width)
            continue;
        for (const fwr_layer *layer = first; layer && layer->lens != FWR_NO_LENS;
             layer = fwr_layer_next(warp, layer)) {
            const int alpha = layer->alphas
                                  ? ((const uint8_t *)fwr_warp_at(warp, layer->alphas))[sample]
                                  : FWR_OPAQUE;

            if (!alpha)
                continue;

            const fwr_levels above = fwr_read_layer(args, warp, layer, tile, x, y, deep);
            for (int c = 0; c <= chroma; c++)
                levels.of[c] += (above.of[c] - levels.of[c]) * ((float)alpha * (1.0F / FWR_OPAQUE));
        }
        for (int c = 0; c <= chroma; c++)
            fwr_write_level(picture->data[chroma + c] +
                                (ptrdiff_t)(tile.y + y) * picture->stride[chroma + c] +
                                (tile.x + x) * step,
                            levels.of[c], deep, args->padding);
    }
}

/* `first` is the tile's first layer in `warp`. */
FWR_INLINE void fwr_general_paint(const fwr_general_args *args, const fwr_warp *warp,
                                  const fwr_layer *first, int index) {
    const fwr_tile tile = fwr_tile_of(args->job.geometry.grid, index);

    if (args->deep && tile.grid)
        fwr_paint_samples(args, warp, first, tile, 1, true);
    else if (args->deep)
        fwr_paint_samples(args, warp, first, tile, 0, true);
    else if (tile.grid)
        fwr_paint_samples(args, warp, first, tile, 1, false);
    else
        fwr_paint_samples(args, warp, first, tile, 0, false);
}

/* The job of the block with that number. */
FWR_INLINE fwr_warp_args fwr_block_args(const fwr_general_args *args, int block) {
    fwr_warp_args job = args->job;

    job.warp = (fwr_warp *)fwr_warp_at(job.warp, (uint32_t)block * job.units);
    return job;
}

/* Replaces the tile in a block's lone warp, once all of the block have done with the last one. */
FWR_INLINE void fwr_build_lone_tile(const fwr_warp_args *job, int index, fwr_tile_work *work) {
    if (FWR_THREAD_INDEX == 0)
        job->warp->asked = 0;
    FWR_BLOCK_SYNC();
    fwr_warp_build_tile(job, index, work);
    FWR_BLOCK_SYNC();
}

#if defined(__x86_64__) && !defined(__CUDACC__)
void fwr_general_paint_avx2(const fwr_general_args *args, const fwr_warp *warp,
                            const fwr_layer *first, int index);
#endif

#endif
