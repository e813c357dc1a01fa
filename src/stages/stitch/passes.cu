/* The passes as kernels, with a warp to an item, and the kernel that paints traced samples. */
#include "stages/stitch/passes.h"
#include "stages/stitch/warp/launches.h"
#include "stages/stitch/warp/traced.h"

/* It keeps a thread to 128 registers. */
#define BLOCKS_PER_SM 16

/* With one warp to a block, nvcc knows that its item is uniform, which halves the registers. */
#define PASS_KERNEL(name, work)                                                \
    extern "C" __global__ void __launch_bounds__(FWR_WARP_SIZE, BLOCKS_PER_SM) \
        fwr_stitch_##name(const __grid_constant__ fwr_stitch_args args) {      \
        __shared__ work scratch;                                               \
                                                                               \
        fwr_pass_##name(&args, blockIdx.x, &scratch);                          \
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
