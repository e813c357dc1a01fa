/* Builds dense maps, and applies them plane by plane. */
#include "remap.h"

#include "gpu.h"
#include "workload.h"

#include <stdlib.h>

static plane_map create_plane(int lens_side, bool chroma) {
    const int height = chroma ? lens_side / 2 : lens_side;
    const size_t bytes = 2 * (size_t)height * (size_t)height * sizeof(float);
    const plane_map map = {2 * height, height, (void *)gpu_alloc(bytes), (void *)gpu_alloc(bytes)};
    float *x = bench_alloc(bytes), *y = bench_alloc(bytes);

    workload_two_lens_maps(lens_side, chroma, x, y);
    gpu_write(map.x, x, bytes);
    gpu_write(map.y, y, bytes);
    free(x);
    free(y);
    return map;
}

frame_map remap_create(int lens_side) {
    return (frame_map){create_plane(lens_side, false), create_plane(lens_side, true)};
}

void remap_frame(const frame_map *map, plane_remapper *remap, uint8_t *to, const uint8_t *from,
                 void *stream) {
    const size_t u = (size_t)map->luma.width * (size_t)map->luma.height, v = u + u / 4;

    remap(&map->luma, to, from, stream);
    remap(&map->chroma, to + u, from + u, stream);
    remap(&map->chroma, to + v, from + v, stream);
}

void remap_plane(const plane_map *given, uint8_t *to, const uint8_t *from, void *stream) {
    static void *kernel;
    plane_map map = *given;

    if (!kernel)
        kernel = gpu_kernel("remap");
    gpu_launch(kernel, map.width, map.height, stream,
               (void *[]){&to, &from, &map.x, &map.y, &map.width, &map.height});
}
