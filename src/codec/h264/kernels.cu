/* The encoder's kernels on CUDA. */
#include "codec/h264/cabac.h"
#include "codec/h264/deblock.h"
#include "codec/h264/intra.h"
#include "codec/h264/kernels.h"
#include "codec/h264/lookahead.h"
#include "codec/h264/mode_decision.h"

#define ENTRY_POINT(function, unit, threads, scratch_type)                           \
    extern "C" __global__ void __launch_bounds__(threads)                            \
        h264_##function(const __grid_constant__ fwr_h264_job job, int count) {       \
        __shared__ scratch_type scratch[FWR_H264_PER_BLOCK(unit, threads)];          \
        const int own = threadIdx.x / (threads / FWR_H264_PER_BLOCK(unit, threads)); \
        const int index = blockIdx.x * FWR_H264_PER_BLOCK(unit, threads) + own;      \
                                                                                     \
        if (index < count)                                                           \
            function(&job, index, &scratch[own]);                                    \
    }

FWR_H264_KERNELS(ENTRY_POINT)
