/* The CPU's kernels for one layer of one tile, in plain C and in AVX2. */
#ifndef FWR_STAGES_STITCH_WARP_CPU_H
#define FWR_STAGES_STITCH_WARP_CPU_H

#include "rig/warp/map.h"

/* The planes of a frame that belong to one grid: Y, or U and V. */
typedef struct fwr_channels {
    uint8_t *data[2];
    ptrdiff_t stride[2];
    int count;
    int step; /* bytes from a sample to the next: 2 if the channels are interleaved */
    int width, height;
} fwr_channels;

/* A whole tile of each channel, row by row. */
typedef struct fwr_painted_tile {
    _Alignas(64) uint8_t samples[2][FWR_TILE_SAMPLES];
} fwr_painted_tile;

/* Room for the part of a source that one layer reads, in pairs of a sample and the one below it. */
#define FWR_STAGING_WIDTH 256
#define FWR_STAGING_HEIGHT 128

typedef struct fwr_staging {
    /* The extra half row puts the two channels in different sets of the cache. */
    _Alignas(64) uint16_t pairs[2][FWR_STAGING_WIDTH * FWR_STAGING_HEIGHT + FWR_STAGING_WIDTH / 2];
} fwr_staging;

typedef struct fwr_layer_kernels {
    /* Reads the source bilinearly at each of the layer's places, clamped to its edges. */
    void (*sample)(const fwr_warp *warp, const fwr_layer *layer, const fwr_channels *source,
                   fwr_staging *staging, fwr_painted_tile *to);
    /* fwr_cover() on a tile of one channel. */
    void (*cover)(uint8_t *below, const uint8_t *above, const uint8_t *alphas);
    /* Writes the patch to its place in the picture. */
    void (*store)(const fwr_painted_tile *from, fwr_tile tile, const fwr_channels *picture);
} fwr_layer_kernels;

extern const fwr_layer_kernels fwr_plain_layer_kernels;

#ifdef __x86_64__
extern const fwr_layer_kernels fwr_avx2_layer_kernels;
void fwr_sample_layer_avx2(const fwr_warp *warp, const fwr_layer *layer, const fwr_channels *source,
                           fwr_staging *staging, fwr_painted_tile *to);
#endif

#endif
