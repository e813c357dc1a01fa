/* The deblocking filter, 8.7, with no wavefront.
 *
 * Luma has edges only every 8 samples, and a filter reads 4 to each side; in chroma both are half
 * that. So the tiles that are centred on the crossings of edges are independent, and the order of
 * macroblocks only decides the order of the four arms within a tile. */
#ifndef FWR_CODEC_H264_DEBLOCK_H
#define FWR_CODEC_H264_DEBLOCK_H

#include "codec/h264/geometry.h"
#include "codec/h264/packed.h"

/* The first two lie on the vertical edge. */
enum {
    ARM_UP,
    ARM_DOWN,
    ARM_LEFT,
    ARM_RIGHT
};

typedef struct deblock_scratch {
    alignas(
        4) uint8_t tile[8 * 8 + 4]; /* an odd number of words, to spread threads over the banks */
} deblock_scratch;

/* 8.7.2.1, between the 8x8 blocks P and Q. The two lists never hold the same picture. */
FWR_INLINE int boundary_strength(const fwr_h264_job *job, int p_x, int p_y, int q_x, int q_y) {
    if (p_x < 0 || p_y < 0 || q_x >= 2 * job->mb_width || q_y >= 2 * job->mb_height)
        return 0;

    const fwr_h264_macroblock *p = &job->current.macroblocks[p_y / 2 * job->mb_width + p_x / 2];
    const fwr_h264_macroblock *q = &job->current.macroblocks[q_y / 2 * job->mb_width + q_x / 2];
    if (!p->motion.lists || !q->motion.lists)
        return p == q ? 3 : 4;
    if ((p->coded_blocks >> (p_y % 2 * 2 + p_x % 2) | q->coded_blocks >> (q_y % 2 * 2 + q_x % 2)) &
        1)
        return 2;

    bool differs = p->motion.lists != q->motion.lists;
    FWR_UNROLLED (list, 2)
        differs |= abs(p->motion.mv[list].x - q->motion.mv[list].x) >= 4 ||
                   abs(p->motion.mv[list].y - q->motion.mv[list].y) >= 4;
    return differs;
}

/* 8.7.2.3 and 8.7.2.4 for the side at `own`, which runs on by `step`; `p` are its samples before
 * filtering, and `q` the other side's. `smooth` is ap < beta. */
FWR_INLINE void filter_side(uint8_t *own, int step, const int p[3], const int q[3], int strength,
                            bool smooth, int tc0, int delta) {
    if (strength < 4) {
        own[0] = (uint8_t)clip1(p[0] + delta);
        if (smooth)
            own[step] = (uint8_t)(p[1] + clip3(-tc0, tc0,
                                               (p[2] + ((p[0] + q[0] + 1) >> 1) - 2 * p[1]) >> 1));
    } else if (smooth) {
        own[0] = (uint8_t)((p[2] + 2 * p[1] + 2 * p[0] + 2 * q[0] + q[1] + 4) >> 3);
        own[step] = (uint8_t)((p[2] + p[1] + p[0] + q[0] + 2) >> 2);
        own[2 * step] = (uint8_t)((2 * own[3 * step] + 3 * p[2] + p[1] + p[0] + q[0] + 4) >> 3);
    } else {
        own[0] = (uint8_t)((2 * p[1] + p[0] + q[1] + 2) >> 2);
    }
}

/* One line of samples across an edge, which lies before `q0`. */
FWR_INLINE void filter_line(uint8_t *q0, int step, int strength, bool luma, int alpha, int beta,
                            int tc0) {
    const int p[3] = {q0[-step], q0[-2 * step], luma ? q0[-3 * step] : 0};
    const int q[3] = {q0[0], q0[step], luma ? q0[2 * step] : 0};

    if (abs(p[0] - q[0]) >= alpha || abs(p[1] - p[0]) >= beta || abs(q[1] - q[0]) >= beta)
        return;

    const bool wide = luma && (strength < 4 || abs(p[0] - q[0]) < (alpha >> 2) + 2);
    const bool p_smooth = wide && abs(p[2] - p[0]) < beta,
               q_smooth = wide && abs(q[2] - q[0]) < beta;
    const int tc = tc0 + (luma ? p_smooth + q_smooth : 1);
    const int delta = clip3(-tc, tc, (4 * (q[0] - p[0]) + p[1] - q[1] + 4) >> 3);

    filter_side(q0 - step, -step, p, q, strength, p_smooth, tc0, delta);
    filter_side(q0, step, q, p, strength, q_smooth, tc0, -delta);
}

/* `arms` has four bits for each arm's turn, and `strengths` four for each arm. A chroma tile has 4
 * rows of 4 pairs. */
FWR_INLINE void filter_tile(const fwr_h264_job *job, bool luma, int x, int y, int arms,
                            int strengths, deblock_scratch *s) {
    const fwr_h264_qp_table *table = &job->tables->qp[luma ? job->qp : job->chroma_qp];
    const int half = luma ? 4 : 2, stride = luma ? job->stride : coded_width(job);
    const int alpha = table->alpha, beta = table->beta;
    uint8_t *plane = luma ? job->current.luma : job->current.chroma;

    FWR_UNROLLED (pass, 2) {
        /* Loads the words that lie in the picture, and in the second pass stores them. */
        FWR_UNROLLED (i, 4 * half) {
            const int column = 8 * x - 4 + i % 2 * 4, row = 2 * half * y - half + i / 2;

            if (column < 0 || row < 0 || column >= coded_width(job) ||
                row >= 4 * half * job->mb_height)
                continue;
            if (pass == 0)
                store_word(s->tile + 4 * i, load_word(plane + (row * stride + column)));
            else
                store_word(plane + (row * stride + column), load_word(s->tile + 4 * i));
        }
        for (int turn = 0; pass == 0 && turn < 4; turn++) {
            const int arm = arms >> 4 * turn & 15, strength = strengths >> 4 * arm & 15;
            const int tc0 = table->tc0[clip3(1, 3, strength) - 1], pair = luma ? 1 : 2;

            for (int i = 0; strength && i < 4; i++) {
                const int at = arm <= ARM_DOWN ? 8 * (arm * half + i / pair) + 4 + i % pair
                                               : 8 * half + 4 * (arm - ARM_LEFT) + i;

                filter_line(s->tile + at, arm <= ARM_DOWN ? pair : 8, strength, luma, alpha, beta,
                            tc0);
            }
        }
    }
}

/* A thread for each crossing, those on the picture's border included. */
FWR_INLINE void deblock(const fwr_h264_job *job, int index, deblock_scratch *s) {
    const int x = index % (2 * job->mb_width + 1), y = index / (2 * job->mb_width + 1);
    const int strengths = boundary_strength(job, x - 1, y - 1, x, y - 1) << 4 * ARM_UP |
                          boundary_strength(job, x - 1, y, x, y) << 4 * ARM_DOWN |
                          boundary_strength(job, x - 1, y - 1, x - 1, y) << 4 * ARM_LEFT |
                          boundary_strength(job, x, y - 1, x, y) << 4 * ARM_RIGHT;
    /* A macroblock filters its vertical edges first. On a vertical edge between macroblocks, the
     * left arm belongs to an earlier one than the lower arm, and at their corner to a later one
     * than the upper arm. */
    const int arms = ARM_RIGHT << 12 | (x % 2   ? ARM_UP | ARM_DOWN << 4 | ARM_LEFT << 8
                                        : y % 2 ? ARM_LEFT | ARM_UP << 4 | ARM_DOWN << 8
                                                : ARM_UP | ARM_LEFT << 4 | ARM_DOWN << 8);

    if (!strengths)
        return;
    filter_tile(job, true, x, y, arms, strengths, s);
    filter_tile(job, false, x, y, arms, strengths, s);
}

#endif
