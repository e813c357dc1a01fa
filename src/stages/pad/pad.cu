/* Padding on CUDA: a thread for four bytes of a row in each plane. */
#include "stages/pad/plan.h"

extern "C" __global__ void pad(const __grid_constant__ fwr_pad_args args) {
    const int word = blockIdx.x * blockDim.x + threadIdx.x;
    const int y = blockIdx.y * blockDim.y + threadIdx.y;

    for (int index = 0; index < FWR_FILTER_PLANES; index++) {
        uint32_t bytes = 0;

        if (4 * word >= args.plane[index].columns || y >= args.plane[index].rows)
            continue;
        for (int i = 0; i < 4; i++)
            bytes |= (uint32_t)fwr_pad_byte(&args, index, 4 * word + i, y) << 8 * i;
        ((uint32_t *)fwr_planes_row(&args.to, index, y))[word] = bytes;
    }
}
