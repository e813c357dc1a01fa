/* A warp says where each sample of the picture comes from. For the host and the CUDA kernels.
 *
 * Each grid is cut into tiles. A tile has a layer for every lens that it uses, and they are laid
 * over black in turn. A layer gives places in the lens's plane by a cubic, or one by one where no
 * cubic will do. Only tiles on a seam or an edge have alphas, so a warp is much smaller than its
 * picture.
 *
 * It is one block of memory with no pointers: a header, each tile's first layer, then all that the
 * layers refer to, in no fixed order. */
#ifndef FWR_RIG_WARP_MAP_H
#define FWR_RIG_WARP_MAP_H

#include "rig/warp/geometry.h"

#define FWR_TILE_WIDTH 64
#define FWR_TILE_HEIGHT 32
#define FWR_TILE_SAMPLES (FWR_TILE_WIDTH * FWR_TILE_HEIGHT)

#define FWR_CUBIC_TERMS 10
#define FWR_OPAQUE 255

/* Offsets into a warp count units of this many bytes, a cache line on CUDA. Zero means none. */
#define FWR_WARP_UNIT 128

/* The lens of a tile that has no layer. */
#define FWR_NO_LENS 0xffU

typedef struct fwr_layer {
    uint32_t lens;
    uint32_t next; /* the tile's next layer */
    /* For each sample, row by row, a byte: how far it covers what is below, out of FWR_OPAQUE.
     * With none, the layer covers all. */
    uint32_t alphas;
    uint32_t places; /* for each sample, row by row, a point; with none, the cubic gives them */
    /* For x and for y, the terms 1, v, v², v³, u, uv, uv², u², u²v, u³. Both u and v run from -1
     * to 1 between the tile's edges. */
    float cubic[2][FWR_CUBIC_TERMS];
} fwr_layer;

typedef struct fwr_warp {
    /* Units that the building has asked for, besides the header and the first layers. A tile that
     * finds no room is left empty, and this says how much a second try needs. */
    unsigned long long asked;
    char padding[FWR_WARP_UNIT - sizeof(unsigned long long)];
} fwr_warp;

/* The units of a warp that its header and first layers take. */
FWR_INLINE uint32_t fwr_warp_fixed_units(int tile_count) {
    return (uint32_t)FWR_DIV_UP(sizeof(fwr_warp) + tile_count * sizeof(fwr_layer), FWR_WARP_UNIT);
}

FWR_INLINE const void *fwr_warp_at(const fwr_warp *warp, uint32_t offset) {
    return (const char *)warp + (size_t)offset * FWR_WARP_UNIT;
}

FWR_INLINE const fwr_layer *fwr_warp_tile(const fwr_warp *warp, int tile) {
    return (const fwr_layer *)(warp + 1) + tile;
}

/* NULL after the last. */
FWR_INLINE const fwr_layer *fwr_layer_next(const fwr_warp *warp, const fwr_layer *layer) {
    return layer->next ? (const fwr_layer *)fwr_warp_at(warp, layer->next) : NULL;
}

/* Every kernel blends by this formula, in which 257 / 65536 stands for 1 / 255. */
FWR_INLINE uint8_t fwr_cover(unsigned below, unsigned above, unsigned alpha) {
    return (uint8_t)(((below * (FWR_OPAQUE - alpha) + above * alpha + 128) * 257) >> 16);
}

FWR_INLINE float fwr_tile_u(int x) {
    return (float)(2 * x + 1 - FWR_TILE_WIDTH) * (1.0F / FWR_TILE_WIDTH);
}

FWR_INLINE float fwr_tile_v(int y) {
    return (float)(2 * y + 1 - FWR_TILE_HEIGHT) * (1.0F / FWR_TILE_HEIGHT);
}

/* A cubic along one row of its tile: the terms 1, u, u², u³. */
typedef struct fwr_curve {
    float term[4];
} fwr_curve;

FWR_INLINE fwr_curve fwr_cubic_row(const float *c, float v) {
    const fwr_curve curve = {{((c[3] * v + c[2]) * v + c[1]) * v + c[0],
                              (c[6] * v + c[5]) * v + c[4], c[8] * v + c[7], c[9]}};

    return curve;
}

FWR_INLINE float fwr_curve_at(fwr_curve curve, float u) {
    return ((curve.term[3] * u + curve.term[2]) * u + curve.term[1]) * u + curve.term[0];
}

FWR_INLINE fwr_xy fwr_cubic_at(const fwr_layer *layer, float u, float v) {
    const fwr_xy point = {fwr_curve_at(fwr_cubic_row(layer->cubic[0], v), u),
                          fwr_curve_at(fwr_cubic_row(layer->cubic[1], v), u)};

    return point;
}

/* Samples of a plane, along x and along y. They may lie past its edges. */
typedef struct fwr_taps {
    int first[2], last[2];
} fwr_taps;

/* Holds all that bilinear reads at the cubic's places take in, since neither u nor v exceeds 1. */
FWR_INLINE fwr_taps fwr_cubic_taps(const fwr_layer *layer) {
    fwr_taps taps;

    for (int axis = 0; axis < 2; axis++) {
        const float *terms = layer->cubic[axis];
        float reach = 0.05F; /* for rounding */

        for (int i = 1; i < FWR_CUBIC_TERMS; i++)
            reach += fabsf(terms[i]);
        taps.first[axis] = (int)floorf(terms[0] - 0.5F - reach);
        taps.last[axis] = (int)floorf(terms[0] - 0.5F + reach) + 1;
    }
    return taps;
}

/* The place in the lens's plane of the tile's sample (x, y). */
FWR_INLINE fwr_xy fwr_layer_place(const fwr_warp *warp, const fwr_layer *layer, int x, int y) {
    if (layer->places)
        return ((const fwr_xy *)fwr_warp_at(warp, layer->places))[y * FWR_TILE_WIDTH + x];
    return fwr_cubic_at(layer, fwr_tile_u(x), fwr_tile_v(y));
}

/* Where a tile lies: in which grid, and its samples there. */
typedef struct fwr_tile {
    int grid;
    int x, y, width, height;
} fwr_tile;

FWR_INLINE fwr_tile fwr_tile_of(const fwr_warp_grid *grids, int index) {
    const int which = index >= grids[1].first_tile;
    const fwr_warp_grid *grid = &grids[which];
    const int x = (index - grid->first_tile) % grid->columns * FWR_TILE_WIDTH;
    const int y = (index - grid->first_tile) / grid->columns * FWR_TILE_HEIGHT;
    const fwr_tile tile = {which, x, y, FWR_MIN(grid->width - x, FWR_TILE_WIDTH),
                           FWR_MIN(grid->height - y, FWR_TILE_HEIGHT)};

    return tile;
}

#endif
