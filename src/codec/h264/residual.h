/* Codes a macroblock's residual on one warp: transforms, rate-distortion optimised quantisation,
 * and the reconstruction of 8.5. A set of blocks is a bit mask, in the order of job.h. */
#ifndef FWR_CODEC_H264_RESIDUAL_H
#define FWR_CODEC_H264_RESIDUAL_H

#include "codec/h264/inter_pred.h"
#include "codec/h264/transform.h"

enum {
    LUMA_BLOCKS = (1 << FWR_H264_FIRST_AC) - 1,
    ALL_BLOCKS = (1 << FWR_H264_BLOCKS) - 1,
    CHROMA_BLOCKS = ALL_BLOCKS - LUMA_BLOCKS,

    LEVEL_GROUPS = 4 * 8 + 8 * 2 + 2,

    /* Estimated rates, in sixteenths of a bit. */
    LEVEL_RATE = 48,  /* of a level of 1 that directly follows another */
    RUN_RATE = 24,    /* for each doubling of the distance from the level before */
    GROWTH_RATE = 32, /* for each doubling of the level */
    BLOCK_RATE = 32,  /* of a block that is coded at all */
    INNER_RATE = 16,  /* the part of a level's rate that a later level would take over */
};

/* What pruning makes of eight levels in scan order. Worth is in sixteenths of the savings' unit. */
typedef struct level_group {
    int worth, best_worth; /* of all that are kept, and of the best of them up to some level */
    uint8_t kept, best_kept;
} level_group;

typedef struct residual_scratch {
    /* The prediction, and then the reconstruction. */
    alignas(16) uint8_t luma[16][16];
    uint8_t chroma[8][16];

    uint64_t significant[FWR_H264_BLOCKS];
    int16_t levels[FWR_H264_LEVELS];
    int16_t
        savings[FWR_H264_LEVELS]; /* of squared error by each level, as `level_lambda` counts it */
    union {
        int16_t transposed[4][8][10]; /* padded, to spread over the banks */
        level_group groups[LEVEL_GROUPS];
    };
    int16_t dc[8];
} residual_scratch;

/* Stores the level at `index`, and returns whether it is not 0. The table's reciprocal takes the
 * coefficient to 1/64 of a step, in the high word of the product. */
FWR_INLINE bool quantise(const fwr_h264_tuning *tuning, int coefficient, uint32_t reciprocal,
                         int index, residual_scratch *s) {
    const int exact = (int)((uint64_t)(uint32_t)abs(coefficient) * reciprocal >> 32);
    const int level = (exact + (exact < 64 ? tuning->rounding[0] : tuning->rounding[1])) >> 6;
    const int capped = min_of(exact, 320), error = exact - 64 * level;

    s->levels[index] = (int16_t)(coefficient < 0 ? -level : level);
    s->savings[index] = (int16_t)((capped * capped - error * error) >> 2);
    return level != 0;
}

/* Eight lanes for each block: a row each, then a column each. */
FWR_INLINE void transform_luma(const fwr_h264_job *job, int mb_x, int mb_y, int blocks,
                               residual_scratch *s) {
    const fwr_h264_qp_table *table = &job->tables->qp[job->qp];

    FWR_EACH_LANE (lane) {
        const int block = lane / 8, x = lane & 8, y = lane / 16 * 8 + lane % 8;
        int v[8];

        if (!(blocks >> block & 1))
            continue;
        FWR_UNROLLED (half, 2) {
            const uint32_t source =
                load_word(source_luma(job, 16 * mb_x + x + 4 * half, 16 * mb_y + y));
            const uint32_t prediction = load_word(&s->luma[y][x + 4 * half]);

            FWR_UNROLLED (i, 4)
                v[4 * half + i] = byte_of(source, i) - byte_of(prediction, i);
        }
        forward_8(v);
        FWR_UNROLLED (i, 8)
            s->transposed[block][lane % 8][i] = (int16_t)v[i];
    }
    FWR_EACH_LANE (lane) {
        const int block = lane / 8, column = lane % 8;
        int v[8];

        if (!(blocks >> block & 1))
            continue;
        FWR_UNROLLED (i, 8)
            v[i] = s->transposed[block][i][column];
        forward_8(v);
        FWR_UNROLLED (i, 8)
            quantise(&job->tuning, v[i], table->reciprocal_8x8[8 * i + column],
                     64 * block + job->tables->scan_8x8[8 * i + column], s);
    }
    FWR_EACH_LANE (lane) {
        int bits = 0;

        if (!(blocks >> lane / 8 & 1))
            continue;
        FWR_UNROLLED (i, 8)
            bits |= (s->levels[8 * lane + i] != 0) << i;
        ((uint8_t *)s->significant)[lane] = (uint8_t)bits;
    }
}

/* The index among a block's AC levels of a raster position other than 0; Table 8-12. */
FWR_INLINE int ac_index(int position) {
    return (int)(0xfea9db83c7426510 >> 4 * position & 15) - 1;
}

/* The first sample of one of the eight 4x4 blocks, from that of the macroblock's Cb. */
FWR_INLINE int chroma_block_x(int block) {
    return block % 2 * 8 + block / 4;
}

FWR_INLINE int chroma_block_y(int block) {
    return (block & 2) * 2;
}

/* A lane for each block. */
FWR_INLINE void transform_chroma(const fwr_h264_job *job, int mb_x, int mb_y, residual_scratch *s) {
    const uint32_t *reciprocals = job->tables->qp[job->chroma_qp].reciprocal_4x4;

    FWR_EACH_LANE (block) {
        const int x = chroma_block_x(block), y = chroma_block_y(block);
        uint32_t significant = 0;
        int v[16];

        if (block >= 8)
            continue;
        FWR_UNROLLED (i, 16)
            v[i] = *source_chroma(job, 16 * mb_x + x + i % 4 * 2, 8 * mb_y + y + i / 4) -
                   s->chroma[y + i / 4][x + i % 4 * 2];
        FWR_UNROLLED (i, 4)
            forward_4(v + 4 * i, 1);
        FWR_UNROLLED (i, 4)
            forward_4(v + i, 4);
        s->dc[block] = (int16_t)v[0];
        FWR_UNROLLED (i, 15)
            significant |=
                (uint32_t)quantise(&job->tuning, 64 * v[i + 1], reciprocals[i + 1],
                                   first_level(FWR_H264_FIRST_AC + block) + ac_index(i + 1), s)
                << ac_index(i + 1);
        s->significant[FWR_H264_FIRST_AC + block] = significant;
    }
    FWR_EACH_LANE (plane) {
        uint32_t significant = 0;

        if (plane >= 2)
            continue;

        const int16_t *dc = &s->dc[4 * plane];
        FWR_UNROLLED (i, 4)
            significant |=
                (uint32_t)quantise(&job->tuning, 32 * hadamard_2x2(dc[0], dc[1], dc[2], dc[3], i),
                                   reciprocals[0], first_level(FWR_H264_FIRST_DC + plane) + i, s)
                << i;
        s->significant[FWR_H264_FIRST_DC + plane] = significant;
    }
}

FWR_INLINE int first_group(int block) {
    return block < FWR_H264_FIRST_DC ? first_level(block) / 8 : 48 + block - FWR_H264_FIRST_DC;
}

/* Drops the levels of 1 that save less error than their estimated bits are worth. */
FWR_INLINE level_group prune_group(const residual_scratch *s, int block, int group, int lambda) {
    const uint64_t earlier = s->significant[block] & (((uint64_t)1 << 8 * group) - 1);
    const int first = first_level(block) + 8 * group;
    int previous = (earlier ? highest_bit64(earlier) : -1) - 8 * group;
    level_group result = {0, INT32_MIN / 2, 0, 0};

    for (uint32_t rest = (uint32_t)(s->significant[block] >> 8 * group) & 255; rest;
         rest &= rest - 1) {
        const int k = highest_bit(rest & (~rest + 1)), size = abs(s->levels[first + k]);
        const int rate = LEVEL_RATE + RUN_RATE * highest_bit((uint32_t)(k - previous)) +
                         GROWTH_RATE * highest_bit((uint32_t)size);
        const int gain = 16 * s->savings[first + k] - lambda * rate;

        if (size == 1 && gain + lambda * INNER_RATE < 0)
            continue;
        previous = k;
        result.kept |= (uint8_t)(1 << k);
        result.worth += gain;
        if (result.worth > result.best_worth) {
            result.best_worth = result.worth;
            result.best_kept = result.kept;
        }
    }
    return result;
}

/* Ends the block at the level up to which it is worth most, and returns that worth. */
FWR_INLINE int prune_tail(int block, int lambda, residual_scratch *s) {
    const level_group *groups = &s->groups[first_group(block)];
    uint64_t kept = 0, best_kept = 0;
    int worth = -lambda * BLOCK_RATE, best = 0;

    for (int i = 0; i <= highest_bit64(s->significant[block]) / 8; i++) {
        if (worth + groups[i].best_worth > best) {
            best = worth + groups[i].best_worth;
            best_kept = kept | (uint64_t)groups[i].best_kept << 8 * i;
        }
        worth += groups[i].worth;
        kept |= (uint64_t)groups[i].kept << 8 * i;
    }
    s->significant[block] = best_kept;
    return best;
}

/* Returns those of the blocks that stay coded: none, unless together they are worth `min_rate`. */
FWR_INLINE int prune(int blocks, int lambda, int min_rate, residual_scratch *s) {
    uint32_t coded = 0, worth = 0;

    FWR_EACH_LANE (lane) {
        for (int group = lane; group < LEVEL_GROUPS; group += FWR_WARP_SIZE) {
            const int block = group < 32   ? group / 8
                              : group < 48 ? FWR_H264_FIRST_AC + group / 2 - 16
                                           : FWR_H264_FIRST_DC + group - 48;

            if (blocks >> block & 1 && s->significant[block])
                s->groups[group] = prune_group(s, block, group - first_group(block), lambda);
        }
    }
    FWR_EACH_LANE (block) {
        if (!(blocks >> block & 1) || !s->significant[block])
            continue;
        worth += (uint32_t)prune_tail(block, lambda, s);
        coded += (uint32_t)(s->significant[block] != 0) << block;
    }
    return fwr_warp_sum(worth) > (uint32_t)(lambda * min_rate) ? (int)fwr_warp_sum(coded) : 0;
}

/* The level at `index` of a block, which is stored for the entropy coder if it was kept. */
FWR_INLINE int keep_level(const residual_scratch *s, int block, int index,
                          fwr_h264_residual *residual) {
    const int at = first_level(block) + index;

    if (!(s->significant[block] >> index & 1))
        return 0;
    residual->levels[at] = s->levels[at];
    return s->levels[at];
}

/* 8.5.13 and 8.5.14 */
FWR_INLINE void reconstruct_luma(const fwr_h264_job *job, int coded, residual_scratch *s,
                                 fwr_h264_residual *residual) {
    const int32_t *scale = job->tables->qp[job->qp].scale_8x8;

    if (!(coded & LUMA_BLOCKS))
        return;
    FWR_EACH_LANE (lane) {
        const int block = lane / 8, row = lane % 8;
        int d[8];

        if (!(coded >> block & 1))
            continue;
        FWR_UNROLLED (i, 8)
            d[i] = (keep_level(s, block, job->tables->scan_8x8[8 * row + i], residual) *
                        scale[8 * row + i] +
                    2) >>
                   2;
        inverse_8(d);
        FWR_UNROLLED (i, 8)
            s->transposed[block][row][i] = (int16_t)d[i];
    }
    FWR_EACH_LANE (lane) {
        const int block = lane / 8, x = lane % 16, y = lane / 16 * 8;
        int d[8];

        if (!(coded >> block & 1))
            continue;
        FWR_UNROLLED (i, 8)
            d[i] = s->transposed[block][i][lane % 8];
        inverse_8(d);
        FWR_UNROLLED (i, 8)
            s->luma[y + i][x] = (uint8_t)clip1(s->luma[y + i][x] + ((d[i] + 32) >> 6));
    }
}

/* 8.5.11 and 8.5.12 */
FWR_INLINE void reconstruct_chroma(const fwr_h264_job *job, int coded, residual_scratch *s,
                                   fwr_h264_residual *residual) {
    const int32_t *scale = job->tables->qp[job->chroma_qp].scale_4x4;

    if (!(coded & CHROMA_BLOCKS))
        return;
    FWR_EACH_LANE (block) {
        if (block < 8)
            s->dc[block] =
                (int16_t)keep_level(s, FWR_H264_FIRST_DC + block / 4, block % 4, residual);
    }
    FWR_EACH_LANE (block) {
        const int x = chroma_block_x(block), y = chroma_block_y(block);
        int d[16];

        if (block >= 8)
            continue;

        const int16_t *dc = &s->dc[block & 4];
        d[0] = hadamard_2x2(dc[0], dc[1], dc[2], dc[3], block % 4) * scale[0] >> 1;
        FWR_UNROLLED (i, 15)
            d[i + 1] =
                keep_level(s, FWR_H264_FIRST_AC + block, ac_index(i + 1), residual) * scale[i + 1];
        FWR_UNROLLED (i, 4)
            inverse_4(d + 4 * i, 1);
        FWR_UNROLLED (i, 4)
            inverse_4(d + i, 4);
        FWR_UNROLLED (i, 16) {
            uint8_t *sample = &s->chroma[y + i / 4][x + i % 4 * 2];

            *sample = (uint8_t)clip1(*sample + ((d[i] + 32) >> 6));
        }
    }
}

/* Writes the reconstruction, not yet deblocked, and the rest of what the entropy coder needs. */
FWR_INLINE void store_macroblock(const fwr_h264_job *job, int mb_x, int mb_y, int coded,
                                 const residual_scratch *s) {
    const int index = mb_y * job->mb_width + mb_x;

    FWR_EACH_LANE (lane) {
        const int x = lane % 4 * 4, y = lane / 4;

        FWR_UNROLLED (half, 2)
            store_word(job->current.luma +
                           ((16 * mb_y + 8 * half + y) * job->stride + 16 * mb_x + x),
                       load_word(&s->luma[8 * half + y][x]));
        store_word(job->current.chroma + ((8 * mb_y + y) * coded_width(job) + 16 * mb_x + x),
                   load_word(&s->chroma[y][x]));
        if (coded >> lane & 1)
            job->residuals[index].significant[lane] = s->significant[lane];
        if (lane == 0)
            job->current.macroblocks[index].coded_blocks = (uint16_t)coded;
    }
}

/* A warp for each macroblock. */
FWR_INLINE void code_inter(const fwr_h264_job *job, int index, residual_scratch *s) {
    const int mb_x = index % job->mb_width, mb_y = index / job->mb_width;
    const fwr_h264_motion motion = job->current.macroblocks[index].motion;
    const bool direct = job->current.macroblocks[index].direct;

    if (!motion.lists)
        return;
    FWR_EACH_LANE (lane) {
        uint32_t words[2];

        predict_luma(job, motion, mb_x, mb_y, lane % 2 * 8, lane / 2, 2, 1, words);
        FWR_UNROLLED (i, 2)
            store_word(&s->luma[lane / 2][lane % 2 * 8 + 4 * i], words[i]);
        store_word(&s->chroma[lane / 4][lane % 4 * 4],
                   predict_chroma(job, motion, 8 * mb_x + lane % 4 * 2, 8 * mb_y + lane / 4));
    }
    transform_luma(job, mb_x, mb_y, LUMA_BLOCKS, s);
    transform_chroma(job, mb_x, mb_y, s);

    const int coded =
        prune(ALL_BLOCKS, job->tuning.level_lambda, direct ? job->tuning.skip_rate : 0, s);
    reconstruct_luma(job, coded, s, &job->residuals[index]);
    reconstruct_chroma(job, coded, s, &job->residuals[index]);
    store_macroblock(job, mb_x, mb_y, coded, s);
}

#endif
