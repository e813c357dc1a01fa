/* Cubic interpolation, for the host and the CUDA kernels. */
#ifndef FWR_STAGES_FILTER_CUBIC_H
#define FWR_STAGES_FILTER_CUBIC_H

#include "base/arith.h"

/* The Catmull-Rom weights of four samples, for a position that is `t` past the second. */
FWR_INLINE void fwr_cubic_weights(float t, float *weights) {
    weights[0] = ((1 - 0.5F * t) * t - 0.5F) * t;
    weights[1] = (1.5F * t - 2.5F) * t * t + 1;
    weights[2] = ((2 - 1.5F * t) * t + 0.5F) * t;
    weights[3] = (0.5F * t - 0.5F) * t * t;
}

#endif
