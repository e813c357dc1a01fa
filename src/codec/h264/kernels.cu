/* The encoder's kernels on CUDA. */
#include "codec/h264/cabac.h"
#include "codec/h264/deblock.h"
#include "codec/h264/intra.h"
#include "codec/h264/kernels.h"
#include "codec/h264/lookahead.h"
#include "codec/h264/mode_decision.h"

/* Its argument is the start of an fwr_h264_work. */
#define ENTRY_POINT(function, unit, threads, scratch_type, max_jobs)                   \
    typedef struct {                                                                   \
        int counts[FWR_H264_MAX_JOBS];                                                 \
        fwr_h264_job jobs[max_jobs];                                                   \
    } function##_work;                                                                 \
                                                                                       \
    extern "C" __global__ void __launch_bounds__(threads)                              \
        h264_##function(const __grid_constant__ function##_work work) {                \
        __shared__ scratch_type scratch[FWR_H264_PER_BLOCK(unit, threads)];            \
        const int job = (max_jobs) > 1 ? blockIdx.y : 0;                               \
        const int own = threadIdx.x / ((threads) / FWR_H264_PER_BLOCK(unit, threads)); \
        const int index = blockIdx.x * FWR_H264_PER_BLOCK(unit, threads) + own;        \
                                                                                       \
        if (index < work.counts[job])                                                  \
            function(&work.jobs[job], index, &scratch[own]);                           \
    }

FWR_H264_KERNELS(ENTRY_POINT)
