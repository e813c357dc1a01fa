/* Measures the disparity across each seam, by semi-global matching. For both devices.
 *
 * Each lens sees a near object nearer to its own rim. So what lies in row r from midway between
 * them, with a disparity of d rows, is in row r + d / 2 of the first and r - d / 2 of the second.
 */
#ifndef FWR_STAGES_STITCH_ANALYSIS_DISPARITY_H
#define FWR_STAGES_STITCH_ANALYSIS_DISPARITY_H

#include "stages/stitch/analysis/path.h"
#include "stages/stitch/analysis/strip.h"

/* Rows: 12 degrees, as from 15 cm away. */
#define FWR_MAX_DISPARITY 48

#define FWR_FIRST_SEAM_ROW ((FWR_LENS_ROWS - FWR_SEAM_ROWS) / 2)

/* Luma's slope across the seam, and Y, U and V. */
#define FWR_FEATURES 4

/* The costs were fitted on rendered scenes and on real seams. A slope's is compressed, and the
 * others are for each level. */
#define FWR_STEEP_SLOPE_COST 24
#define FWR_HALF_COST_SLOPE 7
#define FWR_LUMA_COST 0.5F
#define FWR_CHROMA_COST 0.4F
#define FWR_NEAR_COST 2

/* Levels are balanced over half the ring, since each lens sees another part of a near object. */
#define FWR_MATCH_BALANCE_STEP 32

#define FWR_SEGMENT_COLUMNS (FWR_SEGMENT_BINS * FWR_BIN_COLUMNS)

/* A path along the seam starts so many columns before the segment that it serves. */
#define FWR_PATH_LEAD 16

typedef uint32_t __attribute__((may_alias)) fwr_cost_word;

typedef struct __attribute__((aligned(16))) fwr_cost_work {
    uint8_t rows[FWR_LENS_ROWS];
    /* Each row twice, and the second lens's backwards: then a cell's labels are consecutive.
     * The first lens's start a byte later, so that those of both are at even addresses. */
    uint8_t features[2][FWR_FEATURES][2 * FWR_LENS_ROWS + 2];
} fwr_cost_work;

typedef struct __attribute__((aligned(16))) fwr_gather_work {
    uint8_t costs[FWR_PATH_LEAD + FWR_SEGMENT_COLUMNS + FWR_PATH_LEAD][FWR_LABELS];
} fwr_gather_work;

typedef struct fwr_select_work {
    uint32_t costs[FWR_SEAM_ROWS][FWR_LABELS / 4];
    uint16_t sums[FWR_SEAM_ROWS]
                 [FWR_LABELS + 2]; /* padded, so that rows start in different banks */
    float best[FWR_SEAM_ROWS];
} fwr_select_work;

/* Rows to either side of the middle that are matched. */
FWR_INLINE int fwr_matched_rows(int room) {
    return FWR_CLAMP(fwr_trusted_room(room) - 1, 1, FWR_SEAM_ROWS / 2);
}

FWR_INLINE uint8_t fwr_feature_of(float value) {
    return (uint8_t)(int)fwr_clampf(value + 128.5F, 0, 255);
}

/* One feature of one lens, in the rows of its room. */
FWR_INLINE void fwr_feature_rows(const fwr_strip_column *strip, const fwr_balance *balance,
                                 int side, int feature, uint8_t *FWR_RESTRICT to) {
    const int room = strip->room, first = FWR_LENS_ROWS / 2 - room;
    const float *own = strip->levels[side][FWR_MAX(feature - 1, 0)] + first;
    const float gain = balance->gains[side];

    to += first;
    if (feature == 0) {
        /* Compressed, so that faint detail counts, and strong detail need not match exactly. */
        FWR_LANE_STRIDED (i, 2 * room - 2) {
            const float slope = (own[i + 2] - own[i]) * gain;

            to[i + 1] =
                fwr_feature_of(FWR_STEEP_SLOPE_COST * slope / (fabsf(slope) + FWR_HALF_COST_SLOPE));
        }
        FWR_LANE_STRIDED (i, 2)
            to[i * (2 * room - 1)] = 128;
    } else {
        const float weight = feature == 1 ? FWR_LUMA_COST : FWR_CHROMA_COST;
        const float offset = balance->offsets[side].c[feature - 1] - (feature == 1 ? 128.0F : 0);

        FWR_LANE_STRIDED (i, 2 * room)
            to[i] = fwr_feature_of((own[i] * gain + offset) * weight);
    }
}

/* A difference that is the same all across the overlap is flare, and would be taken for parallax.
 */
FWR_INLINE void fwr_balance_flare(const fwr_strip_column *strip, fwr_balance *balance) {
    const int count = 2 * strip->room, first = FWR_LENS_ROWS / 2 - strip->room;
    float means[3], size = 0, unevenness = 0;

    FWR_UNROLLED (c, 3) {
        const float *a = strip->levels[0][c] + first, *b = strip->levels[1][c] + first;

        means[c] = fwr_balanced(balance, 1, c, strip->sums[1].c[c] / (float)count) -
                   fwr_balanced(balance, 0, c, strip->sums[0].c[c] / (float)count);
        size += fabsf(means[c]);
        FWR_LANE_STRIDED (i, strip->room)
            unevenness += fabsf(fwr_balanced(balance, 1, c, b[2 * i]) -
                                fwr_balanced(balance, 0, c, a[2 * i]) - means[c]);
    }
    unevenness = fwr_warp_sum_float(unevenness) / (float)strip->room / (3 + 0.15F * size);

    const float share = 0.5F / (1 + unevenness * unevenness * unevenness * unevenness);
    FWR_UNROLLED (c, 3) {
        balance->offsets[0].c[c] += share * means[c];
        balance->offsets[1].c[c] -= share * means[c];
    }
}

FWR_INLINE void fwr_find_features(const fwr_stitch_plan *plan, int column, fwr_cost_work *w) {
    const fwr_seam *seam = fwr_seam_of_bin(plan, column / FWR_BIN_COLUMNS);
    fwr_balance balance = fwr_balance_at(plan, seam, column, FWR_MATCH_BALANCE_STEP);

    fwr_balance_flare(&plan->strips[column], &balance);
    FWR_LANE_UNROLLED (row, FWR_LENS_ROWS)
        w->rows[row] = 0;
    FWR_WARP_SYNC();
    FWR_UNROLLED (k, 2 * FWR_FEATURES) {
        const int side = k / FWR_FEATURES;
        uint8_t *to = w->features[side][k % FWR_FEATURES] + !side;

        fwr_feature_rows(&plan->strips[column], &balance, side, k % FWR_FEATURES, w->rows);
        FWR_WARP_SYNC();
        FWR_LANE_UNROLLED (row, FWR_LENS_ROWS)
            to[2 * row] = to[2 * row + 1] = w->rows[side ? FWR_LENS_ROWS - 1 - row : row];
        FWR_WARP_SYNC();
    }
}

/* The cost of one cell's label, as if both lenses saw it. */
FWR_INLINE fwr_cost fwr_match_cell(const fwr_cost_work *w, int row, int i) {
    /* For a disparity d, the first lens's row is (2 row + d + 1) / 2, and the second's is d less.
     */
    const int first = 2 * row + 2 - FWR_ZERO_LABEL;
    const int second = 2 * (FWR_LENS_ROWS - 1 - row) - FWR_ZERO_LABEL;
    const int caps[] = {20, 24, 8, 8};
    fwr_cost sum = 0;

    FWR_UNROLLED (f, FWR_FEATURES)
        sum += fwr_cost_min(
            fwr_cost_distance(w->features[0][f] + first, w->features[1][f] + second, i),
            FWR_COST(caps[f]));
    return sum;
}

/* `inside` for the labels within so many rows of zero. */
FWR_INLINE fwr_cost fwr_around_zero(int i, int rows, fwr_cost inside, fwr_cost outside) {
    return fwr_cost_select(i, FWR_MAX(FWR_ZERO_LABEL - rows, 0), FWR_ZERO_LABEL + rows, inside,
                           outside);
}

/* With a disparity of more than `seen` rows, a lens does not see the cell. Such labels take `held`,
 * the mean cost of the last cells that were seen, towards the middle. */
FWR_INLINE void fwr_match_row(const fwr_cost_work *w, int row, int seen, bool first_row,
                              fwr_cost *FWR_RESTRICT held, fwr_cost *FWR_RESTRICT costs) {
    FWR_EACH_COST (i) {
        const fwr_cost own = fwr_around_zero(i, seen, fwr_match_cell(w, row, i), held[i]);
        const fwr_cost older = first_row ? own : held[i];

        costs[i] = own;
        held[i] = (fwr_cost)(3 * older + own + FWR_COST(3)) >> 2 & FWR_COST(FWR_MAX_COST);
    }
}

/* An item is a column. */
FWR_INLINE void fwr_pass_costs(const fwr_stitch_args *a, int column, fwr_cost_work *w) {
    const int room = fwr_trusted_room(a->plan.strips[column].room);
    fwr_costs priors, costs, held[2] = {{0}, {0}};

    /* Where nothing tells, the scene is taken to be far. */
    FWR_EACH_COST (i)
        priors[i] = fwr_around_zero(i, FWR_CLAMP(2 * (room - 1), 0, FWR_MAX_DISPARITY),
                                    fwr_around_zero(i, 0, 0, FWR_COST(FWR_NEAR_COST)),
                                    FWR_COST(FWR_MAX_COST));
    if (room > 0)
        fwr_find_features(&a->plan, column, w);
    for (int off = 0; off < FWR_SEAM_ROWS / 2; off++) {
        FWR_UNROLLED (down, 2) {
            const int row = FWR_SEAM_ROWS / 2 + (down ? off : -1 - off);
            uint8_t *FWR_RESTRICT to = a->plan.costs[column].costs[row];

            if (off < room) {
                fwr_match_row(w, FWR_FIRST_SEAM_ROW + row, 2 * (room - 1 - off), off == 0,
                              held[down], costs);
            } else {
                FWR_EACH_COST (i)
                    costs[i] = held[down][i];
            }
            FWR_EACH_COST (i)
                fwr_cost_store(
                    to, i, fwr_cost_min((fwr_cost)(costs[i] + priors[i]), FWR_COST(FWR_MAX_COST)));
        }
    }
}

/* Unless the penalty grows with the jump, thin objects vanish. With less of it along the seam, real
 * footage gets ragged. */
FWR_INLINE fwr_penalties fwr_disparity_penalties(bool along_seam) {
    const fwr_penalties along = {{22, 40, 60}}, across = {{7, 13, 22}};

    return along_seam ? along : across;
}

/* An item is one row of a segment. */
FWR_INLINE void fwr_pass_gather(const fwr_stitch_args *a, int item, fwr_gather_work *w) {
    const fwr_stitch_plan *plan = &a->plan;
    const int row = item % FWR_SEAM_ROWS, segment = item / FWR_SEAM_ROWS;
    const int first = segment * FWR_SEGMENT_COLUMNS, last = FWR_COUNT(w->costs) - 1;
    const fwr_seam *seam = fwr_seam_of_bin(plan, segment * FWR_SEGMENT_BINS);
    const fwr_penalties penalties = fwr_disparity_penalties(true);
    fwr_padded_costs paths[2];
    uint32_t needed = 0;

    FWR_LANE_STRIDED (i, FWR_SEGMENT_BINS)
        needed |= FWR_MAX(row + 1 - FWR_SEAM_ROWS / 2, FWR_SEAM_ROWS / 2 - row) <=
                  fwr_matched_rows(plan->seams.bins[segment * FWR_SEGMENT_BINS + i].room);
    if (!fwr_warp_or(needed))
        return;

    /* All at once, so that no step waits for memory. */
    FWR_LANE_UNROLLED (i, FWR_COUNT(w->costs) * FWR_COST_PIECES) {
        const int column =
            fwr_neighbour(seam, first, i / FWR_COST_PIECES - FWR_PATH_LEAD, FWR_BIN_COLUMNS);

        fwr_copy_piece(w->costs[i / FWR_COST_PIECES], plan->costs[column].costs[row],
                       i % FWR_COST_PIECES);
    }
    FWR_WARP_SYNC();
    FWR_UNROLLED (way, 2)
        fwr_padded_clear(paths[way]);
    for (int i = 0; i < FWR_PATH_LEAD + FWR_SEGMENT_COLUMNS; i++) {
        FWR_UNROLLED (way, 2) {
            const int at = way ? last - i : i;
            fwr_costs totals;

            fwr_path_step(paths[way], w->costs[at], penalties, totals);
            if (i >= FWR_PATH_LEAD)
                fwr_costs_store(plan->costs[first + at - FWR_PATH_LEAD].paths[way][row], totals);
        }
    }
}

/* The label with the least of these sums, which are below 1024. */
FWR_INLINE int fwr_cheapest(const uint16_t *sums) {
    int best = UINT16_MAX;

    FWR_ACROSS (i, FWR_LABELS)
        best = FWR_MIN(best, sums[i] * FWR_LABELS + i);
    return best % FWR_LABELS;
}

/* The disparity with the least sum, in rows, with the fraction of a V through it and its
 * neighbours. */
FWR_INLINE float fwr_best_disparity(const uint16_t *sums) {
    const int best = fwr_cheapest(sums), middle = FWR_CLAMP(best, 1, FWR_LABELS - 2);
    const float before = sums[middle - 1], after = sums[middle + 1];
    const float rise = fwr_maxf(before, after) - (float)sums[middle];

    return (float)(best - FWR_ZERO_LABEL) +
           fwr_clampf((before - after) / (2 * fwr_maxf(rise, 1)), -0.5F, 0.5F);
}

/* Blurs a column's costs along the seam, and starts its sums with the paths along it. Costs have
 * six bits, so four are added in a word. */
FWR_INLINE void fwr_select_start(const fwr_stitch_plan *plan, int column, int first, int count,
                                 fwr_select_work *FWR_RESTRICT w) {
    const fwr_seam *seam = fwr_seam_of_bin(plan, column / FWR_BIN_COLUMNS);
    const fwr_cost_column *own = &plan->costs[column];
    const fwr_cost_word *near[3];

    FWR_UNROLLED (i, 3)
        near[i] =
            (const fwr_cost_word *)plan->costs[fwr_neighbour(seam, column, i - 1, FWR_BIN_COLUMNS)]
                .costs[first];
    FWR_OVERLAP
    FWR_LANE_LOOP (i, count * FWR_LABELS / 4)
        ((uint32_t *)w->costs)[first * FWR_LABELS / 4 + i] =
            (near[0][i] + 2 * near[1][i] + near[2][i] + 0x02020202U) >> 2 & 0x3f3f3f3fU;
    FWR_OVERLAP
    for (int row = first; row < first + count; row++) {
        FWR_EACH_COST (i)
            FWR_COST_SUM(w->sums[row], i) =
                fwr_cost_load(own->paths[0][row], i) + fwr_cost_load(own->paths[1][row], i);
    }
    FWR_WARP_SYNC();
}

/* From the middle to one end. An object can reach to where only one lens sees it, but none is found
 * there: so there the disparity hardly passes the greatest that both have seen. Beyond the matched
 * rows it holds. */
FWR_INLINE void fwr_hold_disparities(const float *best, int down, int room, float *to) {
    float greatest = best[FWR_SEAM_ROWS / 2 - 1 + down], last = greatest;

    for (int off = 0; off < FWR_SEAM_ROWS / 2; off++) {
        const int row = FWR_SEAM_ROWS / 2 + (down ? off : -1 - off);

        if (off < fwr_matched_rows(room)) {
            const bool seen = (float)off + best[row] / 2 < (float)fwr_trusted_room(room) - 2;

            last = seen ? best[row] : fwr_minf(best[row], greatest + 0.25F);
            greatest = fwr_maxf(greatest, last);
        }
        to[row] = last;
    }
}

/* An item is a column, whose paths go across the seam. */
FWR_INLINE void fwr_pass_select(const fwr_stitch_args *a, int column, fwr_select_work *w) {
    const fwr_penalties penalties = fwr_disparity_penalties(false);
    const int room = a->plan.strips[column].room, count = 2 * fwr_matched_rows(room);
    const int first = (FWR_SEAM_ROWS - count) / 2;
    fwr_padded_costs paths[2];

    fwr_select_start(&a->plan, column, first, count, w);
    FWR_UNROLLED (way, 2)
        fwr_padded_clear(paths[way]);
    for (int i = first; i < first + count; i++) {
        FWR_UNROLLED (way, 2) {
            const int row = way ? FWR_SEAM_ROWS - 1 - i : i;
            fwr_costs totals;

            fwr_path_step(paths[way], (const uint8_t *)w->costs[row], penalties, totals);
            FWR_EACH_COST (k)
                FWR_COST_SUM(w->sums[row], k) += totals[k];
        }
    }
    FWR_WARP_SYNC();
    FWR_LANE_STRIDED (i, count)
        w->best[first + i] = fwr_best_disparity(w->sums[first + i]);
    FWR_WARP_SYNC();
    FWR_LANE_STRIDED (down, 2)
        fwr_hold_disparities(w->best, down, room, a->plan.flows[column].measured);
}

#endif
