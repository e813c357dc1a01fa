/* The baselines' way to stitch two lenses in I420: dense maps on the GPU, and no blending. */
#ifndef BENCH_REMAP_H
#define BENCH_REMAP_H

#include <stdint.h>

typedef struct plane_map {
    int width, height;
    float *x, *y; /* on the GPU */
} plane_map;

typedef struct frame_map {
    plane_map luma, chroma;
} frame_map;

typedef void plane_remapper(const plane_map *map, uint8_t *to, const uint8_t *from, void *stream);

frame_map remap_create(int lens_side);

/* Queues the three planes of a frame on the GPU. */
void remap_frame(const frame_map *map, plane_remapper *remap, uint8_t *to, const uint8_t *from,
                 void *stream);

/* With the benchmark's own kernel. */
plane_remapper remap_plane;

#endif
