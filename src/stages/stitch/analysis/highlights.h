/* Finds how much brighter a lens can be made before it loses its highlights. For both devices.
 *
 * Gains are logarithms here. */
#ifndef FWR_STAGES_STITCH_ANALYSIS_HIGHLIGHTS_H
#define FWR_STAGES_STITCH_ANALYSIS_HIGHLIGHTS_H

#include "stages/stitch/analysis/fit.h"

/* A lens is read on a square grid, of which a part has a few rows. */
#define FWR_HIGHLIGHT_SIDE 64
#define FWR_HIGHLIGHT_SAMPLES (FWR_HIGHLIGHT_SIDE * FWR_HIGHLIGHT_SIDE / FWR_HIGHLIGHT_PARTS)

#define FWR_GAIN_STEP (FWR_MAX_GAIN / (FWR_GAIN_STEPS - 1))

/* Levels that a lens may lose to clipping, in the mean over its picture. A few glints are less. */
#define FWR_TOLERATED_LOSS 0.1F

/* How far a measured gain and a recorded white may be off, together. */
#define FWR_GAIN_ERROR 0.02F

/* Between these margins a lens goes from the gain that its seams need to what it can bear. */
#define FWR_SEAM_MARGIN ((float)FWR_RADIANS(8))
#define FWR_INNER_MARGIN ((float)FWR_RADIANS(53))

typedef struct fwr_highlight_work {
    float levels[3][FWR_HIGHLIGHT_SAMPLES], weights[FWR_HIGHLIGHT_SAMPLES];
    float gains[FWR_GAIN_STEPS], losses[FWR_GAIN_STEPS];
} fwr_highlight_work;

FWR_INLINE float fwr_read_highlight(const fwr_stitch_args *a, int index, fwr_xy point,
                                    fwr_colour *rgb) {
    const fwr_stitch_plan *plan = &a->plan;
    const fwr_coding *coding = &plan->source;
    const fwr_lens_model *model = &plan->rig.lenses[index];
    const fwr_photometry *photometry = plan->lenses[index].photometry;
    const fwr_source *source = fwr_source_of(a, index);
    const float margin = fwr_lens_margin(model, plan->rig.mask_data, point) / model->focal;
    fwr_site site = {{0}, 128, 128};

    *rgb = fwr_colour_of(0, 0, 0);
    if (margin <= FWR_SEAM_MARGIN ||
        (coding->planes > FWR_ALPHA_PLANE &&
         !fwr_is_opaque(fwr_read_channels(coding, source, FWR_ALPHA_PLANE, point).x)))
        return 0;

    site.y[0] = fwr_read_channels(coding, source, 0, point).x;
    if (coding->planes > 1) {
        const fwr_xy chroma = fwr_read_channels(coding, source, 1, fwr_chroma_place(coding, point));

        site.u = chroma.x;
        site.v = chroma.y;
    }
    if (photometry)
        fwr_site_apply_photometry(&site, 1, &plan->space, photometry,
                                  fwr_devignetting(photometry, point));
    *rgb = fwr_mixed(&plan->space.to_rgb, fwr_colour_of(site.y[0], site.u, site.v));
    return fwr_smoothstep(FWR_SEAM_MARGIN, FWR_INNER_MARGIN, margin);
}

/* An item is a part of a lens. What is clipped in the input already has nothing to lose. */
FWR_INLINE void fwr_count_highlights(const fwr_stitch_args *a, int item, fwr_highlight_work *w) {
    const int index = item / FWR_HIGHLIGHT_PARTS, part = item % FWR_HIGHLIGHT_PARTS;
    const fwr_lens_plan *lens = &a->plan.lenses[index];
    float total = 0;

    FWR_LANE_STRIDED (i, FWR_HIGHLIGHT_SAMPLES) {
        const int at = part * FWR_HIGHLIGHT_SAMPLES + i;
        const int column = at % FWR_HIGHLIGHT_SIDE, row = at / FWR_HIGHLIGHT_SIDE;
        const fwr_xy point = {
            lens->first.x + ((float)column + 0.5F) * lens->size.x / FWR_HIGHLIGHT_SIDE,
            lens->first.y + ((float)row + 0.5F) * lens->size.y / FWR_HIGHLIGHT_SIDE};
        fwr_colour rgb;

        total += w->weights[i] = fwr_read_highlight(a, index, point, &rgb);
        FWR_UNROLLED (c, 3)
            w->levels[c][i] = rgb.c[c];
    }
    total = fwr_warp_sum_float(total);
    FWR_LANE_UNROLLED (step, FWR_GAIN_STEPS)
        w->gains[step] = expf((float)step * FWR_GAIN_STEP);
    FWR_WARP_SYNC();

    for (int c = 0; c < 3; c++) {
        float losses[FWR_GAIN_STEPS / FWR_LANE_COUNT] = {0};

        for (int i = 0; i < FWR_HIGHLIGHT_SAMPLES; i++) {
            const float level = w->levels[c][i];
            const float weight = w->weights[i] * fwr_clampf((255 - level) / 4, 0, 1);

            FWR_LANE_UNROLLED (step, FWR_GAIN_STEPS)
                losses[step / FWR_LANE_COUNT] += weight * fwr_maxf(level * w->gains[step] - 255, 0);
        }
        FWR_LANE_UNROLLED (step, FWR_GAIN_STEPS)
            a->plan.lens_states[index].losses[part][c][step] =
                step ? losses[step / FWR_LANE_COUNT] : total;
    }
}

/* The gain that one channel of a lens bears. `sums` is scratch memory for each step. */
FWR_INLINE float fwr_headroom(const fwr_lens_state *lens, int channel, float *sums) {
    uint32_t borne = 0;

    FWR_WARP_SYNC();
    FWR_LANE_UNROLLED (step, FWR_GAIN_STEPS) {
        float sum = 0;

        FWR_UNROLLED (part, FWR_HIGHLIGHT_PARTS)
            sum += lens->losses[part][channel][step];
        sums[step] = sum;
    }
    FWR_WARP_SYNC();

    const float tolerated = FWR_TOLERATED_LOSS * sums[0];
    FWR_LANE_UNROLLED (step, FWR_GAIN_STEPS)
        borne += step > 0 && sums[step] <= tolerated;
    borne = fwr_warp_sum(borne);
    if (borne == FWR_GAIN_STEPS - 1)
        return FWR_MAX_GAIN;

    const float lost = borne ? sums[borne] : 0;
    return ((float)borne + sqrtf(fwr_clampf((tolerated - lost) / (sums[borne + 1] - lost), 0, 1))) *
           FWR_GAIN_STEP;
}

/* What to take off a lens's `gains`. Within the measure's own error that is nothing, so a lens that
 * only needs its exposure back gets all of it. */
FWR_INLINE float fwr_relief(const fwr_lens_state *lens, fwr_colour gains, float *scratch) {
    float excess = 0;

    FWR_UNROLLED (c, 3)
        excess = fwr_maxf(excess, gains.c[c] - fwr_headroom(lens, c, scratch));
    excess = fwr_minf(excess, 2 * (excess - FWR_GAIN_ERROR));
    return fwr_maxf(fwr_minf(excess, fwr_brightness(gains)), 0);
}

#endif
