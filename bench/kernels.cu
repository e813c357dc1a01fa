/* The kernels of the baselines, and the one that benchmarks hand to frameweir. */
#include "hash.h"

#include <frameweir/kernel_args.h>

extern "C" __global__ void hash_stage(const __grid_constant__ fwr_kernel_args args) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x;
    const int y = blockIdx.y * blockDim.y + threadIdx.y;

    if (x >= args.output.width || y >= args.output.height)
        return;

    const unsigned *from = FWR_ROW(const unsigned, args.input[0], 0, y);
    unsigned *to = FWR_ROW(unsigned, args.output, 0, y);
    to[x] = hash_pixel(from[x], *FWR_VALUES(int, args));
}

/* The same work with as few arguments as can be, which makes a plain launch as cheap as can be. */
extern "C" __global__ void hash_plain(unsigned *to, const unsigned *from, int width, int height,
                                      int rounds) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x;
    const int y = blockIdx.y * blockDim.y + threadIdx.y;

    if (x < width && y < height)
        to[y * width + x] = hash_pixel(from[y * width + x], rounds);
}

/* Bilinear, between two planes of one size. */
extern "C" __global__ void remap(unsigned char *to, const unsigned char *from, const float *map_x,
                                 const float *map_y, int width, int height) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x;
    const int y = blockIdx.y * blockDim.y + threadIdx.y;

    if (x >= width || y >= height)
        return;

    const float u = map_x[y * width + x], v = map_y[y * width + x];
    const int left = min(max((int)u, 0), width - 2), top = min(max((int)v, 0), height - 2);
    const unsigned char *at = from + top * width + left;
    const float upper = at[0] + (u - left) * (at[1] - at[0]);
    const float lower = at[width] + (u - left) * (at[width + 1] - at[width]);

    to[y * width + x] = (unsigned char)__float2uint_rn(upper + (v - top) * (lower - upper));
}
