/* Smooths the disparities, and compares the lenses once they are moved by them. For both devices.
 */
#ifndef FWR_STAGES_STITCH_ANALYSIS_ALIGN_H
#define FWR_STAGES_STITCH_ANALYSIS_ALIGN_H

#include "stages/stitch/analysis/cut.h"
#include "stages/stitch/analysis/disparity.h"

/* Where the picture is still: the time constant of a disparity, and the most rows that it moves in
 * a second. At 30 frames a second, that is under 0.1 pixels a frame in a panorama of 4K. */
#define FWR_FLOW_SECONDS 0.15F
#define FWR_MAX_DRIFT 2.0F

/* Disparities that differ by less are of one surface. */
#define FWR_SURFACE_ROWS 2

/* Beyond the matched rows a disparity is blurred over so many columns, fully after so many rows. */
#define FWR_END_BLUR_COLUMNS 8
#define FWR_END_BLUR_ROWS 6

/* Levels of mismatch at which a sample of light counts half. */
#define FWR_HALF_WEIGHT_MISMATCH 8

/* The brightest level of R, G or B that is taken not to be clipped. */
#define FWR_UNCLIPPED 248

/* A power law is near enough to any camera's curve to tell a gain from flare. */
#define FWR_GAMMA 2.2F

/* Levels are balanced over a few degrees, so that flare is no mismatch. */
#define FWR_MISMATCH_BALANCE_STEP 3

/* Rows that a cut keeps from where a lens, once moved, can no longer be trusted. */
#define FWR_CUT_GUARD 2

/* A cut's cost where it may go; elsewhere it is more. */
#define FWR_MAX_MISMATCH 44

typedef struct fwr_align_work {
    /* The disparities of the bin and of a column to either side, with a row of padding at each end.
     */
    float medians[FWR_BIN_COLUMNS + 2][FWR_SEAM_ROWS + 2];
    /* Sums over the bin's columns, with a row of padding at each end. */
    float levels[2][4][FWR_SEAM_ROWS], mismatches[FWR_SEAM_ROWS + 2];
    float spare[FWR_SEAM_ROWS]; /* the fewest rows from there to the end of a lens's trusted room */
} fwr_align_work;

FWR_INLINE float fwr_median_of_5(float a, float b, float c, float d, float e) {
    const float low = fwr_maxf(fwr_minf(a, b), fwr_minf(c, d)),
                high = fwr_minf(fwr_maxf(a, b), fwr_maxf(c, d));

    return fwr_clampf(e, fwr_minf(low, high), fwr_maxf(low, high));
}

/* A false match is mostly a streak across the seam, of one or two columns. */
FWR_INLINE void fwr_find_medians(const fwr_stitch_plan *plan, const fwr_seam *seam, int first,
                                 fwr_align_work *w) {
    for (int i = 0; i < FWR_COUNT(w->medians); i++) {
        float *FWR_RESTRICT to = w->medians[i] + 1;
        const float *m[5];

        FWR_UNROLLED (k, 5)
            m[k] = plan->flows[fwr_neighbour(seam, first, i - 1 + k - 2, FWR_BIN_COLUMNS)].measured;
        FWR_LANE_UNROLLED (row, FWR_SEAM_ROWS)
            to[row] = fwr_median_of_5(m[0][row], m[1][row], m[2][row], m[3][row], m[4][row]);
    }
    FWR_WARP_SYNC();
    FWR_LANE_STRIDED (i, FWR_COUNT(w->medians)) {
        w->medians[i][0] = w->medians[i][1];
        w->medians[i][FWR_SEAM_ROWS + 1] = w->medians[i][FWR_SEAM_ROWS];
    }
    FWR_WARP_SYNC();
}

/* The disparity at either end of a column, blurred along the seam. */
FWR_INLINE fwr_xy fwr_blurred_ends(const fwr_stitch_plan *plan, const fwr_seam *seam, int column) {
    const int reach = FWR_END_BLUR_COLUMNS;
    fwr_xy sum = {0, 0};

    FWR_LANE_STRIDED (i, 2 * reach - 1) {
        const int step = i + 1 - reach;
        const float *measured =
            plan->flows[fwr_neighbour(seam, column, step, FWR_BIN_COLUMNS)].measured;
        const float weight = (float)(reach - FWR_MAX(step, -step)) / (float)(reach * reach);

        sum.x += weight * measured[0];
        sum.y += weight * measured[FWR_SEAM_ROWS - 1];
    }
    return fwr_xy_of(fwr_warp_sum_float(sum.x), fwr_warp_sum_float(sum.y));
}

/* A blur over the neighbours that belong to the same surface. Matching makes a near object too
 * large, since its outline counts for the cells on both sides, so at a step the farther surface
 * gains a row, and nearly half a column. */
FWR_INLINE float fwr_smooth_disparity(const float (*near)[FWR_SEAM_ROWS + 2], int row) {
    const float own = near[1][row + 1];
    const float across = fwr_minf(near[1][row], near[1][row + 2]);
    const float along = fwr_minf(near[0][row + 1], near[2][row + 1]);
    const float farthest = fwr_minf(across, fwr_lerp(own, along, 0.4F));
    float sum = 0;
    int total = 0;

    FWR_UNROLLED (i, 9) {
        const float other = near[i / 3][row + i % 3];
        const int same = fabsf(other - own) < FWR_SURFACE_ROWS;

        sum += (float)same * other;
        total += same;
    }
    return fwr_lerp(sum / (float)total, farthest, fwr_clampf(own - farthest - 1, 0, 1));
}

/* Where the picture is still, the disparity follows slowly. Elsewhere only its small changes do. */
FWR_INLINE void fwr_settle_disparities(const fwr_stitch_plan *plan, const fwr_seam *seam,
                                       int column, fwr_align_work *w) {
    float *FWR_RESTRICT disparities = plan->flows[column].disparities;
    const float *last = FWR_BEFORE(plan, disparities);
    float change = 0;

    FWR_LANE_STRIDED (i, 5)
        change = fwr_maxf(change,
                          plan->strips[fwr_neighbour(seam, column, i - 2, FWR_BIN_COLUMNS)].change);
    change = fwr_warp_max_float(change);

    const fwr_xy ends = fwr_blurred_ends(plan, seam, column);
    const float matched = (float)fwr_matched_rows(plan->strips[column].room);
    const float slowest = fwr_pace(plan->state->elapsed, FWR_FLOW_SECONDS);
    const float drift = FWR_MAX_DRIFT * plan->state->elapsed;
    const float least_haste = slowest < 1 ? 0 : 1;
    FWR_LANE_UNROLLED (row, FWR_SEAM_ROWS) {
        /* Where nothing is matched, nothing hides a ragged flow. */
        const float beyond = fabsf((float)row - (FWR_SEAM_ROWS - 1) / 2.0F) - matched + 1;
        const float now = fwr_lerp(fwr_smooth_disparity(&w->medians[column % FWR_BIN_COLUMNS], row),
                                   row < FWR_SEAM_ROWS / 2 ? ends.x : ends.y,
                                   fwr_clampf(beyond / FWR_END_BLUR_ROWS, 0, 1));
        const float haste = change * fwr_clampf(0.4F + fabsf(now - last[row]) * 0.6F, 0, 1);
        const float drifted = last[row] + fwr_clampf((now - last[row]) * slowest, -drift, drift);

        disparities[row] = fwr_approach(drifted, now, fwr_maxf(haste, least_haste));
    }
    FWR_WARP_SYNC();
}

/* Adds a column to the bin's sums. */
FWR_INLINE void fwr_align_column(const fwr_stitch_plan *plan, const fwr_balance *balance,
                                 int column, fwr_align_work *w) {
    const fwr_strip_column *strip = &plan->strips[column];
    const int room = FWR_MAX(strip->room, 1), trusted = fwr_trusted_room(strip->room);

    FWR_LANE_UNROLLED (row, FWR_SEAM_ROWS) {
        const float half = plan->flow ? plan->flows[column].disparities[row] / 2 : 0;
        const float off = (float)row - (FWR_SEAM_ROWS - 1) / 2.0F;
        const float spare = (float)trusted - fabsf(off) - fabsf(half);
        float differences[3] = {0, 0, 0};

        w->spare[row] = fwr_minf(w->spare[row], spare);
        if (spare <= 0)
            continue;
        FWR_UNROLLED (side, 2) {
            const fwr_interval at =
                fwr_interval_at(off + (side ? -half : half) + (float)room - 0.5F, 2 * room);

            FWR_UNROLLED (c, 4) {
                const float *levels = strip->levels[side][c] + FWR_LENS_ROWS / 2 - room + at.first;
                const float level = fwr_lerp(levels[0], levels[1], at.share);

                w->levels[side][c][row] += level;
                if (c < 3)
                    differences[c] += (side ? 1.0F : -1.0F) * fwr_balanced(balance, side, c, level);
            }
        }
        w->mismatches[row + 1] +=
            (fabsf(differences[0]) + fabsf(differences[1]) + fabsf(differences[2])) /
            FWR_BIN_COLUMNS;
    }
}

FWR_INLINE fwr_overlap_sample fwr_sample_group(const fwr_stitch_plan *plan, const fwr_align_work *w,
                                               int group) {
    const float scale = 1.0F / (FWR_GROUP_ROWS * FWR_BIN_COLUMNS);
    float levels[2][4] = {{0, 0, 0, 0}, {0, 0, 0, 0}}, mismatch = 0, spare = FWR_FAR, peak = 0;
    fwr_overlap_sample sample;

    for (int row = group * FWR_GROUP_ROWS; row < (group + 1) * FWR_GROUP_ROWS; row++) {
        spare = fwr_minf(spare, w->spare[row]);
        mismatch += w->mismatches[row + 1] / FWR_GROUP_ROWS;
        FWR_UNROLLED (k, 2 * 4)
            levels[k / 4][k % 4] += w->levels[k / 4][k % 4][row] * scale;
    }
    FWR_UNROLLED (side, 2) {
        sample.rgb[side] = fwr_mixed(
            &plan->space.to_rgb, fwr_colour_of(levels[side][0], levels[side][1], levels[side][2]));
        sample.rim[side] = levels[side][3];
        FWR_UNROLLED (c, 3) {
            const float level = sample.rgb[side].c[c] = fwr_maxf(sample.rgb[side].c[c], 0);

            sample.light[side].c[c] =
                spare > 0 && plan->exposure ? powf(level / 255, FWR_GAMMA) : 0;
            peak = fwr_maxf(peak, level);
        }
    }

    const float darker = fwr_minf(levels[0][0], levels[1][0]) - plan->space.black.c[0];
    const float lit = fwr_clampf((darker - 4) / 40, 0, 1);
    const float doubt = mismatch / FWR_HALF_WEIGHT_MISMATCH;
    sample.weight = spare > 0 ? lit * fwr_minf(spare / 2, 1) / (1 + doubt * doubt) : 0;
    sample.mismatch = spare > 0 ? mismatch : FWR_FAR;
    sample.unclipped = fwr_clampf((FWR_UNCLIPPED - peak) / 8, 0, 1);
    return sample;
}

/* Besides the mismatch there above the noise, a cut pays for leaving the middle, which with flow it
 * has less need to. */
FWR_INLINE uint8_t fwr_cut_cost(const fwr_stitch_plan *plan, const fwr_align_work *w, int row) {
    const float off = (float)fwr_cut_rows(row), *near = w->mismatches + row;
    const float mismatch = 3 * fwr_maxf((near[0] + 2 * near[1] + near[2]) / 4 - 2, 0);

    if (w->spare[row] < FWR_CUT_GUARD)
        return (uint8_t)(FWR_MAX_MISMATCH + 3 + (int)(fabsf(off) / 2));
    return (uint8_t)fwr_minf(mismatch + fabsf(off) * (plan->flow ? 1 : 0.15F), FWR_MAX_MISMATCH);
}

/* An item is a bin. */
FWR_INLINE void fwr_pass_align(const fwr_stitch_args *a, int bin, fwr_align_work *w) {
    const fwr_stitch_plan *plan = &a->plan;
    const fwr_seam *seam = fwr_seam_of_bin(plan, bin);
    const int first = bin * FWR_BIN_COLUMNS;
    const fwr_balance balance =
        fwr_balance_at(plan, seam, first + FWR_BIN_COLUMNS / 2, FWR_MISMATCH_BALANCE_STEP);
    fwr_bin_state *state = &plan->bins[bin];

    FWR_LANE_UNROLLED (row, FWR_SEAM_ROWS) {
        FWR_UNROLLED (k, 2 * 4)
            w->levels[k / 4][k % 4][row] = 0;
        w->mismatches[row + 1] = 0;
        w->spare[row] = FWR_FAR;
    }
    FWR_LANE_STRIDED (end, 2)
        w->mismatches[end * (FWR_SEAM_ROWS + 1)] = 0;
    if (plan->flow)
        fwr_find_medians(plan, seam, first, w);
    for (int column = first; column < first + FWR_BIN_COLUMNS; column++) {
        if (plan->flow)
            fwr_settle_disparities(plan, seam, column, w);
        fwr_align_column(plan, &balance, column, w);
    }
    FWR_WARP_SYNC();

    FWR_LANE_STRIDED (group, FWR_GROUPS)
        state->samples[group] = fwr_sample_group(plan, w, group);
    FWR_LANE_STRIDED (row, plan->bands ? FWR_SEAM_ROWS : 0)
        state->cut_costs[row] = fwr_cut_cost(plan, w, row);
}

#endif
