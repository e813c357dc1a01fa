/* Builds a warp on the card, a block to a tile. */
#include "rig/warp_build.h"

extern "C" __global__ void fwr_build_warp(const __grid_constant__ fwr_warp_job job) {
    __shared__ fwr_tile_work work;

    fwr_warp_build_tile(&job, (int)blockIdx.x, &work);
}
