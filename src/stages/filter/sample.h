/* Samples and planes as the built-in filters' kernels see them, in C and in CUDA. */
#ifndef FWR_STAGES_FILTER_SAMPLE_H
#define FWR_STAGES_FILTER_SAMPLE_H

#include "base/arith.h"

#include <stddef.h>
#include <stdint.h>

/* The value is the size in bytes. Kernels compute on floats in the sample's own units. */
typedef enum fwr_sample_type {
    FWR_SAMPLE_8 = 1,    /* 0 to 255 */
    FWR_SAMPLE_10 = 2,   /* 0 to 1023, at the top of 16 bits */
    FWR_SAMPLE_FLOAT = 4 /* 0 to 1 */
} fwr_sample_type;

enum {
    FWR_FILTER_PLANES = 3,
    FWR_SAMPLE_10_SHIFT = 6
};

typedef struct fwr_planes {
    uint8_t *data[FWR_FILTER_PLANES];
    ptrdiff_t stride[FWR_FILTER_PLANES];
} fwr_planes;

FWR_INLINE uint8_t *fwr_planes_row(const fwr_planes *planes, int plane, int y) {
    return planes->data[plane] + y * planes->stride[plane];
}

/* Written so that a NaN becomes 0. */
FWR_INLINE float fwr_saturate(float value, float top) {
    const float positive = value > 0.0F ? value : 0.0F;

    return positive < top ? positive : top;
}

FWR_INLINE uint8_t fwr_round_8(float value) {
    return (uint8_t)(int)fwr_saturate(value + 0.5F, 255.0F);
}

FWR_INLINE uint16_t fwr_round_10(float value) {
    return (uint16_t)((int)fwr_saturate(value + 0.5F, 1023.0F) << FWR_SAMPLE_10_SHIFT);
}

#endif
