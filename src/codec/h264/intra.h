/* Intra prediction, 8.3, and the choice of its modes. It runs after a picture's inter macroblocks
 * have been reconstructed, so that only intra macroblocks wait for each other. */
#ifndef FWR_CODEC_H264_INTRA_H
#define FWR_CODEC_H264_INTRA_H

#include "base/block.h"
#include "codec/h264/residual.h"

enum {
    INTRA_WARPS = 16,
    INTRA_MODES = 9,
    INTRA_DC = 2,
    /* Masks of the Intra_8x8 modes that need only one side. */
    MODES_FROM_ABOVE = 1 << 0 | 1 << 3 | 1 << 7,
    MODES_FROM_LEFT = 1 << 1 | 1 << 8,
    MODE_BITS = 4 /* about what a mode costs more than the predicted one */
};

/* intra_chroma_pred_mode, Table 7-16 */
enum {
    CHROMA_DC,
    CHROMA_HORIZONTAL,
    CHROMA_VERTICAL,
    CHROMA_PLANE
};

typedef struct intra_warp_scratch {
    residual_scratch residual;
    uint8_t unfiltered[FWR_H264_EDGE];
    uint8_t values[FWR_H264_DC + 1];
    uint8_t chroma_edge[2][17]; /* up the left side, the corner, and along the top */
    uint16_t costs[4 * INTRA_MODES];
} intra_warp_scratch;

typedef struct intra_scratch {
    intra_warp_scratch warps[INTRA_WARPS];
    int chosen[INTRA_WARPS]; /* the macroblock that each warp codes in this step, or -1 */
} intra_scratch;

/* A block's place, and which of its neighbours are available. */
typedef struct intra_block {
    int mb_x, mb_y, x, y;
    bool left, above, above_right;
} intra_block;

/* 8.3.2.2 and 8.3.2.2.1, and from them every value that a mode can predict. */
FWR_INLINE void prepare_intra_8x8(const fwr_h264_job *job, intra_block b, intra_warp_scratch *s) {
    uint32_t sum = 0;

    FWR_EACH_LANE (i) {
        const int x = b.x + min_of(max_of(i - FWR_H264_CORNER - 1, -1), b.above_right ? 15 : 7);
        const int y = b.y + max_of(FWR_H264_CORNER - 1 - i, -1);

        if (i >= FWR_H264_EDGE)
            continue;
        if ((i <= FWR_H264_CORNER && !b.left) || (i >= FWR_H264_CORNER && !b.above))
            s->unfiltered[i] = 0;
        else if (x >= 0 && y >= 0)
            s->unfiltered[i] = s->residual.luma[y][x];
        else
            s->unfiltered[i] = job->current.luma[(16 * b.mb_y + y) * job->stride + 16 * b.mb_x + x];
    }
    FWR_EACH_LANE (i) {
        const int first = b.left ? 0 : FWR_H264_CORNER + 1,
                  last = b.above ? FWR_H264_EDGE - 1 : FWR_H264_CORNER - 1;

        if (i >= FWR_H264_EDGE)
            continue;
        s->values[i] = (uint8_t)((s->unfiltered[max_of(i - 1, first)] + 2 * s->unfiltered[i] +
                                  s->unfiltered[min_of(i + 1, last)] + 2) >>
                                 2);
        if (i >= first && i <= min_of(last, FWR_H264_CORNER + 8) && i != FWR_H264_CORNER)
            sum += s->values[i];
    }
    sum = fwr_warp_sum(sum);
    FWR_EACH_LANE (i) {
        const int shift = 2 + b.left + b.above;

        if (i == FWR_H264_EDGE)
            s->values[FWR_H264_DC] =
                (uint8_t)(shift > 2 ? (sum + (1U << (shift - 1))) >> shift : 128);
        if (i >= FWR_H264_EDGE)
            continue;

        const int before = s->values[max_of(i - 1, 0)],
                  after = s->values[min_of(i + 1, FWR_H264_EDGE - 1)];
        s->values[FWR_H264_TWO_TAP + i] = (uint8_t)((s->values[i] + after + 1) >> 1);
        s->values[FWR_H264_THREE_TAP + i] = (uint8_t)((before + 2 * s->values[i] + after + 2) >> 2);
    }
}

FWR_INLINE uint32_t predict_intra_word(const fwr_h264_job *job, const intra_warp_scratch *s,
                                       int mode, int x, int y) {
    const uint32_t indices = load_word(&job->tables->intra_8x8[mode][8 * y + x]);
    uint32_t word = 0;

    FWR_UNROLLED (i, 4)
        word |= (uint32_t)s->values[byte_of(indices, i)] << 8 * i;
    return word;
}

FWR_INLINE int choose_intra_8x8(const fwr_h264_job *job, intra_block b, int predicted,
                                intra_warp_scratch *s) {
    const int allowed = b.left && b.above ? (1 << INTRA_MODES) - 1
                                          : 1 << INTRA_DC | (b.above ? MODES_FROM_ABOVE : 0) |
                                                (b.left ? MODES_FROM_LEFT : 0);
    uint32_t best = UINT32_MAX;

    FWR_EACH_LANE (lane) {
        const int x = lane % 2 * 4, y = (lane & 2) * 2;
        uint32_t source[4], prediction[4];

        FWR_UNROLLED (r, 4)
            source[r] =
                load_word(source_luma(job, 16 * b.mb_x + b.x + x, 16 * b.mb_y + b.y + y + r));
        for (int i = lane; i < 4 * INTRA_MODES; i += FWR_WARP_SIZE) {
            FWR_UNROLLED (r, 4)
                prediction[r] = predict_intra_word(job, s, i / 4, x, y + r);
            s->costs[i] = (uint16_t)satd_4x4(source, prediction);
        }
    }
    FWR_EACH_LANE (mode) {
        if (!(allowed >> mode & 1))
            continue;

        const uint16_t *costs = &s->costs[4 * mode];
        const int cost = 16 * (costs[0] + costs[1] + costs[2] + costs[3]) +
                         (mode == predicted ? 0 : MODE_BITS * job->tuning.lambda);
        best = FWR_MIN(best, (uint32_t)(cost << 4 | mode));
    }
    return (int)(fwr_warp_min(best) & 15);
}

/* 8.3.4.1 to 8.3.4.3: the DC of the 4x4 block that has the sample. */
FWR_INLINE int chroma_dc(const uint8_t *corner, intra_block b, int x, int y) {
    const bool above = b.above && !(b.left && x < 4 && y >= 4),
               left = b.left && !(b.above && x >= 4 && y < 4);
    int sum = 2 * (above + left);

    FWR_UNROLLED (i, 4)
        sum += (above ? corner[1 + (x & 4) + i] : 0) + (left ? corner[-1 - (y & 4) - i] : 0);
    return above || left ? sum >> (1 + above + left) : 128;
}

/* 8.3.4.4 */
FWR_INLINE int chroma_plane(const uint8_t *corner, int x, int y) {
    int h = 0, v = 0;

    FWR_UNROLLED (i, 4) {
        h += (i + 1) * (corner[5 + i] - corner[3 - i]);
        v += (i + 1) * (corner[-5 - i] - corner[i - 3]);
    }
    return clip1((16 * (corner[-8] + corner[8]) + ((34 * h + 32) >> 6) * (x - 3) +
                  ((34 * v + 32) >> 6) * (y - 3) + 16) >>
                 5);
}

/* A lane has the word at the same place as in store_macroblock(). */
FWR_INLINE uint32_t predict_intra_chroma(const intra_warp_scratch *s, intra_block b, int mode,
                                         int lane) {
    uint32_t word = 0;

    FWR_UNROLLED (i, 4) {
        const uint8_t *corner = &s->chroma_edge[i % 2][8];
        const int x = lane % 4 * 2 + i / 2, y = lane / 4;
        const int sample = mode == CHROMA_DC           ? chroma_dc(corner, b, x, y)
                           : mode == CHROMA_HORIZONTAL ? corner[-1 - y]
                           : mode == CHROMA_VERTICAL   ? corner[1 + x]
                                                       : chroma_plane(corner, x, y);

        word |= (uint32_t)sample << 8 * i;
    }
    return word;
}

FWR_INLINE int choose_intra_chroma(const fwr_h264_job *job, intra_block b, intra_warp_scratch *s) {
    uint32_t best = UINT32_MAX;

    FWR_EACH_LANE (i) {
        const int x = max_of(i - 9, -1), y = max_of(7 - i, -1);
        const bool available = (x >= 0 || b.left) && (y >= 0 || b.above);

        FWR_UNROLLED (plane, 2) {
            if (i < 17)
                s->chroma_edge[plane][i] =
                    available ? job->current.chroma[(8 * b.mb_y + y) * coded_width(job) +
                                                    16 * b.mb_x + 2 * x + plane]
                              : 0;
        }
    }
    for (int mode = CHROMA_DC; mode <= CHROMA_PLANE; mode++) {
        uint32_t sad = 0;

        if ((mode & CHROMA_HORIZONTAL && !b.left) || (mode & CHROMA_VERTICAL && !b.above))
            continue;
        FWR_EACH_LANE (lane)
            sad = add_sad(
                sad, predict_intra_chroma(s, b, mode, lane),
                load_word(source_chroma(job, 16 * b.mb_x + lane % 4 * 4, 8 * b.mb_y + lane / 4)));

        const uint32_t cost =
            16 * fwr_warp_sum(sad) + (uint32_t)(mode ? 2 * job->tuning.lambda : 0);
        best = FWR_MIN(best, cost << 2 | (uint32_t)mode);
    }
    FWR_EACH_LANE (lane)
        store_word(&s->residual.chroma[lane / 4][lane % 4 * 4],
                   predict_intra_chroma(s, b, (int)(best & 3), lane));
    return (int)(best & 3);
}

FWR_INLINE void code_intra_macroblock(const fwr_h264_job *job, int mb_x, int mb_y,
                                      intra_warp_scratch *s) {
    const int index = mb_y * job->mb_width + mb_x, lambda = job->tuning.level_lambda;
    const intra_block whole = {mb_x, mb_y, 0, 0, mb_x > 0, has_row_above(job, mb_y), false};
    fwr_h264_macroblock *stored = &job->current.macroblocks[index];
    const int left_modes = whole.left ? stored[-1].intra_modes : 0;
    const int above_modes = whole.above ? stored[-job->mb_width].intra_modes : 0;
    int modes = 0, predicted_modes = 0, coded = 0;

    for (int k = 0; k < 4; k++) {
        const int x = k % 2 * 8, y = k / 2 * 8;
        const intra_block b = {mb_x,
                               mb_y,
                               x,
                               y,
                               whole.left || x,
                               whole.above || y,
                               y ? !x : whole.above && (!x || mb_x + 1 < job->mb_width)};
        /* 8.3.2.1 */
        const int predicted = b.left && b.above
                                  ? min_of((x ? modes : left_modes) >> 4 * (k ^ 1) & 15,
                                           (y ? modes : above_modes) >> 4 * (k ^ 2) & 15)
                                  : INTRA_DC;

        prepare_intra_8x8(job, b, s);

        const int mode = choose_intra_8x8(job, b, predicted, s);
        modes |= mode << 4 * k;
        predicted_modes |= predicted << 4 * k;
        FWR_EACH_LANE (lane) {
            if (lane < 16)
                store_word(&s->residual.luma[y + lane / 2][x + lane % 2 * 4],
                           predict_intra_word(job, s, mode, lane % 2 * 4, lane / 2));
        }
        transform_luma(job, mb_x, mb_y, 1 << k, &s->residual);
        coded |= prune(1 << k, lambda, 0, &s->residual);
        reconstruct_luma(job, coded & 1 << k, &s->residual, &job->residuals[index]);
    }

    const int chroma_mode = choose_intra_chroma(job, whole, s);
    transform_chroma(job, mb_x, mb_y, &s->residual);
    coded |= prune(CHROMA_BLOCKS, lambda, 0, &s->residual);
    reconstruct_chroma(job, coded, &s->residual, &job->residuals[index]);

    const fwr_h264_macroblock mb = {{{{0, 0}, {0, 0}}, 0},
                                    {{0, 0}, {0, 0}},
                                    (uint16_t)modes,
                                    (uint16_t)predicted_modes,
                                    0,
                                    (uint8_t)chroma_mode,
                                    false};
    FWR_EACH_LANE (lane) {
        if (lane == 0)
            *stored = mb;
    }
    store_macroblock(job, mb_x, mb_y, coded, &s->residual);
}

FWR_INLINE bool is_pending(const fwr_h264_macroblock *mb) {
    return mb->intra_modes == FWR_H264_PENDING_MODES;
}

/* The first of a warp's macroblocks that is pending and whose neighbours are not, or -1. Shares are
 * skewed so that the macroblocks of a wavefront's diagonal belong to different warps. */
FWR_INLINE int find_ready(const fwr_h264_job *job, int slice, int warp) {
    const int width = job->mb_width, columns = FWR_DIV_UP(width, INTRA_WARPS);
    uint32_t first = UINT32_MAX;

    FWR_EACH_LANE (lane) {
        for (int k = lane; k < columns * rows_of_slice(job, slice); k += FWR_WARP_SIZE) {
            const int row = k / columns,
                      x = k % columns * INTRA_WARPS + ((warp - 3 * row) & (INTRA_WARPS - 1));
            const int index = (slice * job->slice_rows + row) * width + x;

            if (x >= width || !is_pending(&job->current.macroblocks[index]))
                continue;

            const fwr_h264_macroblock *mb = &job->current.macroblocks[index];
            const bool waits =
                (x && is_pending(mb - 1)) ||
                (row && (is_pending(mb - width) || (x && is_pending(mb - width - 1)) ||
                         (x + 1 < width && is_pending(mb - width + 1))));
            if (!waits)
                first = FWR_MIN(first, (uint32_t)index);
        }
    }
    return (int)fwr_warp_min(first);
}

/* A block for each slice. In every step each warp codes one macroblock that is ready. The first
 * that is pending always is, so the steps end. */
FWR_INLINE void code_intra(const fwr_h264_job *job, int slice, intra_scratch *s) {
    fwr_h264_macroblock *first = &job->current.macroblocks[slice * job->slice_rows * job->mb_width];

    FWR_EACH_THREAD (i, job->type == FWR_H264_I ? rows_of_slice(job, slice) * job->mb_width : 0)
        first[i].intra_modes = FWR_H264_PENDING_MODES;

    for (bool any = true; any;) {
        FWR_BLOCK_SYNC();
        FWR_EACH_WARP (warp, INTRA_WARPS) {
            const int index = find_ready(job, slice, warp);

            FWR_EACH_LANE (lane) {
                if (lane == 0)
                    s->chosen[warp] = index;
            }
        }
        FWR_BLOCK_SYNC();
        any = false;
        FWR_UNROLLED (warp, INTRA_WARPS)
            any |= s->chosen[warp] >= 0;
        FWR_EACH_WARP (warp, INTRA_WARPS) {
            if (s->chosen[warp] >= 0)
                code_intra_macroblock(job, s->chosen[warp] % job->mb_width,
                                      s->chosen[warp] / job->mb_width, &s->warps[warp]);
        }
    }
}

#endif
