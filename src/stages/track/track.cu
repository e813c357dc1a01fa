/* The tracker on CUDA: a thread for each pixel of a pyramid, and a warp for each patch. */
#include "stages/track/patch.h"
#include "stages/track/pyramid.h"

template <int level>
static __device__ void build_pixel(const fwr_track_args &args, int picture, int x, int y) {
    const fwr_track_level *levels = args.pictures[picture].levels;
    int sum = 0;

    if (x >= levels[level].width || y >= levels[level].height)
        return;
    for (int down = 0; down < fwr_pyramid_taps(level); down++) {
        const int row = FWR_CLAMP(fwr_pyramid_source(level, y, down), 0, levels->height - 1);
        const uint8_t *pixels = args.inputs[picture] + (size_t)row * args.strides[picture];

        FWR_UNROLLED (across, fwr_pyramid_taps(level))
            sum += fwr_pyramid_weight(level, down) * fwr_pyramid_weight(level, across) *
                   pixels[FWR_CLAMP(fwr_pyramid_source(level, x, across), 0, levels->width - 1)];
    }
    args.pyramids[1][levels[level].offset + y * levels[level].width + x] =
        fwr_pyramid_pixel(level, sum);
}

extern "C" __global__ void fwr_track_pyramid(const __grid_constant__ fwr_track_args args) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;

    build_pixel<0>(args, blockIdx.z, x, y);
    build_pixel<1>(args, blockIdx.z, x, y);
    build_pixel<2>(args, blockIdx.z, x, y);
}

extern "C" __global__ void __launch_bounds__(FWR_TRACK_WARPS *FWR_WARP_SIZE)
    fwr_track_patches(const __grid_constant__ fwr_track_args args) {
    __shared__ fwr_patch_work work[FWR_TRACK_WARPS];
    const int warp = threadIdx.x / FWR_WARP_SIZE, index = blockIdx.x * FWR_TRACK_WARPS + warp;

    if (index < FWR_CORRESPONDENCES)
        fwr_track_patch_at(&args, index, &work[warp]);
}

/* Keeps this frame's pyramids for the next. */
extern "C" __global__ void fwr_track_keep(const __grid_constant__ fwr_track_args args) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;

    if (i < args.pyramid_size / (int)sizeof(uint4))
        ((uint4 *)args.pyramids[0])[i] = ((const uint4 *)args.pyramids[1])[i];
}
