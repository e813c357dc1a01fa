/* A conversion as plain data, which the CPU and CUDA kernels both follow.
 *
 * An image has up to four channels: Y, U, V or R, G, B, and alpha. Each output sample is an affine
 * combination of the input's channels, after those have been resampled to that sample's position.
 * So chroma is filtered once, straight from its old grid to its new one, and rounded once. */
#ifndef FWR_STAGES_CONVERT_PLAN_H
#define FWR_STAGES_CONVERT_PLAN_H

#include "stages/filter/sample.h"

enum {
    FWR_ALPHA = 3, /* the channel */
    FWR_CHROMA_TAPS = 4
};

/* The nth sample of a row is `offset` + n * `step` bytes in. A channel that is absent has no step.
 */
typedef struct fwr_channel_layout {
    int plane, offset, step;
} fwr_channel_layout;

/* How channels share planes. RGB and BGR differ only in their channels' offsets. */
typedef enum fwr_packing {
    FWR_PACKING_PLANAR,
    FWR_PACKING_PLANAR_FLOAT,
    FWR_PACKING_GRAY,
    FWR_PACKING_SEMI_PLANAR, /* U and V interleaved */
    FWR_PACKING_SEMI_PLANAR_10,
    FWR_PACKING_422,
    FWR_PACKING_RGB,
    FWR_PACKING_RGBA
} fwr_packing;

typedef struct fwr_convert_format {
    fwr_channel_layout channel[4];
    fwr_packing packing;
    fwr_sample_type type;
    int chroma_shift_x, chroma_shift_y;
    int chroma_width, chroma_height; /* of channels 1 and 2 */
} fwr_convert_format;

/* A tent filter along one axis, between grids of equal density or a ratio of two. */
typedef struct fwr_chroma_axis {
    int up, down; /* 1 when upsampling, or downsampling */
    /* For even and odd samples, which differ only when upsampling. They start at
     * fwr_chroma_start(). */
    float weight[2][FWR_CHROMA_TAPS];
    int first[2], taps; /* the weights that are not zero */
} fwr_chroma_axis;

typedef struct fwr_chroma_filter {
    fwr_chroma_axis x, y;
} fwr_chroma_filter;

/* What the CUDA kernels between packed RGB and 4:2:0 take in place of parts of the plan. A pair is
 * two 16-bit weights, the first in the low half. */
typedef struct fwr_rgb_420 {
    /* From RGB. Luma is in 16.16 fixed point, for a pixel that starts on an even or an odd byte. */
    uint32_t luma_pairs[2][2], luma_bias;
    uint32_t row_pairs[2]; /* in eighths */
    /* To RGB, from centred samples: the first byte depends on one chroma channel, the third on the
     * other, and green on both. */
    float luma_zero, luma_coefficient, outer_coefficient[2], green_coefficient[2];
    int first_takes_u;
} fwr_rgb_420;

typedef struct fwr_convert_plan {
    int width, height;
    fwr_convert_format from, to;
    /* From the grid of the input's channels 1 and 2 to that of the pixels, and to that of the
     * output's channels 1 and 2. Chroma depends on channel 0 only if that is red, on the same
     * grid. */
    fwr_chroma_filter to_pixels, to_chroma;
    float matrix[3][4]; /* [output][input], in code values; the last column is the bias */
    int copied[3];      /* whether that channel is copied bit for bit */
    fwr_rgb_420 rgb_420;
} fwr_convert_plan;

/* The kernel's arguments. */
typedef struct fwr_convert_args {
    fwr_planes from, to;
    fwr_convert_plan plan;
} fwr_convert_args;

/* A CUDA thread converts a run of pixels in each of two rows, or repacks a run of bytes. */
enum {
    FWR_CONVERT_RUN = 8,
    FWR_CONVERT_WARPS = 4, /* of a block, one below the other */
    FWR_REPACK_RUN = 16
};

/* The input sample under the first weight of output sample `i`; it may lie outside the picture. */
FWR_INLINE int fwr_chroma_start(const fwr_chroma_axis *axis, int i) {
    return ((i >> axis->up) << axis->down) - 1;
}

/* Only tags change then, so nothing is clamped. */
FWR_INLINE int fwr_keeps_floats(const fwr_convert_plan *plan) {
    return plan->from.type == FWR_SAMPLE_FLOAT && plan->to.type == FWR_SAMPLE_FLOAT;
}

/* Lanes at each end of a warp that only fetch chroma for their neighbours. */
FWR_INLINE int fwr_convert_halo_lanes(const fwr_convert_plan *plan) {
    const int luma_takes_chroma = plan->matrix[0][1] != 0 || plan->matrix[0][2] != 0;

    return plan->to_chroma.x.taps > 1 || (luma_takes_chroma && plan->to_pixels.x.taps > 1);
}

#ifndef __CUDACC__
#include "frame/format.h"

void fwr_convert_plan_make(const fwr_format *from, const fwr_format *to, fwr_convert_plan *plan);
#endif

#endif
