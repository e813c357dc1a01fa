/* A resize as plain data, which the CPU and CUDA kernels both follow.
 *
 * Each plane is filtered vertically (the first pass) and then horizontally (the second), a tile of
 * the output at a time. The sums of the first pass stay in cache or shared memory, a chunk of
 * columns at a time. A tile is as wide as lets its columns fit one chunk; at extreme ratios they
 * take several. */
#ifndef FWR_STAGES_SCALE_PLAN_H
#define FWR_STAGES_SCALE_PLAN_H

#include "stages/filter/sample.h"

enum {
    FWR_SCALE_BAND = 8,             /* rows of a tile */
    FWR_SCALE_CHUNK = 512,          /* input samples */
    FWR_SCALE_TILE = 1024,          /* the most output samples in a tile's row */
    FWR_SCALE_THREADS = 128,        /* of a CUDA block */
    FWR_SCALE_ALIGN = 8,            /* on CUDA, a chunk starts on a multiple of this */
    FWR_SCALE_WEIGHT_ONE = 1 << 14, /* in fixed point */

    /* Halving has a CUDA kernel of its own, in which every sample has the same weights. */
    FWR_HALVE_TAPS = 8,
    FWR_HALVE_BEFORE = 3, /* taps before input sample 2n, for output sample n */
    FWR_HALVE_RUN = 8,    /* bytes that a thread writes in each of its rows */
    FWR_HALVE_THREAD_ROWS = 4,
    FWR_HALVE_WARPS = 4 /* of a block, one below the other */
};

/* Output element n is the sum of `taps` input elements from first[n] on, all inside the picture. */
typedef struct fwr_scale_axis {
    const int *first;
    const float *weights;  /* [tap][n] */
    const uint32_t *pairs; /* [tap / 2][n]: the same in fixed point, an even tap in the low half */
    int from_count, count, taps;
    int pitch; /* of the tables: `count`, rounded up to whole bands with zeros */
} fwr_scale_axis;

typedef struct fwr_scale_plane {
    fwr_scale_axis x, y;
    int channels;
    int tile_width; /* in elements */
    float halve_x[FWR_HALVE_TAPS];
    uint32_t halve_y[FWR_HALVE_TAPS / 2]; /* as `pairs` */
} fwr_scale_plane;

typedef struct fwr_scale_plan {
    fwr_scale_plane plane[FWR_FILTER_PLANES];
    fwr_bands bands;
} fwr_scale_plan;

/* The kernel's arguments. */
typedef struct fwr_scale_args {
    fwr_planes from, to;
    fwr_scale_plan plan;
} fwr_scale_args;

#endif
