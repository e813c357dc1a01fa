/* The list of the encoder's kernels, from which both devices make their entry points. */
#ifndef FWR_CODEC_H264_KERNELS_H
#define FWR_CODEC_H264_KERNELS_H

#include "codec/h264/job.h"

#define FWR_H264_MAX_JOBS 4

/* A launch works on the indices below each job's count. A kernel takes only as many jobs as it can.
 */
typedef struct fwr_h264_work {
    int counts[FWR_H264_MAX_JOBS];
    fwr_h264_job jobs[FWR_H264_MAX_JOBS];
} fwr_h264_work;

/* What works on one index, with one scratch structure. */
typedef enum fwr_h264_unit {
    FWR_H264_THREAD,
    FWR_H264_WARP,
    FWR_H264_BLOCK,
    FWR_H264_ROWS /* a block with a warp for each row of a slice */
} fwr_h264_unit;

/* X(function, unit, the most threads of a block, scratch type, the most jobs of a launch) */
#define FWR_H264_KERNELS(X)                                       \
    X(import_frame, FWR_H264_THREAD, 256, char, 1)                \
    X(downscale, FWR_H264_THREAD, 256, char, 1)                   \
    X(match_sixteenth, FWR_H264_WARP, 128, match_scratch, 1)      \
    X(match_quarter, FWR_H264_WARP, 128, match_scratch, 1)        \
    X(sum_complexity, FWR_H264_BLOCK, 256, complexity_scratch, 1) \
    X(search_motion, FWR_H264_WARP, 128, search_scratch, 1)       \
    X(decide_modes, FWR_H264_ROWS, 512, decision_scratch, 1)      \
    X(derive_mvd, FWR_H264_THREAD, 128, char, 1)                  \
    X(code_inter, FWR_H264_WARP, 128, residual_scratch, 1)        \
    X(code_intra, FWR_H264_BLOCK, 512, intra_scratch, 1)          \
    X(deblock, FWR_H264_THREAD, 128, deblock_scratch, 1)          \
    X(interpolate, FWR_H264_THREAD, 128, char, 1)                 \
    X(count_bins, FWR_H264_THREAD, 128, char, 1)                  \
    X(encode_slice, FWR_H264_BLOCK, 768, cabac_scratch, FWR_H264_MAX_JOBS)

#define FWR_H264_KERNEL_ID(function, unit, threads, scratch, max_jobs) FWR_H264_##function,
typedef enum fwr_h264_kernel {
    FWR_H264_KERNELS(FWR_H264_KERNEL_ID) FWR_H264_KERNEL_COUNT
} fwr_h264_kernel;

/* The indices that one block of `threads` works on. */
#define FWR_H264_PER_BLOCK(unit, threads) \
    ((unit) == FWR_H264_THREAD ? (threads) : (unit) == FWR_H264_WARP ? (threads) / 32 : 1)

#endif
