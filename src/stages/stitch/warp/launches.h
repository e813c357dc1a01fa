/* The shapes of the stitcher's launches, which its host code and its kernels agree on. */
#ifndef FWR_STAGES_STITCH_WARP_LAUNCHES_H
#define FWR_STAGES_STITCH_WARP_LAUNCHES_H

/* A block of the warp paints so many rows of a tile's cells, with a CUDA warp for each. */
#define FWR_WARP_ROWS 2

/* The count of blocks is a prime, so that it shares no factor with a row of cells. */
#define FWR_TRACED_THREADS 128
#define FWR_TRACED_BLOCKS 521

#endif
