/* How the lenses that see a ray share it. For the host and the CUDA kernels.
 *
 * The best lens is the one whose edge is farthest, so seams run along the middle of overlaps and
 * around masks. Margins and scores are radians, as measured at a lens's centre. */
#ifndef FWR_RIG_WARP_LENS_WEIGHT_H
#define FWR_RIG_WARP_LENS_WEIGHT_H

#include "rig/model.h"

/* A lens has no weight where its score is less than this part of the best. So a fade ends before
 * the lens's rim. */
#define FWR_LEAST_SCORE 0.25F

/* The fade of a hard cut: a few steps of a float. */
#define FWR_NO_FADE 2e-6F

/* Radians from a point to the edge of what the lens's masks include; negative outside. */
FWR_INLINE float fwr_lens_claim(const fwr_rig_model *rig, int index, fwr_xy point) {
    const fwr_lens_model *lens = &rig->lenses[index];

    if (!lens->included.columns)
        return -FWR_FAR;
    return fwr_minf(fwr_lens_margin(lens, rig->mask_data, point),
                    -fwr_masks_distance(&lens->included, rig->mask_data, point)) /
           lens->focal;
}

/* That of the lens whose include masks have the ray deepest inside them. */
FWR_INLINE float fwr_best_claim(const fwr_rig_model *rig, fwr_ray ray) {
    float best = -FWR_FAR;

    for (int i = 0; rig->mask_floats && i < rig->lens_count; i++) {
        fwr_xy point;

        if (rig->lenses[i].included.columns && fwr_lens_project(&rig->lenses[i], ray, &point))
            best = fwr_maxf(best, fwr_lens_claim(rig, i, point));
    }
    return best;
}

/* A lens's margin at a point, shrunk where another's claim is near. `pixels` is what
 * fwr_lens_margin() gave. */
FWR_INLINE float fwr_lens_score(const fwr_rig_model *rig, int index, fwr_xy point, float pixels,
                                float best_claim) {
    const float margin = fwr_minf(pixels / rig->lenses[index].focal, (float)FWR_PI);

    if (best_claim <= -FWR_INCLUDE_MASK_FADE || margin <= 0)
        return margin;

    const float behind = best_claim - fwr_lens_claim(rig, index, point);
    const float yielded =
        fwr_clampf(fwr_minf(behind, FWR_INCLUDE_MASK_FADE + best_claim), 0, FWR_INCLUDE_MASK_FADE);
    return margin * (1 - yielded / FWR_INCLUDE_MASK_FADE);
}

/* The score at and below which a lens has no weight. */
FWR_INLINE float fwr_least_score(float best, float fade) {
    return fwr_maxf(best - fade, best * FWR_LEAST_SCORE);
}

/* Not normalised. A square, so that a fade starts and ends without a crease. `least` is what
 * fwr_least_score() gives. */
FWR_INLINE float fwr_lens_weight(float score, float least) {
    const float excess = fwr_maxf(score - least, 0);

    return excess * excess;
}

#endif
