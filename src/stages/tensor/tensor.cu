/* A tensor on CUDA: a block for each tile. */
#include "stages/tensor/tile.h"

extern "C" __global__ void __launch_bounds__(FWR_TENSOR_THREADS)
    tensor_tiles(const __grid_constant__ fwr_tensor_args args) {
    __shared__ fwr_tensor_tile tile;

    fwr_tensor_write_tile(&args, blockIdx.x, blockIdx.y, &tile);
}
