/* Samples and planes as the built-in filters' kernels see them, in C and in CUDA. */
#ifndef FWR_STAGES_FILTER_SAMPLE_H
#define FWR_STAGES_FILTER_SAMPLE_H

#include "base/arith.h"

#include <stddef.h>
#include <stdint.h>

/* The low three bits are the size in bytes. Kernels compute on floats that hold code values. */
typedef enum fwr_sample_type {
    FWR_SAMPLE_8 = 1,      /* 0 to 255 */
    FWR_SAMPLE_10 = 2,     /* 0 to 1023, at the top of 16 bits */
    FWR_SAMPLE_16 = 8 | 2, /* 0 to 65535 */
    FWR_SAMPLE_FLOAT = 4   /* 0 to 1, and beyond unless it is converted */
} fwr_sample_type;

#define FWR_SAMPLE_BYTES(type) ((int)(type)&7)

enum {
    FWR_WARP = 32, /* threads of a CUDA warp */
    FWR_FILTER_PLANES = 4,
    FWR_SAMPLE_10_SHIFT = 6
};

typedef struct fwr_planes {
    uint8_t *data[FWR_FILTER_PLANES];
    ptrdiff_t stride[FWR_FILTER_PLANES];
} fwr_planes;

FWR_INLINE uint8_t *fwr_planes_row(const fwr_planes *planes, int plane, int y) {
#ifdef __CUDACC__
    /* A pool's strides are short and positive, which makes this one instruction. */
    return planes->data[plane] + (uint64_t)(uint32_t)y * (uint32_t)planes->stride[plane];
#else
    return planes->data[plane] + y * planes->stride[plane];
#endif
}

/* Work is divided into bands of rows, which are numbered through all planes. */
typedef struct fwr_bands {
    int first[FWR_FILTER_PLANES]; /* of each plane; `count` for one that the format lacks */
    int count;
} fwr_bands;

FWR_INLINE int fwr_plane_of_band(const fwr_bands *bands, int band) {
    return (band >= bands->first[1]) + (band >= bands->first[2]) + (band >= bands->first[3]);
}

FWR_INLINE float fwr_sample_max(fwr_sample_type type) {
    return type == FWR_SAMPLE_8    ? 255.0F
           : type == FWR_SAMPLE_10 ? 1023.0F
           : type == FWR_SAMPLE_16 ? 65535.0F
                                   : 1.0F;
}

#endif
