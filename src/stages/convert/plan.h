/* A conversion as plain data, which the CPU and CUDA kernels both follow.
 *
 * An image has up to four channels: Y, U, V or R, G, B, and alpha. Each output sample is an affine
 * mix of the input's channels, after those have been resampled to where that sample lies. So chroma
 * is filtered once, straight from its old grid to its new one, and rounded once. */
#ifndef FWR_STAGES_CONVERT_PLAN_H
#define FWR_STAGES_CONVERT_PLAN_H

#include "stages/filter/sample.h"

enum {
    FWR_ALPHA = 3, /* the channel */
    FWR_CHROMA_TAPS = 4
};

/* The nth sample of a row is `offset` + n * `step` bytes in. A channel that is absent has no step.
 */
typedef struct fwr_channel {
    int plane, offset, step;
} fwr_channel;

typedef struct fwr_convert_side {
    fwr_channel channel[4];
    int type; /* an fwr_sample_type */
    int chroma_shift_x, chroma_shift_y;
    int chroma_width, chroma_height; /* of channels 1 and 2 */
} fwr_convert_side;

/* A tent filter along one axis, between grids that are as dense as each other or differ by two. */
typedef struct fwr_chroma_axis {
    int up, down; /* 1 if the new grid is the denser, or the coarser */
    int taps;
    int first[2]; /* for even and odd samples, which differ only going up */
    float weight[2][FWR_CHROMA_TAPS];
} fwr_chroma_axis;

typedef struct fwr_chroma_filter {
    fwr_chroma_axis x, y;
} fwr_chroma_filter;

typedef struct fwr_convert_plan {
    int width, height;
    fwr_convert_side from, to;
    /* From the grid of the input's channels 1 and 2 to that of the pixels, and to that of the
     * output's channels 1 and 2. Chroma takes from channel 0 only if that is red, on the same grid.
     */
    fwr_chroma_filter to_pixels, to_chroma;
    float mix[3][4]; /* [output][input], in the samples' own units; the last column is added */
    int copied[3];   /* whether that channel comes through bit for bit */
} fwr_convert_plan;

/* The parameter of every CUDA kernel. */
typedef struct fwr_convert_args {
    fwr_planes from, to;
    fwr_convert_plan plan;
} fwr_convert_args;

/* The first input sample of output sample `i`, which may lie outside the picture. */
FWR_INLINE int fwr_chroma_first(const fwr_chroma_axis *axis, int i) {
    return ((i >> axis->up) << axis->down) + axis->first[i & axis->up];
}

#ifndef __CUDACC__
#include "device/device.h"

void fwr_convert_plan_make(const fwr_format *from, const fwr_format *to, fwr_convert_plan *plan);
void fwr_convert_on_cpu(const fwr_device *device, fwr_convert_args *args);
#endif

#endif
