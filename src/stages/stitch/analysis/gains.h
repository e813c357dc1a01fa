/* Turns the seams' fits into gains for each lens, and one fall-off for all. For both devices. */
#ifndef FWR_STAGES_STITCH_ANALYSIS_GAINS_H
#define FWR_STAGES_STITCH_ANALYSIS_GAINS_H

#include "stages/stitch/analysis/highlights.h"

/* The time constant of the gains. After one second, a jump is 1 / 800 of itself. */
#define FWR_GAIN_SECONDS 0.15F

/* To keep highlights, lenses meet halfway at the seams; but white stays above level 235. */
#define FWR_MAX_DIMMING 0.08F

/* How sharply the brightest lens is preferred as the one that the others follow. */
#define FWR_ANCHOR_SHARPNESS 30

/* A seam's weight below which its fit is not wholly believed. */
#define FWR_TRUSTED_WEIGHT 4

typedef struct fwr_gain_work {
    fwr_colour gains[2][FWR_RIG_MAX_LENSES];
    float losses[FWR_GAIN_STEPS];
} fwr_gain_work;

/* Ends each seam's fit, and returns the mean of their fall-offs. */
FWR_INLINE float fwr_finish_fits(const fwr_stitch_plan *plan) {
    float sum = 0, total = FWR_TRUSTED_WEIGHT;

    for (int i = 0; i < plan->seams.count; i++) {
        const fwr_seam *seam = &plan->seams.seams[i];
        float estimate[FWR_FIT_UNKNOWNS];
        fwr_seam_fit fit;

        fit.weight = fwr_fit_solve(plan, seam, FWR_FIT_ROUNDS - 1, seam->first_bin / FWR_PATCH_BINS,
                                   estimate);
        FWR_UNROLLED (c, 3)
            fit.ratio.c[c] =
                estimate[FWR_FIT_RATIO + c] * fwr_minf(fit.weight / FWR_TRUSTED_WEIGHT, 1);
        if (FWR_LANE == 0)
            plan->seam_fits[i] = fit;
        sum += fit.weight * estimate[FWR_FIT_FALLOFF];
        total += fit.weight;
    }
    FWR_WARP_SYNC();
    return sum / total;
}

/* Half of the way to the gains that suit the lens's neighbours best. With little to go by, that is
 * none. */
FWR_INLINE fwr_colour fwr_relax(const fwr_stitch_plan *plan, const fwr_colour *gains, int lens) {
    const int *links = plan->seams.links;
    fwr_colour sum = {{0, 0, 0}};
    float weight = 1e-3F;

    for (int link = links[lens]; link < links[lens + 1]; link++) {
        const int *pair = plan->seams.seams[links[link]].lens;
        const fwr_seam_fit fit = plan->seam_fits[links[link]];
        const bool first = pair[0] == lens;

        FWR_UNROLLED (c, 3)
            sum.c[c] +=
                fit.weight * (gains[pair[first]].c[c] + (first ? fit.ratio.c[c] : -fit.ratio.c[c]));
        weight += fit.weight;
    }
    FWR_UNROLLED (c, 3)
        sum.c[c] = (gains[lens].c[c] + sum.c[c] / weight) / 2;
    return sum;
}

/* The gains of the brightest lens, which is left as it is: were it darkened, what it has clipped
 * would turn grey. Lenses that are about as bright share that part, so it never changes hands at
 * once. */
FWR_INLINE fwr_colour fwr_gain_anchor(const fwr_colour *gains, int count) {
    fwr_colour anchor = {{0, 0, 0}};
    float least = FWR_FAR, total = 0;

    for (int lens = 0; lens < count; lens++)
        least = fwr_minf(least, fwr_brightness(gains[lens]));
    for (int lens = 0; lens < count; lens++) {
        const float weight = expf(FWR_ANCHOR_SHARPNESS * (least - fwr_brightness(gains[lens])));

        total += weight;
        FWR_UNROLLED (c, 3)
            anchor.c[c] += weight * gains[lens].c[c];
    }
    /* The brightest lens weighs 1, so the total is never zero. */
    FWR_UNROLLED (c, 3)
        anchor.c[c] /= total;
    return anchor;
}

/* Least squares over all seams, by relaxation. The result is in `w->gains[0]`. */
FWR_INLINE void fwr_solve_gains(const fwr_stitch_plan *plan, fwr_gain_work *w) {
    const int count = plan->rig.lens_count, rounds = count == 2 ? 2 : FWR_MIN(8 * count, 96);

    FWR_LANE_STRIDED (lens, count)
        w->gains[0][lens] = plan->state->elapsed < FWR_FAR
                                ? FWR_BEFORE(plan, plan->lens_states)[lens].gains
                                : fwr_colour_of(0, 0, 0);
    for (int round = 0; round < rounds; round++) {
        FWR_WARP_SYNC();
        FWR_LANE_STRIDED (lens, count)
            w->gains[(round + 1) % 2][lens] = fwr_relax(plan, w->gains[round % 2], lens);
    }
    FWR_WARP_SYNC();
}

FWR_INLINE void fwr_follow_exposure(const fwr_stitch_plan *plan, fwr_gain_work *w) {
    const float falloff = fwr_finish_fits(plan),
                pace = fwr_pace(plan->state->elapsed, FWR_GAIN_SECONDS);
    float dimming = 0;

    fwr_solve_gains(plan, w);

    const fwr_colour anchor = fwr_gain_anchor(w->gains[0], plan->rig.lens_count);
    for (int index = 0; index < plan->rig.lens_count; index++) {
        fwr_lens_state *lens = &plan->lens_states[index];
        const fwr_lens_state *last = FWR_BEFORE(plan, lens);
        fwr_colour gains;

        FWR_UNROLLED (c, 3)
            gains.c[c] =
                fwr_clampf(w->gains[0][index].c[c] - anchor.c[c], -FWR_MAX_GAIN, FWR_MAX_GAIN);

        const float relief = fwr_relief(lens, gains, w->losses);
        if (FWR_LANE != 0)
            continue;
        FWR_UNROLLED (c, 3)
            lens->gains.c[c] = fwr_approach(last->gains.c[c], gains.c[c], pace);
        lens->relief = fwr_approach(last->relief, relief, pace);
        dimming = fwr_clampf(lens->relief / 2, dimming, FWR_MAX_DIMMING);
    }
    if (FWR_LANE == 0) {
        plan->state->falloff = fwr_approach(FWR_BEFORE(plan, plan->state)->falloff, falloff, pace);
        plan->state->dimming = dimming;
    }
    FWR_WARP_SYNC();
}

/* Gains on R, G and B, as a mix from Y, U and V to the same from black. */
FWR_INLINE fwr_mix fwr_mix_of(const fwr_colour_space *space, fwr_colour gains) {
    fwr_mix mix = {{{{1, 0, 0}}, {{0, 1, 0}}, {{0, 0, 1}}}, {{0, 0, 0}}};

    FWR_UNROLLED (c, 3) {
        const float more = expf(gains.c[c]) - 1;

        FWR_UNROLLED (i, 9)
            mix.row[i / 3].c[i % 3] +=
                space->to_yuv.row[i / 3].c[c] * more * space->to_rgb.row[c].c[i % 3];
    }

    const fwr_colour black = fwr_mixed(&mix, space->black);
    mix.bias = fwr_colour_of(-black.c[0], -black.c[1], -black.c[2]);
    return mix;
}

/* A single item. */
FWR_INLINE void fwr_update_gains(const fwr_stitch_plan *plan, fwr_gain_work *w) {
    if (plan->exposure)
        fwr_follow_exposure(plan, w);
    FWR_LANE_STRIDED (lens, plan->rig.lens_count)
        plan->lens_states[lens].mix = fwr_mix_of(&plan->space, plan->lens_states[lens].gains);
}

/* The gain on top of a lens's mix. `depth` goes from 0 at its seams to 1 far from them. */
FWR_INLINE float fwr_local_gain(const fwr_stitch_plan *plan, int lens, float rim, float depth) {
    const fwr_stitch_state *state = plan->state;
    const float x =
        state->falloff * rim - fwr_lerp(state->dimming, plan->lens_states[lens].relief, depth);

    /* The series of expf(), which would keep a loop from being vectorised. */
    return 1 + x * (1 + x * (1.0F / 2 + x * (1.0F / 6 + x * (1.0F / 24 + x * (1.0F / 120)))));
}

#endif
