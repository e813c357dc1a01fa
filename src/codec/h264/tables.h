/* The standard's tables, in the form in which the kernels look them up. */
#ifndef FWR_CODEC_H264_TABLES_H
#define FWR_CODEC_H264_TABLES_H

#include <stdint.h>

enum {
    FWR_H264_QPS = 52,
    FWR_H264_CONTEXTS = 436, /* up to those of 8x8 blocks in frame macroblocks */

    /* The reference samples of Intra_8x8 run up the left side, through the corner and along the
     * top. Each predicted sample is one of them, a 2-tap or a 3-tap filter of them, or the DC. */
    FWR_H264_CORNER = 8,
    FWR_H264_EDGE = 25,
    FWR_H264_TWO_TAP = FWR_H264_EDGE,       /* of that sample and the next */
    FWR_H264_THREE_TAP = 2 * FWR_H264_EDGE, /* centred on that sample */
    FWR_H264_DC = 3 * FWR_H264_EDGE,
};

/* Coefficients are in raster order. */
typedef struct fwr_h264_qp_table {
    uint32_t reciprocal_8x8[64], reciprocal_4x4[16]; /* of the step; see quantise() */
    int32_t scale_8x8[64], scale_4x4[16];            /* normAdjust << (qP / 6), 8.5.9 */
    uint8_t alpha, beta, tc0[3];                     /* Tables 8-16 and 8-17; tc0 by bS - 1 */
} fwr_h264_qp_table;

/* A context's state is 2 * pStateIdx + valMPS. */
typedef struct fwr_h264_tables {
    fwr_h264_qp_table qp[FWR_H264_QPS];
    uint32_t range_lps[64]; /* Table 9-44, with a byte for each qCodIRangeIdx */
    /* Table 9-45, applied to a state for n bins up to 4: by 1 << n | bins, with the first lowest.
     */
    uint8_t state_after[128][32];
    uint8_t initial_state[2][FWR_H264_QPS][FWR_H264_CONTEXTS]; /* I slices, then the others */
    uint8_t significant_8x8[64], last_8x8[64];                 /* ctxIdxInc, Table 9-43 */
    uint8_t scan_8x8[64];                                      /* by raster position, Table 8-13 */
    uint8_t intra_8x8[9][64]; /* by mode and raster position: which value predicts it */
} fwr_h264_tables;

void fwr_h264_tables_init(fwr_h264_tables *tables);

/* QPc for qPI, Table 8-15. */
int fwr_h264_chroma_qp(int qp);

#endif
