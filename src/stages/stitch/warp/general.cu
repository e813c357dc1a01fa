/* The general painter's kernels: for a warp that is built, and for a view that moves. */
#include "stages/stitch/warp/general_alpha.h"

/* A block to a tile. */
extern "C" __global__ void __launch_bounds__(FWR_FILTERING_THREADS)
    fwr_paint_general(const __grid_constant__ fwr_general_args args) {
    const int tile = (int)blockIdx.x;

    fwr_general_paint(&args, args.job.warp, fwr_warp_tile(args.job.warp, tile), tile);
}

extern "C" __global__ void __launch_bounds__(FWR_FILTERING_THREADS)
    fwr_paint_alpha(const __grid_constant__ fwr_general_args args) {
    const int tile = (int)blockIdx.x;

    fwr_general_paint_alpha(&args, args.job.warp, fwr_warp_tile(args.job.warp, tile), tile);
}

/* A block to each lone warp. */
template <bool alpha>
static __device__ __forceinline__ void paint_moving(const fwr_general_args &args) {
    __shared__ fwr_tile_work work;
    __shared__ fwr_warp_args job;

    if (threadIdx.x == 0)
        job = fwr_block_args(&args, (int)blockIdx.x);
    for (int tile = (int)blockIdx.x; tile < args.job.geometry.tile_count; tile += (int)gridDim.x) {
        fwr_build_lone_tile(&job, tile, &work);
        if (alpha)
            fwr_general_paint_alpha(&args, job.warp, fwr_warp_tile(job.warp, 0), tile);
        else
            fwr_general_paint(&args, job.warp, fwr_warp_tile(job.warp, 0), tile);
    }
}

extern "C" __global__ void __launch_bounds__(FWR_GENERAL_THREADS)
    fwr_paint_moving(const __grid_constant__ fwr_general_args args) {
    paint_moving<false>(args);
}

extern "C" __global__ void __launch_bounds__(FWR_GENERAL_THREADS)
    fwr_paint_moving_alpha(const __grid_constant__ fwr_general_args args) {
    paint_moving<true>(args);
}
