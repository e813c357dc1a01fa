/* What the host and the CUDA kernels that paint a picture agree on. */
#ifndef FWR_STAGES_STITCH_WARP_PAINT_H
#define FWR_STAGES_STITCH_WARP_PAINT_H

#include "stages/stitch/warp/hints.h"

/* A thread paints 16 samples in each of this many rows, and a block this many tiles. */
#define FWR_PAINT_ROWS 2
#define FWR_PAINT_TILES 2
#define FWR_PAINT_THREADS (FWR_TILE_SAMPLES / 16 / FWR_PAINT_ROWS) /* of a tile */

typedef struct fwr_paint_source {
    uint64_t textures[3];
    /* The same planes, for prefetching. */
    const uint8_t *luma;
    uint32_t chroma[2];  /* bytes from `luma` */
    uint32_t strides[2]; /* of luma and chroma */
} fwr_paint_source;

typedef struct fwr_paint_args {
    const fwr_warp *warp;
    const fwr_hints *hints;
    fwr_warp_grid grid[2];
    uint8_t *planes[3];
    int strides[3];
    int tile_count;
    uint32_t black; /* of the luma */
    fwr_paint_source sources[FWR_RIG_MAX_LENSES];
} fwr_paint_args;

#endif
