/* Searches each macroblock's motion on its own, so that all of a picture's run side by side. */
#ifndef FWR_CODEC_H264_MOTION_SEARCH_H
#define FWR_CODEC_H264_MOTION_SEARCH_H

#include "codec/h264/inter_pred.h"
#include "codec/h264/mv_pred.h"

enum {
    FULL_RANGE = 2, /* full samples each way, in one round */
    FULL_ROUNDS = 4,
    FULL_ROWS = 16 + 2 * FULL_RANGE,
    FULL_STRIDE = 28, /* puts five rows in different banks of shared memory */
    SUB_ROWS = 18,
    SUB_STRIDE = 20,
    MAX_BLOCK_SATD = 4095 /* so that sixteen fit half a word */
};

typedef struct search_scratch {
    alignas(16) uint32_t source[16][4];
    alignas(4) uint8_t window[4 * SUB_ROWS * SUB_STRIDE + 4];
    alignas(8) uint16_t costs[FWR_WARP_SIZE];
    fwr_h264_mv candidates[FWR_WARP_SIZE];
} search_scratch;

/* One macroblock and list. Positions are in full samples of the reference. */
typedef struct search {
    const fwr_h264_job *job;
    const uint8_t *reference;
    int x, y;
    fwr_h264_mv guess; /* stands for the predicted vector, which is not known yet */
} search;

/* Half of a warp measures one prediction, with a lane for each 4x4 block. This is a lane's term of
 * the sum that has the two SATDs in its halves. */
FWR_INLINE uint32_t satd_term(int lane, const uint32_t source[4], const uint32_t prediction[4]) {
    return (uint32_t)min_of(satd_4x4(source, prediction), MAX_BLOCK_SATD) << (lane & 16);
}

FWR_INLINE int block_x(int lane) {
    return lane % 4 * 4;
}

FWR_INLINE int block_y(int lane) {
    return lane & 12;
}

FWR_INLINE void source_block(const search_scratch *s, int lane, uint32_t source[4]) {
    FWR_UNROLLED (r, 4)
        source[r] = s->source[block_y(lane) + r][lane % 4];
}

/* Keeps the windows around a vector within the margin, and the vector within the level's range. */
FWR_INLINE fwr_h264_mv limited(const search *at, fwr_h264_mv mv) {
    const int limit = at->job->max_mv_y - 2 * FULL_RANGE;

    return mv_of(
        4 * clip3(-20 - at->x, coded_width(at->job) + 4 - at->x, mv.x / 4),
        4 * clip3(-20 - at->y, coded_height(at->job) + 4 - at->y, clip3(-limit, limit, mv.y / 4)));
}

FWR_INLINE unaligned position_of(const search *at, fwr_h264_mv mv) {
    return unaligned_at(at->reference,
                        (at->y + (mv.y >> 2)) * at->job->stride + at->x + (mv.x >> 2));
}

FWR_INLINE uint32_t sad_of_rows(const search_scratch *s, unaligned from, int stride, int first,
                                int rows) {
    uint32_t sum = 0;

    FWR_UNROLLED (r, rows) {
        uint32_t words[4];

        load_words(from, (first + r) * stride, 4, words);
        FWR_UNROLLED (i, 4)
            sum = add_sad(sum, words[i], s->source[first + r][i]);
    }
    return sum;
}

FWR_INLINE uint32_t rate_cost(const search *at, fwr_h264_mv mv) {
    return (uint32_t)(at->job->tuning.lambda * mvd_bits(mv, at->guess)) >> 5;
}

/* Number 7 is the zero vector. The others are the matches of the macroblock's own block, of the
 * four beside that, and of two on the diagonal through the macroblock. */
FWR_INLINE fwr_h264_mv candidate(const search *at, const fwr_h264_match *matches, int number) {
    const fwr_h264_extent grid = match_grid(at->job, 0);
    const int dx = (0x2012011 >> 4 * number & 3) - 1, dy = (0x2001121 >> 4 * number & 3) - 1;
    const int x = clip3(0, grid.width - 1, at->x / 32 + (at->x & 16 ? dx : -dx));
    const int y = clip3(0, grid.height - 1, at->y / 32 + (at->y & 16 ? dy : -dy));

    return number == 7 ? mv_of(0, 0) : limited(at, matches[y * grid.width + x].mv);
}

/* Of eight costs, each the sum of four lanes', the least << 3 | its number. */
FWR_INLINE uint32_t least_of_eight(const search_scratch *s) {
    uint32_t best = UINT32_MAX;

    FWR_EACH_LANE (lane) {
        const uint16_t *costs = &s->costs[lane & ~3];
        const uint32_t own =
            (uint32_t)(costs[0] + costs[1] + costs[2] + costs[3]) << 3 | (uint32_t)lane / 4;

        best = FWR_MIN(best, own);
    }
    return fwr_warp_min(best);
}

FWR_INLINE fwr_h264_mv best_candidate(const search *at, const fwr_h264_match *matches,
                                      search_scratch *s) {
    FWR_EACH_LANE (lane) {
        const fwr_h264_mv mv = candidate(at, matches, lane / 4);

        s->costs[lane] =
            (uint16_t)(sad_of_rows(s, position_of(at, mv), at->job->stride, lane % 4 * 4, 4) +
                       rate_cost(at, mv) / 4);
        s->candidates[lane] = mv;
    }
    return s->candidates[4 * (least_of_eight(s) & 7)];
}

/* Copies five words of each row into the window. */
FWR_INLINE void load_window(search_scratch *s, unaligned from, const fwr_h264_job *job, int planes,
                            int rows, int stride) {
    FWR_EACH_LANE (lane) {
        FWR_UNROLLED (k, FWR_DIV_UP(rows, 6)) {
            const int row = 6 * k + lane / 5, x = lane % 5 * 4;

            if (lane >= 30 || row >= rows)
                continue;
            FWR_UNROLLED (plane, planes) {
                uint32_t word;

                load_words(from, plane * job->plane_size + row * job->stride + x, 1, &word);
                store_word(s->window + (plane * rows + row) * stride + x, word);
            }
        }
    }
}

/* A lane for each of 5x5 positions, again while the best is on their rim. */
FWR_INLINE fwr_h264_mv refine_full(const search *at, fwr_h264_mv mv, search_scratch *s,
                                   uint32_t *sad) {
    const int side = 2 * FULL_RANGE + 1;

    for (int round = 0; round < FULL_ROUNDS; round++) {
        const fwr_h264_mv corner = mv_of(mv.x - 4 * FULL_RANGE, mv.y - 4 * FULL_RANGE), centre = mv;
        uint32_t best = UINT32_MAX;

        load_window(s, position_of(at, corner), at->job, 1, FULL_ROWS, FULL_STRIDE);
        FWR_EACH_LANE (lane) {
            const int dx = lane % side, dy = lane / side;

            if (dy >= side)
                continue;

            const uint32_t cost =
                sad_of_rows(s, unaligned_at(s->window, dy * FULL_STRIDE + dx), FULL_STRIDE, 0, 16) +
                rate_cost(at, mv_of(corner.x + 4 * dx, corner.y + 4 * dy));
            best = FWR_MIN(best, cost << 5 | (uint32_t)lane);
        }

        best = fwr_warp_min(best);

        const int lane = (int)(best & 31);
        mv = mv_of(corner.x + 4 * (lane % side), corner.y + 4 * (lane / side));
        *sad = (best >> 5) - rate_cost(at, mv);
        mv = limited(at, mv);
        if (abs(mv.x - centre.x) < 4 * FULL_RANGE && abs(mv.y - centre.y) < 4 * FULL_RANGE)
            break;
    }
    return mv;
}

typedef struct sub_best {
    fwr_h264_mv offset; /* from the window's centre, within three quarter samples */
    int satd;
} sub_best;

/* Measures two offsets, and returns whether the second is better than the first. */
FWR_INLINE bool try_offsets(const search_scratch *s, fwr_h264_mv first, fwr_h264_mv second,
                            sub_best *best) {
    uint32_t both = 0;

    FWR_EACH_LANE (lane) {
        const fwr_h264_mv offset = lane < 16 ? first : second;
        uint32_t source[4], prediction[4];

        source_block(s, lane, source);
        read_taps(taps_at(s->window, SUB_STRIDE, SUB_ROWS * SUB_STRIDE, 4 + offset.x, 4 + offset.y),
                  block_x(lane), block_y(lane), 1, 4, prediction);
        both += satd_term(lane, source, prediction);
    }
    both = fwr_warp_sum(both);

    const bool second_wins = both >> 16 < (both & 0xffff);
    const int satd = (int)(second_wins ? both >> 16 : both & 0xffff);
    if (satd < best->satd) {
        best->offset = second_wins ? second : first;
        best->satd = satd;
    }
    return second_wins;
}

/* One of the eight half-sample positions around the window's centre. */
FWR_INLINE fwr_h264_mv half_offset(int number) {
    const int cell = number + (number >= 4);

    return mv_of(2 * (cell % 3) - 2, 2 * (cell / 3) - 2);
}

/* Half samples by SAD. Then quarter samples by SATD: a diamond, and the corner between its better
 * sides. `sad` is that of `mv`. */
FWR_INLINE sub_best refine_sub(const search *at, fwr_h264_mv mv, uint32_t sad, search_scratch *s) {
    sub_best best = {mv_of(0, 0), INT32_MAX};

    load_window(s, position_of(at, mv_of(mv.x - 4, mv.y - 4)), at->job, 4, SUB_ROWS, SUB_STRIDE);
    FWR_EACH_LANE (lane) {
        const fwr_h264_mv offset = half_offset(lane / 4);
        const luma_taps taps =
            taps_at(s->window, SUB_STRIDE, SUB_ROWS * SUB_STRIDE, 4 + offset.x, 4 + offset.y);

        s->costs[lane] = (uint16_t)sad_of_rows(s, taps.first, SUB_STRIDE, lane % 4 * 4, 4);
    }

    const uint32_t half = least_of_eight(s);
    const fwr_h264_mv centre = half >> 3 < sad ? half_offset((int)(half & 7)) : mv_of(0, 0);
    const int x = centre.x, y = centre.y;
    const int dx = try_offsets(s, mv_of(x - 1, y), mv_of(x + 1, y), &best) ? 1 : -1;
    const int dy = try_offsets(s, mv_of(x, y - 1), mv_of(x, y + 1), &best) ? 1 : -1;

    try_offsets(s, centre, mv_of(x + dx, y + dy), &best);
    return best;
}

/* For each 8x8 block the better of vertical and horizontal prediction, from the source's own
 * neighbouring samples. */
FWR_INLINE int estimate_intra(const fwr_h264_job *job, int x, int y, search_scratch *s) {
    uint32_t sum = 0;

    FWR_EACH_LANE (lane) {
        const int above = y + (block_y(lane) & 8) - 1, left = x + (block_x(lane) & 8) - 1;
        uint32_t source[4], prediction[4];

        source_block(s, lane, source);
        FWR_UNROLLED (r, 4) {
            if (lane < 16)
                prediction[r] = above < 0 ? repeated(128)
                                          : load_word(source_luma(job, x + block_x(lane), above));
            else
                prediction[r] =
                    repeated(left < 0 ? 128 : *source_luma(job, left, y + block_y(lane) + r));
        }
        s->costs[lane] = (uint16_t)min_of(satd_4x4(source, prediction), MAX_BLOCK_SATD);
    }
    FWR_EACH_LANE (lane) {
        const uint16_t *v = &s->costs[lane % 2 * 2 + (lane & 2) * 4], *h = v + 16;

        if (lane < 4)
            sum += (uint32_t)min_of(v[0] + v[1] + v[4] + v[5], h[0] + h[1] + h[4] + h[5]);
    }
    return (int)fwr_warp_sum(sum);
}

/* The SATDs of two predictions of a macroblock, in the low and the high half of the result. */
FWR_INLINE uint32_t measure_pair(const fwr_h264_job *job, int mb_x, int mb_y, fwr_h264_motion first,
                                 fwr_h264_motion second) {
    uint32_t both = 0;

    FWR_EACH_LANE (lane) {
        uint32_t source[4], prediction[4];

        FWR_UNROLLED (r, 4)
            source[r] = load_word(
                source_luma(job, 16 * mb_x + block_x(lane), 16 * mb_y + block_y(lane) + r));
        predict_luma(job, lane < 16 ? first : second, mb_x, mb_y, block_x(lane), block_y(lane), 1,
                     4, prediction);
        both += satd_term(lane, source, prediction);
    }
    return fwr_warp_sum(both);
}

/* A warp for each macroblock. */
FWR_INLINE void search_motion(const fwr_h264_job *job, int index, search_scratch *s) {
    const int mb_x = index % job->mb_width, mb_y = index / job->mb_width;
    fwr_h264_estimate estimate = {{{0, 0}, {0, 0}}, {0, 0, 0, 0}};

    FWR_EACH_LANE (lane) {
        FWR_UNROLLED (half, 2)
            s->source[8 * half + lane / 4][lane % 4] = load_word(
                source_luma(job, 16 * mb_x + block_x(lane), 16 * mb_y + 8 * half + lane / 4));
    }
    FWR_UNROLLED (list, 2) {
        if (list == list_count(job))
            break;

        const fwr_h264_match *matches = job->matches[0] + list * match_count(job, 0);
        const search at = {job, job->reference[list].luma, 16 * mb_x, 16 * mb_y,
                           matches[mb_y / 2 * match_grid(job, 0).width + mb_x / 2].mv};
        uint32_t sad = 0;
        const fwr_h264_mv full = refine_full(&at, best_candidate(&at, matches, s), s, &sad);
        const sub_best sub = refine_sub(&at, full, sad, s);

        estimate.mv[list] = mv_of(full.x + sub.offset.x, full.y + sub.offset.y);
        estimate.satd[1 << list] = (uint16_t)sub.satd;
    }
    if (job->type == FWR_H264_B) {
        const fwr_h264_motion both = motion_of(3, estimate.mv[0], estimate.mv[1]);

        estimate.satd[3] = (uint16_t)measure_pair(job, mb_x, mb_y, both, both);
    }
    estimate.satd[0] = (uint16_t)estimate_intra(job, 16 * mb_x, 16 * mb_y, s);
    FWR_EACH_LANE (lane) {
        if (lane == 0)
            job->estimates[index] = estimate;
    }
}

#endif
