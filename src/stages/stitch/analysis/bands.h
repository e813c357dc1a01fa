/* Fades out what the lenses still differ by along a cut. For both devices.
 *
 * With distance from the cut, that difference is blurred more and more along it, so its coarser
 * bands reach further. It comes from the cut alone, so an object that the cut avoids leaves no
 * glow. */
#ifndef FWR_STAGES_STITCH_ANALYSIS_BANDS_H
#define FWR_STAGES_STITCH_ANALYSIS_BANDS_H

#include "stages/stitch/analysis/gains.h"

#define FWR_RESIDUAL_SECONDS 0.05F

/* Rows to either side of the cut in which the lenses are compared. */
#define FWR_RESIDUAL_ROWS 10

/* Bins to either side over which the finest band is blurred, and how many more for each bin's width
 * of distance. */
#define FWR_FINEST_BLUR 2.5F
#define FWR_BLUR_GROWTH 1.2F
#define FWR_MAX_BLUR 48

/* The weight that a band gives to the next coarser one, which is all it has where nothing matches.
 */
#define FWR_COARSER_WEIGHT 0.3F

/* Levels by which a lens is brighter when all of the difference is taken to be its flare. */
#define FWR_FLARE_LEVELS 8

/* Flare's growth is followed for so many rows, by up to this share, and as far as the rows that
 * show it are spread. */
#define FWR_TREND_ROWS 32
#define FWR_MAX_GROWTH 0.3F
#define FWR_LEAST_SPREAD 500

/* Levels of mismatch between which a fade narrows to a cut, and by how much. */
#define FWR_FADE_MISMATCH 8
#define FWR_CUT_MISMATCH 26
#define FWR_MAX_SHARPNESS 8

#define FWR_FAR_FLOW_BINS 8

typedef struct fwr_band_work {
    fwr_residual near[2 * FWR_MAX_BLUR + 1], blurred[FWR_BANDS];
} fwr_band_work;

/* The share of a seam's reach at which a band is tabulated is the square of this. */
FWR_INLINE float fwr_band_root(int band) {
    return (float)band / (FWR_BANDS - 1);
}

/* Y, U and V from black that a lens shows of a sample, with its gains. */
FWR_INLINE fwr_colour fwr_compensated(const fwr_stitch_plan *plan, int lens, fwr_colour rgb,
                                      float rim) {
    const fwr_colour gains = plan->lens_states[lens].gains;
    const float local = fwr_local_gain(plan, lens, rim, 0);

    FWR_UNROLLED (c, 3)
        rgb.c[c] = fwr_minf(rgb.c[c] * local * expf(gains.c[c]), 255);

    fwr_colour yuv = fwr_mixed(&plan->space.to_yuv, rgb);
    FWR_UNROLLED (c, 3)
        yuv.c[c] -= plan->space.black.c[c];
    return yuv;
}

FWR_INLINE fwr_residual fwr_no_residual(void) {
    const fwr_residual none = {{{{0, 0, 0}}, {{0, 0, 0}}}, 0, 0, 0};

    return none;
}

FWR_INLINE void fwr_residual_add(fwr_residual *sum, const fwr_residual *more, float weight) {
    FWR_UNROLLED (k, 2 * 3)
        sum->sums[k / 3].c[k % 3] += weight * more->sums[k / 3].c[k % 3];
    sum->weight += weight * more->weight;
    sum->spread += weight * more->spread;
    sum->trend += weight * more->trend;
}

FWR_INLINE float fwr_group_row(int group) {
    return ((float)group - (FWR_GROUPS - 1) / 2.0F) * FWR_GROUP_ROWS;
}

FWR_INLINE float fwr_nearness_to_cut(const fwr_bin_state *bin, int group) {
    return fwr_maxf(1 - fabsf(fwr_group_row(group) - bin->cut / FWR_ROW_ANGLE) / FWR_RESIDUAL_ROWS,
                    0);
}

/* Lenses that match fade into each other. Where they do not, that would show both, so they are cut.
 */
FWR_INLINE void fwr_update_sharpness(const fwr_stitch_plan *plan, fwr_bin_state *bin, float pace) {
    float sum = 0, total = 0;

    FWR_LANE_STRIDED (group, FWR_GROUPS) {
        const float mismatch = bin->samples[group].mismatch;
        const float weight = fwr_nearness_to_cut(bin, group) * (mismatch < FWR_FAR ? 1 : 0.2F);

        sum += weight * fwr_minf(mismatch, 2 * FWR_CUT_MISMATCH);
        total += weight;
    }

    const float mismatch = fwr_warp_sum_float(sum) / fwr_warp_sum_float(total);
    if (FWR_LANE == 0)
        bin->sharpness = fwr_approach(
            FWR_BEFORE(plan, bin)->sharpness,
            FWR_MAX_SHARPNESS * fwr_smoothstep(FWR_FADE_MISMATCH, FWR_CUT_MISMATCH, mismatch),
            pace);
}

/* An item is a bin. */
FWR_INLINE void fwr_pass_residual(const fwr_stitch_args *a, int index, fwr_no_work *w) {
    const fwr_stitch_plan *plan = &a->plan;
    const fwr_seam *seam = fwr_seam_of_bin(plan, index);
    fwr_bin_state *bin = &plan->bins[index];
    fwr_residual sum = fwr_no_residual();
    const float pace = fwr_pace(plan->state->elapsed, FWR_RESIDUAL_SECONDS);
    float weights = 0, rows = 0, differences = 0; /* of the whole overlap */

    (void)w;
    if (plan->flow)
        fwr_update_sharpness(plan, bin, pace);
    FWR_LANE_STRIDED (group, FWR_GROUPS) {
        const fwr_overlap_sample *s = &bin->samples[group];
        const float row = fwr_group_row(group);

        if (s->weight <= 0)
            continue;

        const fwr_residual both = {{fwr_compensated(plan, seam->lens[0], s->rgb[0], s->rim[0]),
                                    fwr_compensated(plan, seam->lens[1], s->rgb[1], s->rim[1])},
                                   1,
                                   0,
                                   0};
        const float difference = both.sums[1].c[0] - both.sums[0].c[0];
        fwr_residual_add(&sum, &both, s->weight * fwr_nearness_to_cut(bin, group));
        weights += s->weight;
        rows += s->weight * row;
        differences += s->weight * difference;
        sum.spread += s->weight * row * row;
        sum.trend += s->weight * row * difference;
    }

    FWR_UNROLLED (k, 2 * 3)
        sum.sums[k / 3].c[k % 3] = fwr_warp_sum_float(sum.sums[k / 3].c[k % 3]);
    sum.weight = fwr_warp_sum_float(sum.weight);
    rows = fwr_warp_sum_float(rows);

    const float mean_row = rows / (fwr_warp_sum_float(weights) + 1e-6F);
    sum.spread = fwr_warp_sum_float(sum.spread) - mean_row * rows;
    sum.trend = fwr_warp_sum_float(sum.trend) - mean_row * fwr_warp_sum_float(differences);
    if (FWR_LANE == 0) {
        fwr_residual smoothed = fwr_no_residual();

        fwr_residual_add(&smoothed, &sum, pace);
        fwr_residual_add(&smoothed, &FWR_BEFORE(plan, bin)->residual, 1 - pace);
        bin->residual = smoothed;
    }
}

/* The tone that moves a colour by `change`. Darkening leaves white as it is, as taking flare away
 * does, and brightening nearly leaves black. */
FWR_INLINE fwr_tone fwr_tone_for(fwr_colour colour, fwr_colour change, float white, float fade) {
    const float luma = colour.c[0], more = change.c[0];
    const float gain =
        more < 0 ? -more / fwr_maxf(white - luma, 80) : more / (fwr_maxf(luma, 0) + 40);
    fwr_tone tone;

    tone.gain = fwr_minf(gain, 0.6F) * fade;
    FWR_UNROLLED (c, 3)
        tone.offset.c[c] = change.c[c] * fade - tone.gain * colour.c[c];
    return tone;
}

FWR_INLINE void fwr_tabulate_band(const fwr_stitch_plan *plan, const fwr_band_work *w, int band,
                                  float reach, fwr_bin_state *bin) {
    fwr_residual mean = fwr_no_residual();

    mean.weight = 1;
    for (int coarser = FWR_BANDS - 1; coarser >= band; coarser--) {
        fwr_residual sum = w->blurred[coarser];

        fwr_residual_add(&sum, &mean, FWR_COARSER_WEIGHT);
        FWR_UNROLLED (k, 2 * 3)
            mean.sums[k / 3].c[k % 3] = sum.sums[k / 3].c[k % 3] / sum.weight;
    }

    /* Once the gains match, a lens that is still brighter has flare, and gives way to the other. */
    const float brighter = mean.sums[1].c[0] - mean.sums[0].c[0];
    const float second =
        plan->exposure ? fwr_clampf(0.5F + brighter / (2 * FWR_FLARE_LEVELS), 0, 1) : 0.5F;
    const float fade = 1 - fwr_smoothstep(0, 1, fwr_band_root(band) * fwr_band_root(band));
    const float white = 255 / plan->space.to_rgb.row[0].c[0];
    const float rows =
        fwr_minf(reach * fwr_band_root(band) * fwr_band_root(band) / FWR_ROW_ANGLE, FWR_TREND_ROWS);
    const float slope = w->blurred[band].trend / (w->blurred[band].spread + FWR_LEAST_SPREAD);
    FWR_UNROLLED (side, 2) {
        const float share = side ? second : 1 - second;
        /* Flare goes on growing into its lens, as it does across the overlap. */
        const float growth = (side ? rows : -rows) * slope * brighter / (brighter * brighter + 1);
        const float scale = share * (1 + fwr_maxf(2 * share - 1, 0) *
                                             fwr_clampf(growth, -FWR_MAX_GROWTH, FWR_MAX_GROWTH));
        fwr_colour change;

        FWR_UNROLLED (c, 3)
            change.c[c] = (mean.sums[1].c[c] - mean.sums[0].c[c]) * (side ? -scale : scale);
        bin->bands[side][band] = fwr_tone_for(mean.sums[side], change, white, fade);
    }
}

/* Far from the seam, an object's outline would otherwise shear what lies beyond it. */
FWR_INLINE void fwr_blur_far_flow(const fwr_stitch_plan *plan, const fwr_seam *seam, int bin) {
    const int half = FWR_FAR_FLOW_BINS * FWR_BIN_COLUMNS;
    float sums[2] = {0, 0};

    FWR_LANE_STRIDED (i, half) {
        const int step = 2 * i + 1 - half;
        const float *disparities =
            plan->flows[fwr_neighbour(seam, bin * FWR_BIN_COLUMNS + FWR_BIN_COLUMNS / 2, step,
                                      FWR_BIN_COLUMNS)]
                .disparities;
        const float weight = (float)(half - FWR_MAX(step, -step)) * 2 / (float)(half * half);

        sums[0] += weight * disparities[0];
        sums[1] += weight * disparities[FWR_SEAM_ROWS - 1];
    }
    FWR_UNROLLED (side, 2) {
        const float sum = fwr_warp_sum_float(sums[side]);

        if (FWR_LANE == 0)
            plan->bins[bin].far_flows[side] = sum;
    }
}

/* An item is a bin. */
FWR_INLINE void fwr_pass_bands(const fwr_stitch_args *a, int bin, fwr_band_work *w) {
    const fwr_stitch_plan *plan = &a->plan;
    const fwr_seam *seam = fwr_seam_of_bin(plan, bin);

    FWR_LANE_UNROLLED (i, 2 * FWR_MAX_BLUR + 1)
        w->near[i] = plan->bins[fwr_neighbour(seam, bin, i - FWR_MAX_BLUR, 1)].residual;
    FWR_WARP_SYNC();
    FWR_LANE_STRIDED (band, FWR_BANDS) {
        const float distance = seam->reach * fwr_band_root(band) * fwr_band_root(band);
        const float blur =
            fwr_minf(FWR_FINEST_BLUR + FWR_BLUR_GROWTH * distance / FWR_BIN_ANGLE, FWR_MAX_BLUR);
        fwr_residual sum = fwr_no_residual();

        for (int i = -(int)blur; i <= (int)blur; i++)
            fwr_residual_add(&sum, &w->near[FWR_MAX_BLUR + i], 1 - fabsf((float)i) * (1 / blur));
        w->blurred[band] = sum;
    }
    FWR_WARP_SYNC();
    FWR_LANE_STRIDED (band, FWR_BANDS)
        fwr_tabulate_band(plan, w, band, seam->reach, &plan->bins[bin]);
    if (plan->flow)
        fwr_blur_far_flow(plan, seam, bin);
}

#endif
