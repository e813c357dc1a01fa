/* The shapes of the stitcher's launches, which its host code and its kernels agree on. */
#ifndef FWR_STAGES_STITCH_LAUNCHES_H
#define FWR_STAGES_STITCH_LAUNCHES_H

/* Each warp of a pass's block has an item. */
#define FWR_PASS_WARPS 2

/* The count of blocks is a prime, so that it shares no factor with a row of cells. */
#define FWR_TRACED_THREADS 128
#define FWR_TRACED_BLOCKS 521

#endif
