/* A lookup table on CUDA: a thread for each chroma sample and the pixels that share it. */
#include "apply.h"

extern "C" __global__ void lut(const __grid_constant__ fwr_lut_args args) {
    const int column = blockIdx.x * blockDim.x + threadIdx.x;
    const int row = blockIdx.y * blockDim.y + threadIdx.y;

    if (column < fwr_lut_columns(&args) && row < fwr_lut_rows(&args))
        fwr_lut_block(&args, column, row);
}
