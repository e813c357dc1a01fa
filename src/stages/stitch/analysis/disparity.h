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

typedef struct fwr_cost_work {
    uint8_t rows[FWR_LENS_ROWS];
    /* Each row twice, and the second lens's backwards: then a cell's labels are consecutive. */
    uint8_t features[2][FWR_FEATURES][2 * FWR_LENS_ROWS + 2];
    uint8_t priors[FWR_LABELS], held[FWR_LABELS];
} fwr_cost_work;

typedef struct fwr_gather_work {
    fwr_path path;
    uint32_t costs[FWR_PATH_LEAD + FWR_SEGMENT_COLUMNS][FWR_LABELS / 4];
} fwr_gather_work;

typedef struct fwr_select_work {
    fwr_path path;
    uint32_t costs[FWR_SEAM_ROWS][FWR_LABELS / 4];
    uint8_t downwards[FWR_SEAM_ROWS][FWR_LABELS];
    uint16_t sums[FWR_LABELS];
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
    FWR_LANE_STRIDED (row, FWR_LENS_ROWS)
        w->rows[row] = 0;
    FWR_WARP_SYNC();
    FWR_UNROLLED (k, 2 * FWR_FEATURES) {
        const int side = k / FWR_FEATURES;
        uint8_t *to = w->features[side][k % FWR_FEATURES];

        fwr_feature_rows(&plan->strips[column], &balance, side, k % FWR_FEATURES, w->rows);
        FWR_WARP_SYNC();
        FWR_LANE_STRIDED (row, FWR_LENS_ROWS)
            to[2 * row] = to[2 * row + 1] = w->rows[side ? FWR_LENS_ROWS - 1 - row : row];
        FWR_WARP_SYNC();
    }
}

/* The costs of one cell's labels. For those outside `least` to `most` a lens does not see it, and
 * they take the mean cost of the last cells that were seen, towards the middle. */
FWR_INLINE void fwr_match_cell(fwr_cost_work *FWR_RESTRICT w, int row, bool first_row, int least,
                               int most, uint8_t *FWR_RESTRICT costs) {
    /* For a disparity d, the first lens's row is (2 row + d + 1) / 2, and the second's is d less.
     */
    const int first = 2 * row + 1 - FWR_ZERO_LABEL;
    const int second = 2 * (FWR_LENS_ROWS - 1 - row) - FWR_ZERO_LABEL;
    const uint8_t caps[] = {20, 24, 8, 8}, low = (uint8_t)least, high = (uint8_t)most;

    FWR_LANE_STRIDED (label, FWR_LABELS) {
        uint8_t sum = 0;

        FWR_UNROLLED (f, FWR_FEATURES) {
            const uint8_t a = w->features[0][f][first + label],
                          b = w->features[1][f][second + label];

            sum = (uint8_t)(sum + fwr_min_byte((uint8_t)(FWR_MAX(a, b) - FWR_MIN(a, b)), caps[f]));
        }
        const bool seen = ((uint8_t)label >= low) & ((uint8_t)label <= high);
        const uint8_t held = w->held[label];
        const uint8_t older = first_row ? sum : held;
        const uint8_t mean = (uint8_t)(3 * older + sum + 3) >> 2;

        w->held[label] = seen ? mean : held;
        costs[label] =
            fwr_min_byte((uint8_t)((seen ? sum : held) + w->priors[label]), FWR_MAX_COST);
    }
}

/* An item is a column. */
FWR_INLINE void fwr_pass_costs(const fwr_stitch_args *a, int column, fwr_cost_work *w) {
    const int room = fwr_trusted_room(a->plan.strips[column].room);
    const int most = FWR_CLAMP(2 * (room - 1), 0, FWR_MAX_DISPARITY);
    fwr_flow_column *flow = &a->plan.flows[column];

    /* Where nothing tells, the scene is taken to be far. */
    FWR_LANE_STRIDED (label, FWR_LABELS) {
        const int rows = FWR_MAX(label - FWR_ZERO_LABEL, FWR_ZERO_LABEL - label);

        w->priors[label] = (uint8_t)(rows > most ? FWR_MAX_COST : rows ? FWR_NEAR_COST : 0);
    }
    if (room > 0)
        fwr_find_features(&a->plan, column, w);

    for (int down = 0; down < 2; down++) {
        FWR_LANE_STRIDED (label, FWR_LABELS)
            w->held[label] = 0;
        for (int off = 0; off < FWR_SEAM_ROWS / 2; off++) {
            const int row = FWR_SEAM_ROWS / 2 + (down ? off : -1 - off),
                      seen = 2 * (room - 1 - off);

            fwr_match_cell(w, FWR_FIRST_SEAM_ROW + row, off == 0,
                           seen < 0 ? FWR_LABELS : FWR_MAX(FWR_ZERO_LABEL - seen, 0),
                           FWR_MAX(FWR_ZERO_LABEL + seen, 0), flow->costs[row]);
        }
    }
}

/* Unless the penalty grows with the jump, thin objects vanish. With less of it along the seam, real
 * footage gets ragged. */
FWR_INLINE fwr_penalties fwr_disparity_penalties(bool along_seam) {
    const fwr_penalties along = {22, 40, 60, FWR_MAX_JUMP}, across = {7, 13, 22, FWR_MAX_JUMP};

    return along_seam ? along : across;
}

/* An item is one row of a segment, in one direction. */
FWR_INLINE void fwr_pass_gather(const fwr_stitch_args *a, int item, fwr_gather_work *w) {
    const fwr_stitch_plan *plan = &a->plan;
    const int row = item % FWR_SEAM_ROWS, backwards = item / FWR_SEAM_ROWS % 2;
    const int segment = item / (2 * FWR_SEAM_ROWS), step = backwards ? -1 : 1;
    const int first = segment * FWR_SEGMENT_COLUMNS + backwards * (FWR_SEGMENT_COLUMNS - 1);
    const fwr_seam *seam = fwr_seam_of_bin(plan, segment * FWR_SEGMENT_BINS);
    const fwr_penalties penalties = fwr_disparity_penalties(true);
    uint32_t needed = 0;

    FWR_LANE_STRIDED (i, FWR_SEGMENT_BINS)
        needed |= FWR_MAX(row + 1 - FWR_SEAM_ROWS / 2, FWR_SEAM_ROWS / 2 - row) <=
                  fwr_matched_rows(plan->seams.bins[segment * FWR_SEGMENT_BINS + i].room);
    if (!fwr_warp_or(needed))
        return;

    /* All at once, so that no step waits for memory. */
    FWR_UNROLLED (i, FWR_COUNT(w->costs)) {
        const int column = fwr_neighbour(seam, first, (i - FWR_PATH_LEAD) * step, FWR_BIN_COLUMNS);

        fwr_copy_words(w->costs[i], plan->flows[column].costs[row], FWR_LABELS / 4);
    }
    fwr_path_start(&w->path);
    for (int i = -FWR_PATH_LEAD; i < FWR_SEGMENT_COLUMNS; i++) {
        fwr_path_step(&w->path, (const uint8_t *)w->costs[i + FWR_PATH_LEAD], penalties);
        if (i < 0)
            continue;

        uint8_t *FWR_RESTRICT to = plan->flows[first + i * step].paths[backwards][row];
        FWR_LANE_STRIDED (label, FWR_LABELS)
            to[label] = w->path.totals[label];
    }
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

/* Costs have six bits, so four are added in a word. */
FWR_INLINE void fwr_blur_costs(uint32_t *FWR_RESTRICT to, const void *before, const void *own,
                               const void *after, int words) {
    FWR_LANE_STRIDED (i, words)
        to[i] = (((const fwr_cost_word *)before)[i] + 2 * ((const fwr_cost_word *)own)[i] +
                 ((const fwr_cost_word *)after)[i] + 0x02020202U) >>
                    2 &
                0x3f3f3f3fU;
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
    fwr_flow_column *flow = &a->plan.flows[column];
    const fwr_penalties penalties = fwr_disparity_penalties(false);

    const fwr_seam *seam = fwr_seam_of_bin(&a->plan, column / FWR_BIN_COLUMNS);
    const int half = fwr_matched_rows(a->plan.strips[column].room);
    const int first = FWR_SEAM_ROWS / 2 - half, last = FWR_SEAM_ROWS / 2 + half - 1;
    const uint8_t *before =
        a->plan.flows[fwr_neighbour(seam, column, -1, FWR_BIN_COLUMNS)].costs[first];
    const uint8_t *after =
        a->plan.flows[fwr_neighbour(seam, column, 1, FWR_BIN_COLUMNS)].costs[first];

    fwr_blur_costs(w->costs[first], before, flow->costs[first], after, 2 * half * FWR_LABELS / 4);
    fwr_path_start(&w->path);
    for (int row = first; row <= last; row++) {
        fwr_path_step(&w->path, (const uint8_t *)w->costs[row], penalties);
        FWR_LANE_STRIDED (label, FWR_LABELS)
            w->downwards[row][label] = w->path.totals[label];
    }

    fwr_path_start(&w->path);
    for (int row = last; row >= first; row--) {
        fwr_path_step(&w->path, (const uint8_t *)w->costs[row], penalties);
        FWR_LANE_STRIDED (label, FWR_LABELS)
            w->sums[label] = (uint16_t)(w->path.totals[label] + w->downwards[row][label] +
                                        flow->paths[0][row][label] + flow->paths[1][row][label]);
        FWR_WARP_SYNC();

        const float disparity = fwr_best_disparity(w->sums);
        if (FWR_LANE == 0)
            w->best[row] = disparity;
    }
    FWR_WARP_SYNC();
    FWR_LANE_STRIDED (down, 2)
        fwr_hold_disparities(w->best, down, a->plan.strips[column].room, flow->measured);
}

#endif
