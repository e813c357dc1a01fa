/* Turns a macroblock's syntax elements (7.3.4, 7.3.5) into bins (9.3.2), each with its context
 * (9.3.3.1). That needs no state of the arithmetic coder, so all segments go side by side. */
#ifndef FWR_CODEC_H264_BINARISE_H
#define FWR_CODEC_H264_BINARISE_H

#include "codec/h264/geometry.h"
#include "codec/h264/packed.h"

/* ctxIdxOffset of Table 9-34, for chroma with the ctxBlockCatOffset of Table 9-40. */
enum {
    CTX_I_MB_TYPE = 3,
    CTX_P_SKIP = 11,
    CTX_P_MB_TYPE = 14,
    CTX_P_INTRA_TYPE = 17,
    CTX_B_SKIP = 24,
    CTX_B_MB_TYPE = 27,
    CTX_B_INTRA_TYPE = 32,
    CTX_MVD_X = 40,
    CTX_MVD_Y = 47,
    CTX_QP_DELTA = 60,
    CTX_CHROMA_PRED_MODE = 64,
    CTX_PREV_PRED_MODE = 68,
    CTX_REM_PRED_MODE = 69,
    CTX_LUMA_PATTERN = 73,
    CTX_CHROMA_PATTERN = 77,
    CTX_DC_CODED = 97,
    CTX_AC_CODED = 101,
    CTX_DC_SIGNIFICANT = 149,
    CTX_AC_SIGNIFICANT = 152,
    CTX_DC_LAST = 210,
    CTX_AC_LAST = 213,
    CTX_DC_LEVEL = 257,
    CTX_AC_LEVEL = 266,
    CTX_END_OF_SLICE = 276,
    CTX_TRANSFORM_8X8 = 399,
    CTX_8X8_SIGNIFICANT = 402,
    CTX_8X8_LAST = 417,
    CTX_8X8_LEVEL = 426,
    CTX_BYPASS = FWR_H264_CONTEXTS
};

/* A bin is 2 * ctxIdx + binVal. */
typedef struct bin_writer {
    uint32_t *bins;
    int count;
    bool counts_only;
} bin_writer;

FWR_INLINE void put(bin_writer *w, int context, bool bin) {
    if (!w->counts_only)
        w->bins[w->count] = (uint32_t)(2 * context + bin);
    w->count++;
}

/* The suffix of UEGk, 9.3.2.3. */
FWR_INLINE void put_exp_golomb(bin_writer *w, int value, int k) {
    for (; value >= 1 << k; k++) {
        put(w, CTX_BYPASS, true);
        value -= 1 << k;
    }
    put(w, CTX_BYPASS, false);
    while (k--)
        put(w, CTX_BYPASS, value >> k & 1);
}

/* The significance map and the levels of a coded block, 7.3.5.3.3. */
FWR_INLINE void put_block(bin_writer *w, const fwr_h264_job *job, const fwr_h264_residual *residual,
                          int block) {
    const bool luma = block < FWR_H264_FIRST_AC, dc = block >= FWR_H264_FIRST_DC;
    const int16_t *levels = &residual->levels[first_level(block)];
    const int level_context = luma ? CTX_8X8_LEVEL : dc ? CTX_DC_LEVEL : CTX_AC_LEVEL;
    uint64_t significant = residual->significant[block];
    const int last = highest_bit64(significant);
    int equal_to_1 = 0, greater_than_1 = 0;

    for (int i = 0; i <= last && i < (luma ? 63 : dc ? 3 : 14); i++) {
        const bool flag = significant >> i & 1;

        put(w,
            luma ? CTX_8X8_SIGNIFICANT + job->tables->significant_8x8[i]
                 : (dc ? CTX_DC_SIGNIFICANT : CTX_AC_SIGNIFICANT) + i,
            flag);
        if (flag)
            put(w,
                luma ? CTX_8X8_LAST + job->tables->last_8x8[i]
                     : (dc ? CTX_DC_LAST : CTX_AC_LAST) + i,
                i == last);
    }
    while (significant) {
        const int i = highest_bit64(significant), level = levels[i], minus1 = abs(level) - 1;

        significant ^= (uint64_t)1 << i;
        put(w, level_context + (greater_than_1 ? 0 : min_of(4, 1 + equal_to_1)), minus1 > 0);
        for (int bin = 1; bin <= min_of(minus1, 13); bin++)
            put(w, level_context + 5 + min_of(4 - dc, greater_than_1), bin < minus1);
        if (minus1 >= 14)
            put_exp_golomb(w, minus1 - 14, 0);
        put(w, CTX_BYPASS, level < 0);
        equal_to_1 += minus1 == 0;
        greater_than_1 += minus1 > 0;
    }
}

FWR_INLINE bool is_skipped(const fwr_h264_macroblock *mb) {
    return mb->direct && !mb->coded_blocks;
}

/* CodedBlockPatternLuma and CodedBlockPatternChroma */
FWR_INLINE int luma_pattern(const fwr_h264_macroblock *mb) {
    return mb->coded_blocks & 15;
}

FWR_INLINE int chroma_pattern(const fwr_h264_macroblock *mb) {
    return mb->coded_blocks >> FWR_H264_FIRST_AC & 255 ? 2
                                                       : mb->coded_blocks >> FWR_H264_FIRST_DC != 0;
}

FWR_INLINE bool has_8x8_transform(const fwr_h264_macroblock *mb) {
    return !mb->motion.lists || luma_pattern(mb);
}

/* A macroblock, and those to its left and above, which are NULL if they are not available. */
typedef struct neighbourhood {
    const fwr_h264_macroblock *mb, *a, *b;
} neighbourhood;

/* Tables 9-36 to 9-39. The only intra type is I_NxN, whose bin string is 0. */
FWR_INLINE void put_mb_type(bin_writer *w, fwr_h264_slice_type type, neighbourhood n) {
    const int lists = n.mb->motion.lists;

    if (type == FWR_H264_I) {
        put(w, CTX_I_MB_TYPE, false);
        return;
    }
    if (type == FWR_H264_P) {
        put(w, CTX_P_MB_TYPE, !lists);
        put(w, lists ? CTX_P_MB_TYPE + 1 : CTX_P_INTRA_TYPE, false);
        if (lists)
            put(w, CTX_P_MB_TYPE + 2, false);
        return;
    }

    put(w, CTX_B_MB_TYPE + (n.a && !n.a->direct) + (n.b && !n.b->direct), !n.mb->direct);
    if (n.mb->direct)
        return;

    const bool one_list = lists == 1 || lists == 2;
    put(w, CTX_B_MB_TYPE + 3, !one_list);
    if (one_list) {
        put(w, CTX_B_MB_TYPE + 5, lists == 2);
        return;
    }
    /* B_Bi_16x16 goes on with 0000, and the prefix of an intra type with 1101. */
    FWR_UNROLLED (i, 4)
        put(w, CTX_B_MB_TYPE + (i ? 5 : 4), !lists && i != 2);
    if (!lists)
        put(w, CTX_B_INTRA_TYPE, false);
}

FWR_INLINE void put_intra_modes(bin_writer *w, neighbourhood n) {
    const int chroma = n.mb->intra_chroma_pred_mode;

    for (int block = 0; block < 4; block++) {
        const int mode = n.mb->intra_modes >> 4 * block & 15,
                  predicted = n.mb->predicted_modes >> 4 * block & 15;

        put(w, CTX_PREV_PRED_MODE, mode == predicted);
        for (int bit = 0; mode != predicted && bit < 3; bit++)
            put(w, CTX_REM_PRED_MODE, (mode - (mode > predicted)) >> bit & 1);
    }
    put(w,
        CTX_CHROMA_PRED_MODE + (n.a && n.a->intra_chroma_pred_mode) +
            (n.b && n.b->intra_chroma_pred_mode),
        chroma > 0);
    for (int bin = 1; bin <= min_of(chroma, 2); bin++)
        put(w, CTX_CHROMA_PRED_MODE + 3, bin < chroma);
}

FWR_INLINE int mvd_component(const fwr_h264_macroblock *mb, int list, bool vertical) {
    return !mb || is_skipped(mb) ? 0 : vertical ? mb->mvd[list].y : mb->mvd[list].x;
}

/* 9.3.2.3 and 9.3.3.1.1.7 */
FWR_INLINE void put_mvd(bin_writer *w, neighbourhood n, int list, bool vertical) {
    const int mvd = mvd_component(n.mb, list, vertical), size = abs(mvd);
    const int around =
        abs(mvd_component(n.a, list, vertical)) + abs(mvd_component(n.b, list, vertical));
    const int context = vertical ? CTX_MVD_Y : CTX_MVD_X;

    put(w, context + (around > 2) + (around > 32), size > 0);
    for (int bin = 1; bin <= min_of(size, 8); bin++)
        put(w, context + min_of(bin + 2, 6), bin < size);
    if (size >= 9)
        put_exp_golomb(w, size - 9, 3);
    if (size)
        put(w, CTX_BYPASS, mvd < 0);
}

/* condTermFlagA + 2 * condTermFlagB for block `k` of a 2x2 group, from flags for each block. */
FWR_INLINE int context_in_group(int own, int a, int b, int k) {
    return ((k & 1 ? own : a) >> (k ^ 1) & 1) + 2 * ((k & 2 ? own : b) >> (k ^ 2) & 1);
}

/* 9.3.3.1.1.4 */
FWR_INLINE void put_coded_block_pattern(bin_writer *w, neighbourhood n) {
    const int luma = luma_pattern(n.mb), chroma = chroma_pattern(n.mb);
    const int chroma_a = n.a ? chroma_pattern(n.a) : 0, chroma_b = n.b ? chroma_pattern(n.b) : 0;

    FWR_UNROLLED (k, 4)
        put(w,
            CTX_LUMA_PATTERN + context_in_group(~luma, n.a ? ~luma_pattern(n.a) : 0,
                                                n.b ? ~luma_pattern(n.b) : 0, k),
            luma >> k & 1);
    put(w, CTX_CHROMA_PATTERN + (chroma_a > 0) + 2 * (chroma_b > 0), chroma > 0);
    if (chroma)
        put(w, CTX_CHROMA_PATTERN + 4 + (chroma_a > 1) + 2 * (chroma_b > 1), chroma > 1);
}

/* From mb_skip_flag to mb_qp_delta. */
FWR_INLINE void put_header(bin_writer *w, fwr_h264_slice_type type, neighbourhood n) {
    const int lists = n.mb->motion.lists;
    const int transform_context =
        CTX_TRANSFORM_8X8 + (n.a && has_8x8_transform(n.a)) + (n.b && has_8x8_transform(n.b));

    if (type != FWR_H264_I)
        put(w,
            (type == FWR_H264_P ? CTX_P_SKIP : CTX_B_SKIP) + (n.a && !is_skipped(n.a)) +
                (n.b && !is_skipped(n.b)),
            is_skipped(n.mb));
    if (is_skipped(n.mb))
        return;

    put_mb_type(w, type, n);
    if (!lists) {
        put(w, transform_context, true);
        put_intra_modes(w, n);
    }
    for (int i = 0; i < 4 && !(type == FWR_H264_B && n.mb->direct); i++) {
        if (lists >> i / 2 & 1)
            put_mvd(w, n, i / 2, i % 2);
    }
    put_coded_block_pattern(w, n);
    if (lists && luma_pattern(n.mb))
        put(w, transform_context, true);
    if (n.mb->coded_blocks)
        put(w, CTX_QP_DELTA, false);
}

/* 9.3.3.1.1.9 */
FWR_INLINE void put_coded_block_flag(bin_writer *w, neighbourhood n, int block) {
    const int absent = n.mb->motion.lists ? 0 : ~0, own = n.mb->coded_blocks;
    const int a = n.a ? n.a->coded_blocks : absent, b = n.b ? n.b->coded_blocks : absent;
    const int group = block & ~3;

    put(w,
        block >= FWR_H264_FIRST_DC
            ? CTX_DC_CODED + (a >> block & 1) + 2 * (b >> block & 1)
            : CTX_AC_CODED + context_in_group(own >> group, a >> group, b >> group, block & 3),
        own >> block & 1);
}

/* The last segment also has end_of_slice_flag. */
FWR_INLINE void put_segment(bin_writer *w, const fwr_h264_job *job, int index, int segment) {
    const int mb_x = index % job->mb_width, mb_y = index / job->mb_width;
    const fwr_h264_macroblock *mb = &job->current.macroblocks[index];
    const neighbourhood n = {mb, mb_x ? mb - 1 : NULL,
                             has_row_above(job, mb_y) ? mb - job->mb_width : NULL};
    const bool chroma = segment == FWR_H264_SEGMENTS - 1;

    if (segment == 0) {
        put_header(w, job->type, n);
        return;
    }

    /* Luma and chroma share the loop, so that their threads in a warp stay together. */
    const int blocks = !chroma ? 1 : chroma_pattern(mb) == 2 ? 10 : 2 * chroma_pattern(mb);
    for (int i = 0; i < blocks; i++) {
        const int block = !chroma ? segment - 1
                          : i < 2 ? FWR_H264_FIRST_DC + i
                                  : FWR_H264_FIRST_AC + i - 2;

        if (chroma)
            put_coded_block_flag(w, n, block);
        if (mb->coded_blocks >> block & 1)
            put_block(w, job, &job->residuals[index], block);
    }
    if (chroma)
        put(w, CTX_END_OF_SLICE,
            mb_x + 1 == job->mb_width &&
                (mb_y + 1 == job->mb_height || !has_row_above(job, mb_y + 1)));
}

/* A thread for each segment, with those of one kind together. A level is below 4096 even at QP 0,
 * and so has at most 40 bins. The longest segment, with 128 levels, thus fits a count and a batch.
 */
FWR_INLINE void count_bins(const fwr_h264_job *job, int index, char *scratch) {
    const int macroblock = index % macroblock_count(job), segment = index / macroblock_count(job);
    bin_writer counter = {NULL, 0, true};

    (void)scratch;
    put_segment(&counter, job, macroblock, segment);
    job->bin_counts[FWR_H264_SEGMENTS * macroblock + segment] = (uint16_t)counter.count;
}

#endif
