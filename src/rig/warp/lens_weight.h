/* How the lenses that see a ray share it. For the host and the CUDA kernels.
 *
 * The best lens is the one whose edge is farthest, so seams run along the middle of overlaps and
 * around masks. A lens's share fades to nothing at its own edge, or sooner where the best lens
 * leads it by the width of the fade. */
#ifndef FWR_RIG_WARP_LENS_WEIGHT_H
#define FWR_RIG_WARP_LENS_WEIGHT_H

#include "rig/warp/map.h"

/* What one lens has of a ray. All are radians, as measured at the lens's centre. */
typedef struct fwr_sight {
    float margin; /* to the edge of what it can give; negative outside */
    float claim;  /* likewise, to the edge of what its masks include */
    float rim;
} fwr_sight;

/* `drawn` and `point` are what fwr_lens_project() gave. */
FWR_INLINE fwr_sight fwr_lens_sight(const fwr_lens_model *lens, const float *mask_data, bool drawn,
                                    fwr_xy point) {
    const float radians = 1 / lens->focal;
    fwr_sight sight = {-FWR_FAR, -FWR_FAR, fwr_lens_rim(lens) * radians};

    if (!drawn)
        return sight;
    sight.margin = fwr_minf(fwr_lens_margin(lens, mask_data, point) * radians, (float)FWR_PI);
    if (lens->included.count)
        sight.claim = fwr_minf(sight.margin,
                               -fwr_masks_distance(&lens->included, mask_data, point) * radians);
    return sight;
}

/* Shrinks the margins of the lenses that another one's claim is near. Where claims overlap, the
 * deeper one wins. */
FWR_INLINE void fwr_yield_to_claims(fwr_sight *sights, int count) {
    int first = 0;

    for (int i = 1; i < count; i++)
        first = sights[i].claim > sights[first].claim ? i : first;
    if (sights[first].claim <= -FWR_INCLUDE_MASK_FADE)
        return;

    for (int i = 0; i < count; i++) {
        const float behind = fwr_minf(sights[first].claim - sights[i].claim, FWR_INCLUDE_MASK_FADE);
        const float yielded = fwr_minf(behind, FWR_INCLUDE_MASK_FADE + sights[first].claim);

        if (sights[i].margin > 0)
            sights[i].margin *= 1 - yielded / FWR_INCLUDE_MASK_FADE;
    }
}

/* Gives each of `count` lenses its alpha over those before it. That is zero for a lens that would
 * not show, and for all where none sees. Overwrites `sights`. */
FWR_INLINE void fwr_share_out(fwr_sight *sights, int count, float fade, uint8_t *alphas) {
    int best = 0, near = 0;

    fwr_yield_to_claims(sights, count);
    for (int i = 0; i < count; i++) {
        best = sights[i].margin > sights[best].margin ? i : best;
        near += sights[i].margin > -sights[i].rim;
        alphas[i] = 0;
    }

    /* Lenses that only just meet, such as the faces of a cube, would leave a crack between the
     * areas that are safe to read. The nearer one is stretched over it. */
    const float lead = sights[best].margin;
    if (lead <= 0 || fade == 0) {
        alphas[best] = lead > 0 || near > 1 ? FWR_OPAQUE : 0;
        return;
    }

    /* Squares, so that a fade starts and ends without a crease. */
    const float least = fwr_maxf(lead - fade, 0);
    float total = 0;
    for (int i = 0, bottom = 0; i < count; i++) {
        if (sights[i].margin <= least)
            continue;

        const float share = (sights[i].margin - least) * (sights[i].margin - least) + 1e-20F;
        total += share;
        alphas[i] = (uint8_t)(int)fwr_minf(FWR_OPAQUE * share / total + 0.5F, FWR_OPAQUE);
        for (; alphas[i] == FWR_OPAQUE && bottom < i; bottom++)
            alphas[bottom] = 0;
    }
}

#endif
