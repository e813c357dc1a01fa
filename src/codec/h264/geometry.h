/* Where things lie in a job's pictures and arrays. */
#ifndef FWR_CODEC_H264_GEOMETRY_H
#define FWR_CODEC_H264_GEOMETRY_H

#include "base/arith.h"
#include "codec/h264/job.h"

typedef struct fwr_h264_extent {
    int width, height;
} fwr_h264_extent;

FWR_INLINE int macroblock_count(const fwr_h264_job *job) {
    return job->mb_width * job->mb_height;
}

FWR_INLINE int list_count(const fwr_h264_job *job) {
    return job->type == FWR_H264_B ? 2 : 1;
}

FWR_INLINE int slice_count(const fwr_h264_job *job) {
    return FWR_DIV_UP(job->mb_height, job->slice_rows);
}

FWR_INLINE int rows_of_slice(const fwr_h264_job *job, int slice) {
    return FWR_MIN(job->slice_rows, job->mb_height - slice * job->slice_rows);
}

/* The mode decision cuts each slice into this many. */
FWR_INLINE int strip_count(const fwr_h264_job *job) {
    return FWR_DIV_UP(job->mb_width, job->strip_width);
}

/* 6.4.8: the row above is available only within the slice. */
FWR_INLINE bool has_row_above(const fwr_h264_job *job, int mb_y) {
    return mb_y % job->slice_rows != 0;
}

/* The stride of the source and of the reconstruction's chroma. */
FWR_INLINE int coded_width(const fwr_h264_job *job) {
    return 16 * job->mb_width;
}

FWR_INLINE int coded_height(const fwr_h264_job *job) {
    return 16 * job->mb_height;
}

FWR_INLINE uint8_t *source_luma(const fwr_h264_job *job, int x, int y) {
    return job->current.source + (y * coded_width(job) + x);
}

/* `x` counts bytes. */
FWR_INLINE uint8_t *source_chroma(const fwr_h264_job *job, int x, int y) {
    return source_luma(job, x, coded_height(job) + y);
}

/* Rows are whole words, and follow each other with no gap. */
FWR_INLINE fwr_h264_extent downscaled_size(const fwr_h264_job *job, int level) {
    const fwr_h264_extent size = {level ? FWR_ROUND_UP(job->mb_width, 4) : 4 * job->mb_width,
                                  level ? job->mb_height : 4 * job->mb_height};

    return size;
}

/* The 8x8 blocks of a downscaled picture. */
FWR_INLINE fwr_h264_extent match_grid(const fwr_h264_job *job, int level) {
    const int side = level ? 8 : 2;
    const fwr_h264_extent size = {FWR_DIV_UP(job->mb_width, side),
                                  FWR_DIV_UP(job->mb_height, side)};

    return size;
}

FWR_INLINE int match_count(const fwr_h264_job *job, int level) {
    return match_grid(job, level).width * match_grid(job, level).height;
}

/* The index of a block's first level. */
FWR_INLINE int first_level(int block) {
    return block < FWR_H264_FIRST_AC   ? 64 * block
           : block < FWR_H264_FIRST_DC ? 256 + 16 * (block - FWR_H264_FIRST_AC)
                                       : 384 + 4 * (block - FWR_H264_FIRST_DC);
}

#endif
