/* What the encoder's kernels read and write. Clause numbers in this folder are those of ITU-T
 * H.264.
 *
 * Every macroblock is Intra_8x8, or one 16x16 partition with reference index 0, and all luma has
 * the 8x8 transform. Slices are whole rows of macroblocks, and a picture has one QP. */
#ifndef FWR_CODEC_H264_JOB_H
#define FWR_CODEC_H264_JOB_H

#include "codec/h264/tables.h"

#include <stdalign.h>
#include <stdbool.h>
#include <stddef.h>

/* slice_type, Table 7-6 */
typedef enum fwr_h264_slice_type {
    FWR_H264_P,
    FWR_H264_B,
    FWR_H264_I
} fwr_h264_slice_type;

enum {
    FWR_H264_MARGIN = 32, /* luma samples around a reference picture */
    FWR_H264_MAX_SLICE_ROWS = 16,
    FWR_H264_INTERPOLATED_ROWS = 8, /* by one thread */
    FWR_H264_CHROMA_QP_OFFSET = -2,

    /* The runs of syntax elements of a macroblock that are binarised side by side: its header, four
     * luma blocks, and chroma. */
    FWR_H264_SEGMENTS = 6,

    /* The blocks of a macroblock's residual, in this order. */
    FWR_H264_FIRST_AC = 4,  /* after luma: four of Cb and four of Cr */
    FWR_H264_FIRST_DC = 12, /* Cb, Cr */
    FWR_H264_BLOCKS = 14,
    FWR_H264_LEVELS = 4 * 64 + 8 * 16 + 2 * 4,

    /* Values of `intra_modes`: all DC, which an inter macroblock counts as (8.3.2.1); and that of
     * an intra macroblock until it is coded. */
    FWR_H264_INTER_MODES = 0x2222,
    FWR_H264_PENDING_MODES = 0xffff,

    /* Bins that the arithmetic encoder takes at a time, and the 16-bit digits that they can make:
     * no bin renormalises by more than 7. */
    FWR_H264_BATCH = 65536,
    FWR_H264_DIGITS = FWR_H264_BATCH * 7 / 16 + 8,

    /* Bytes of bitstream for each macroblock of a slice that one run of the CABAC kernel gives. */
    FWR_H264_PAGE_BYTES = 160
};

/* In quarter samples. */
typedef struct fwr_h264_mv {
    alignas(4) int16_t x;
    int16_t y;
} fwr_h264_mv;

typedef struct fwr_h264_motion {
    fwr_h264_mv mv[2]; /* zero for a list that is not used */
    int lists;         /* predFlagL0 in bit 0 and predFlagL1 in bit 1; 0 is intra */
} fwr_h264_motion;

typedef struct fwr_h264_macroblock {
    alignas(16) fwr_h264_motion motion;
    fwr_h264_mv mvd[2];
    uint16_t intra_modes;     /* Intra8x8PredMode, four bits for each block */
    uint16_t predicted_modes; /* predIntra8x8PredMode, likewise */
    uint16_t coded_blocks;    /* a bit for each block that has a level other than 0 */
    uint8_t intra_chroma_pred_mode;
    bool direct; /* its motion is that of P_Skip or B_Skip */
} fwr_h264_macroblock;

typedef struct fwr_h264_residual {
    uint64_t significant[FWR_H264_BLOCKS]; /* a bit for each level other than 0 */
    int16_t levels[FWR_H264_LEVELS];       /* in scan order; valid only where significant */
} fwr_h264_residual;

/* The result of a search for an 8x8 block of a downscaled picture. */
typedef struct fwr_h264_match {
    fwr_h264_mv mv;                  /* at full size */
    uint16_t inter_cost, intra_cost; /* SAD from the reference, and from the block's mean */
} fwr_h264_match;

/* The result of a macroblock's motion search. */
typedef struct fwr_h264_estimate {
    fwr_h264_mv mv[2];
    uint16_t satd[4]; /* by fwr_h264_motion.lists */
} fwr_h264_estimate;

/* How hard a frame is to code: sums of the costs of its matches. */
typedef struct fwr_h264_complexity {
    uint64_t intra;
    uint64_t inter;  /* from the frame before, with each block at most its intra cost */
    uint64_t motion; /* |x| + |y| in samples, of the blocks that are better predicted from there */
} fwr_h264_complexity;

/* The working memory of a slice's arithmetic encoder. */
typedef struct fwr_h264_batch {
    uint32_t bins[FWR_H264_BATCH + 1]; /* and one to read ahead */
    uint32_t digits[FWR_H264_DIGITS];  /* of codILow, the most significant first, with carries above
                                          bit 15 */
} fwr_h264_batch;

typedef struct fwr_h264_slice_size {
    uint32_t bytes, bins;
} fwr_h264_slice_size;

/* Sizes are those of whole macroblocks. */
typedef struct fwr_h264_picture {
    uint8_t *source;        /* NV12, with no padding */
    uint8_t *downscaled[2]; /* the source's luma at a quarter and a sixteenth of its sides */

    /* The reconstruction, at its first sample. Luma has a margin, and is followed by the planes of
     * half samples b, h and j (Figure 8-4). Chroma is interleaved. */
    uint8_t *luma, *chroma;
    fwr_h264_macroblock *macroblocks;
} fwr_h264_picture;

/* The weights of the decisions. Rates are in sixteenths of a bit. */
typedef struct fwr_h264_tuning {
    int lambda;       /* SATD per bit, in sixteenths */
    int intra_rate;   /* what an intra macroblock costs more than a skipped one */
    int skip_rate;    /* what a residual must save to be worth losing a skip */
    int level_lambda; /* squared error per bit, in 1/1024 of the squared quantiser step */
    int rounding[2];  /* up to a level of 1, and to larger ones; in 1/64 of a step */
} fwr_h264_tuning;

/* The argument of every kernel. */
typedef struct fwr_h264_job {
    int mb_width, mb_height;
    int stride, plane_size; /* of the reconstruction's luma */
    const fwr_h264_tables *tables;

    fwr_h264_slice_type type;
    int slice_rows, strip_width; /* in macroblocks */
    int qp, chroma_qp;
    int max_mv_y; /* in whole samples */
    fwr_h264_tuning tuning;

    fwr_h264_picture current, reference[2];
    fwr_h264_match *matches[2]; /* for each downscaled picture: those of list 0, then of list 1 */
    fwr_h264_estimate *estimates;
    fwr_h264_residual *residuals;
    uint16_t *bin_counts;    /* for each segment */
    uint32_t *bin_offsets;   /* within the slice, with one more at its end */
    fwr_h264_batch *batches; /* for each slice */

    /* The frame to import: NV12 of any alignment. */
    const uint8_t *input[2];
    ptrdiff_t input_stride[2];
    int input_width, input_height;

    /* In pinned host memory. */
    fwr_h264_complexity *complexity;
    fwr_h264_slice_size *slice_sizes;
    uint8_t *bitstream; /* a slice's page lies at its first macroblock's place */
    int page;
} fwr_h264_job;

#endif
