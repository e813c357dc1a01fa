/* Fits how the light of a seam's lenses differs, by Gauss-Newton steps with robust weights. For
 * both devices.
 *
 * In linear light, the second lens shows what the first does times a gain for each of R, G and B,
 * plus white flare that changes along and across the seam. Fitted as a gain, flare under a blue sky
 * would turn the other lens pink. */
#ifndef FWR_STAGES_STITCH_ANALYSIS_FIT_H
#define FWR_STAGES_STITCH_ANALYSIS_FIT_H

#include "stages/stitch/analysis/align.h"

/* The first round has no flare, and compares logarithms, so it comes near from any start. */
#define FWR_FIT_ROUNDS 5

/* Logarithms of gains on levels: 2.2 stops for a lens, and 1.6 at its edge. */
#define FWR_MAX_GAIN 0.7F
#define FWR_MAX_FALLOFF 0.5F

/* The weights of assuming no flare and no slope in it, against that of a patch's samples; and the
 * flare, as a share of white, at which they are halved. */
#define FWR_FLARE_PRIOR 0.008F
#define FWR_FLARE_SLOPE_PRIOR 0.3F
#define FWR_PLAIN_FLARE 0.005F

#define FWR_FIT_SHARED (FWR_FIT_UNKNOWNS - FWR_FIT_RATIO)

typedef float fwr_equations[FWR_FIT_UNKNOWNS][FWR_FIT_UNKNOWNS + 1];

FWR_INLINE fwr_patch_fit *fwr_fits_of_round(const fwr_stitch_plan *plan, int round) {
    return plan->patch_fits + round % 2 * (plan->seams.bin_count / FWR_PATCH_BINS);
}

/* Takes one unknown out of the equations below its own. */
FWR_INLINE void fwr_eliminate(fwr_equations e, int unknown) {
    FWR_UNROLLED (row, FWR_FIT_UNKNOWNS) {
        FWR_UNROLLED (column, FWR_FIT_UNKNOWNS + 1) {
            if (row > unknown && column >= row)
                e[row][column] -= e[unknown][row] / e[unknown][unknown] * e[unknown][column];
        }
    }
}

/* Solves for one unknown's step, given those of the later ones. */
FWR_INLINE void fwr_substitute(const fwr_equations e, int unknown, float *steps) {
    float rest = e[unknown][FWR_FIT_UNKNOWNS];

    FWR_UNROLLED (column, FWR_FIT_UNKNOWNS) {
        if (column > unknown)
            rest -= e[unknown][column] * steps[column];
    }
    steps[unknown] = rest / e[unknown][unknown];
}

/* The estimate that a round leads to in one patch. Returns the whole seam's weight. */
FWR_INLINE float fwr_fit_solve(const fwr_stitch_plan *plan, const fwr_seam *seam, int round,
                               int patch, float *estimate) {
    const fwr_patch_fit *fits = fwr_fits_of_round(plan, round), *own = &fits[patch];
    float steps[FWR_FIT_UNKNOWNS] = {0}, weight = 0;
    fwr_equations e = {{0}};

    FWR_LANE_LOOP (i, seam->bin_count / FWR_PATCH_BINS) {
        const fwr_patch_fit *fit = &fits[seam->first_bin / FWR_PATCH_BINS + i];

        weight += fit->weight;
        FWR_UNROLLED (k, FWR_FIT_SHARED * (FWR_FIT_SHARED + 1)) {
            const int row = FWR_FIT_RATIO + k / (FWR_FIT_SHARED + 1),
                      column = FWR_FIT_RATIO + k % (FWR_FIT_SHARED + 1);

            if (column >= row)
                e[row][column] += fit->equations[row][column];
        }
    }
    FWR_UNROLLED (k, FWR_FIT_SHARED * (FWR_FIT_SHARED + 1)) {
        const int row = FWR_FIT_RATIO + k / (FWR_FIT_SHARED + 1),
                  column = FWR_FIT_RATIO + k % (FWR_FIT_SHARED + 1);

        if (column >= row)
            e[row][column] = fwr_warp_sum_float(e[row][column]);
    }

    /* An overlap that says little of an unknown leaves it where it is. */
    const float damping =
        1e-5F * (e[FWR_FIT_RATIO][FWR_FIT_RATIO] + e[FWR_FIT_RATIO + 1][FWR_FIT_RATIO + 1] +
                 e[FWR_FIT_RATIO + 2][FWR_FIT_RATIO + 2]) +
        1e-6F;
    FWR_UNROLLED (k, FWR_FIT_SHARED)
        e[FWR_FIT_RATIO + k][FWR_FIT_RATIO + k] += damping;
    FWR_UNROLLED (k, FWR_FIT_SHARED)
        fwr_eliminate(e, FWR_FIT_RATIO + k);

    const float falloff = own->estimate[FWR_FIT_FALLOFF];
    fwr_substitute(e, FWR_FIT_FALLOFF, steps);
    steps[FWR_FIT_FALLOFF] =
        fwr_clampf(steps[FWR_FIT_FALLOFF], -falloff, FWR_MAX_FALLOFF - falloff);
    FWR_UNROLLED (k, FWR_FIT_FALLOFF) {
        const int unknown = FWR_FIT_FALLOFF - 1 - k;

        if (unknown >= FWR_FIT_RATIO)
            fwr_substitute(e, unknown, steps);
        else
            fwr_substitute(own->equations, unknown, steps);
    }
    FWR_UNROLLED (k, FWR_FIT_UNKNOWNS)
        estimate[k] = fwr_clampf(own->estimate[k] + steps[k], -4, 4);
    return fwr_warp_sum_float(weight);
}

/* One channel of one sample: what the model misses by, and the derivatives of that by the unknowns.
 */
typedef struct fwr_fit_term {
    float miss, flare, ratio;
} fwr_fit_term;

/* In levels. `root` is the square root of the ratio of the lenses' light. */
FWR_INLINE fwr_fit_term fwr_fit_term_of(const fwr_overlap_sample *s, int c, float root,
                                        float flare) {
    const float first = s->light[0].c[c] * root, second = s->light[1].c[c] / root;
    const float level = (s->rgb[0].c[c] + s->rgb[1].c[c]) / 2 + 3;
    /* About the curve's slope there, but less steep in the dark, where noise would rule. */
    const float slope = 255 * 255 / (FWR_GAMMA * level);
    const fwr_fit_term term = {(second - first - flare) * slope, slope,
                               FWR_GAMMA * (first + second) / 2 * slope};

    return term;
}

FWR_INLINE float fwr_fit_add(const fwr_overlap_sample *s, float across, int round,
                             const float *estimate, const float *roots, fwr_equations e) {
    const float rim = s->rim[0] - s->rim[1];
    const float tilt = expf(FWR_GAMMA / 2 * estimate[FWR_FIT_FALLOFF] * rim);
    const float flare = estimate[FWR_FIT_FLARE] + estimate[FWR_FIT_FLARE_SLOPE] * across;
    const float tolerance = round == 1 ? 12 : round == 2 ? 4 : 1.5F; /* levels */
    fwr_fit_term terms[3];
    float square = 0;

    FWR_UNROLLED (c, 3) {
        const float first = s->rgb[0].c[c] + 1, second = s->rgb[1].c[c] + 1;
        const fwr_fit_term start = {round ? 0 : sqrtf(first * second) * logf(second / first), 0,
                                    sqrtf(first * second)};

        terms[c] = round ? fwr_fit_term_of(s, c, roots[c] * tilt, flare) : start;
        square += terms[c].miss * terms[c].miss / 3;
    }

    const float doubt = round ? 1 + square / (tolerance * tolerance) : 1;
    const float weight = s->weight * s->unclipped / (doubt * (round >= 2 ? doubt : 1));
    FWR_UNROLLED (c, 3) {
        const fwr_fit_term t = terms[c];
        const float row[] = {t.flare,
                             t.flare * across,
                             c == 0 ? t.ratio : 0,
                             c == 1 ? t.ratio : 0,
                             c == 2 ? t.ratio : 0,
                             t.ratio * rim,
                             t.miss};

        FWR_UNROLLED (i, FWR_FIT_UNKNOWNS) {
            FWR_UNROLLED (k, FWR_FIT_UNKNOWNS + 1) {
                if (k >= i && (i < FWR_FIT_RATIO || i == FWR_FIT_RATIO + c || i == FWR_FIT_FALLOFF))
                    e[i][k] += weight * row[i] * row[k];
            }
        }
    }
    return s->weight * s->unclipped;
}

/* Where flare and a gain explain the same, as in a flat grey, the gain is taken. But flare that is
 * plain to see is held back less. */
FWR_INLINE void fwr_fit_add_priors(const float *estimate, fwr_equations e) {
    const float flare = estimate[FWR_FIT_FLARE] / FWR_PLAIN_FLARE;
    const float doubt = 1 / (1 + flare * flare);
    const float priors[] = {FWR_FLARE_PRIOR * doubt * e[0][0] + 1e-3F,
                            FWR_FLARE_SLOPE_PRIOR * doubt * e[0][0] + 1e-3F};

    FWR_UNROLLED (k, FWR_FIT_RATIO) {
        e[k][k] += priors[k];
        e[k][FWR_FIT_UNKNOWNS] -= priors[k] * estimate[k];
    }
}

/* The first round took flare for gains, and least so in the brightest channel. */
FWR_INLINE void fwr_fit_start_neutral(float *ratios) {
    float least = ratios[0];

    FWR_UNROLLED (c, 3)
        least = fabsf(ratios[c]) < fabsf(least) ? ratios[c] : least;
    FWR_UNROLLED (c, 3)
        ratios[c] = least;
}

/* An item is a patch. Each solves the round before for itself, which saves a pass. */
FWR_INLINE void fwr_pass_fit(const fwr_stitch_args *a, int patch, fwr_no_work *w) {
    const fwr_stitch_plan *plan = &a->plan;
    const fwr_seam *seam = fwr_seam_of_bin(plan, patch * FWR_PATCH_BINS);
    fwr_patch_fit fit = {{0}, {{0}}, 0};
    float roots[3];

    (void)w;
    if (a->round > 0)
        fwr_fit_solve(plan, seam, a->round - 1, patch, fit.estimate);
    if (a->round == 1)
        fwr_fit_start_neutral(fit.estimate + FWR_FIT_RATIO);
    FWR_UNROLLED (c, 3)
        roots[c] = expf(FWR_GAMMA / 2 * fit.estimate[FWR_FIT_RATIO + c]);

    FWR_LANE_UNROLLED (i, FWR_PATCH_BINS * FWR_GROUPS) {
        const fwr_overlap_sample *s =
            &plan->bins[patch * FWR_PATCH_BINS + i / FWR_GROUPS].samples[i % FWR_GROUPS];
        const float across = (float)(2 * (i % FWR_GROUPS) + 1) / FWR_GROUPS - 1;

        if (s->weight * s->unclipped > 0)
            fit.weight += fwr_fit_add(s, across, a->round, fit.estimate, roots, fit.equations);
    }
    fit.weight = fwr_warp_sum_float(fit.weight);
    FWR_UNROLLED (i, FWR_FIT_UNKNOWNS) {
        FWR_UNROLLED (k, FWR_FIT_UNKNOWNS + 1) {
            if (k >= i)
                fit.equations[i][k] = fwr_warp_sum_float(fit.equations[i][k]);
        }
    }

    fwr_fit_add_priors(fit.estimate, fit.equations);
    FWR_UNROLLED (k, FWR_FIT_RATIO)
        fwr_eliminate(fit.equations, k);
    if (FWR_LANE == 0)
        fwr_fits_of_round(plan, a->round)[patch] = fit;
}

#endif
