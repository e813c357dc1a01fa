/* The passes as kernels, with a warp to an item, and the kernel that paints traced samples. */
#include "stages/stitch/launches.h"
#include "stages/stitch/passes.h"
#include "stages/stitch/warp/traced.h"

#define PASS_KERNEL(name, work)                                                 \
    extern "C" __global__ void __launch_bounds__(FWR_PASS_WARPS *FWR_WARP_SIZE) \
        fwr_stitch_##name(const __grid_constant__ fwr_stitch_args args) {       \
        __shared__ work scratch[FWR_PASS_WARPS];                                \
        const int warp = threadIdx.x / FWR_WARP_SIZE;                           \
        const int item = blockIdx.x * FWR_PASS_WARPS + warp;                    \
                                                                                \
        if (item < args.items)                                                  \
            fwr_pass_##name(&args, item, &scratch[warp]);                       \
    }

FWR_PASSES(PASS_KERNEL)

/* Traced cells are few and lie together, so neighbours go to different blocks. */
extern "C" __global__ void __launch_bounds__(FWR_TRACED_THREADS, 4)
    fwr_stitch_traced(const __grid_constant__ fwr_stitch_args args) {
    __shared__ bool traced[FWR_TRACED_THREADS];
    const int cells = args.plan.tile_count * FWR_TILE_CELLS;

    for (int first = blockIdx.x; first < cells; first += gridDim.x * FWR_TRACED_THREADS) {
        const int own = first + threadIdx.x * gridDim.x;

        traced[threadIdx.x] = own < cells && fwr_may_be_traced(&args, own);
        if (!__syncthreads_or(traced[threadIdx.x]))
            continue;
        for (int i = 0; i < FWR_TRACED_THREADS; i++) {
            if (traced[i])
                fwr_paint_traced_cell(&args, first + i * gridDim.x);
        }
        __syncthreads();
    }
}
