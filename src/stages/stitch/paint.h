/* What the host and the CUDA kernels that paint a picture agree on. */
#ifndef FWR_STAGES_STITCH_PAINT_H
#define FWR_STAGES_STITCH_PAINT_H

#include "rig/warp.h"

/* A block paints a tile, and each thread 16 samples of a row. */
#define FWR_PAINT_THREADS (FWR_TILE_SAMPLES / 16)

typedef struct fwr_paint_args {
    const fwr_warp *warp;
    fwr_warp_grid grid[2];
    uint8_t *planes[3];
    int strides[3];
    uint32_t black; /* of the luma */
    uint64_t textures[FWR_RIG_MAX_LENSES][3];
} fwr_paint_args;

#endif
