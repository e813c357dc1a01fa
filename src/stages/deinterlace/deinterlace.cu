/* Deinterlacing on CUDA: a thread for one sample of each plane. */
#include "stages/deinterlace/median.h"

extern "C" __global__ void deinterlace(const __grid_constant__ fwr_deinterlace_args args) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x;
    const int y = blockIdx.y * blockDim.y + threadIdx.y;

    for (int plane = 0; plane < FWR_FILTER_PLANES; plane++) {
        if (x < args.samples[plane] && y < args.rows[plane])
            fwr_deinterlace_span(&args, plane, y, x, x + 1);
    }
}
