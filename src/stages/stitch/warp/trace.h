/* The whole model of one frame: what a lens gives for a ray. For both devices. */
#ifndef FWR_STAGES_STITCH_WARP_TRACE_H
#define FWR_STAGES_STITCH_WARP_TRACE_H

#include "rig/warp/lens_weight.h"
#include "stages/stitch/analysis/gains.h"
#include "stages/stitch/warp/seam_effect.h"

/* The flow moves no read nearer than this to a lens's edge. */
#define FWR_RIM_GUARD ((float)FWR_RADIANS(0.6))

/* The part of its margin that a lens keeps as its score, whatever flow and cut take off. */
#define FWR_KEPT_SCORE 0.05F

typedef struct fwr_hit {
    fwr_xy point;
    float score;
    fwr_tone tone;
    fwr_xy unmoved; /* the point without flow */
    float margin;   /* pixels from that to the lens's edge; -FWR_FAR if the ray has no projection */
    float clearance; /* pixels from `point` to where not every plane may be read */
} fwr_hit;

/* The same for a batch. */
typedef struct fwr_hits {
    fwr_tone tones[FWR_BATCH];
    fwr_per_ray x, y, scores, margins, clearances;
    fwr_points unmoved;
} fwr_hits;

/* Moves the hits' points, as far as the lens has room. `scales` make means of the effects. */
FWR_INLINE void fwr_apply_flow(const fwr_stitch_args *a, int index, const fwr_rays *rays,
                               const fwr_seam_effects *effects, const float *scales, int count,
                               fwr_hits *FWR_RESTRICT hits) {
    const float per_pixel = 1 / a->plan.rig.lenses[index].focal;
    fwr_per_ray allowed, margins;
    fwr_points moved;
    fwr_rays shifted;
    int any = 0;

    FWR_ACROSS (i, count) {
        const fwr_ray shift = fwr_get_ray(&effects->shifts, i);
        const float length = sqrtf(fwr_dot(shift, shift));
        const float angle =
            fwr_minf(length * scales[i], hits->margins[i] * per_pixel - FWR_RIM_GUARD);
        const float tangent = fwr_maxf(angle, 0) * (1 + angle * angle * (1.0F / 3));

        fwr_set_ray(
            &shifted, i,
            fwr_add_scaled(fwr_get_ray(rays, i), shift, tangent / fwr_maxf(length, 1e-20F)));
        allowed[i] = angle;
        any |= angle > 0;
    }
    if (!any)
        return;

    fwr_project(a, index, &shifted, count, &moved);
    fwr_find_margins(&a->plan, index, &moved, count, margins);
    FWR_ACROSS (i, count) {
        const bool moves = fwr_minf(allowed[i], margins[i]) > 0;

        hits->x[i] = moves ? moved.x[i] : hits->unmoved.x[i];
        hits->y[i] = moves ? moved.y[i] : hits->unmoved.y[i];
        hits->clearances[i] = moves ? margins[i] : hits->margins[i];
    }
}

FWR_INLINE void fwr_apply_seams(const fwr_stitch_args *a, int index, const fwr_rays *rays,
                                int count, fwr_hits *FWR_RESTRICT hits) {
    const fwr_stitch_plan *plan = &a->plan;
    const float *black = plan->space.black.c, plain[] = {1, black[0], black[1], black[2]};
    fwr_per_ray scales, gains;
    fwr_seam_effects effects;

    fwr_find_seam_effects(plan, index, rays, count, &effects);
    FWR_ACROSS (i, count) {
        const float score = hits->scores[i], scale = scales[i] = 1 / effects.weights[i];
        const float lowered = fwr_maxf(score - fwr_maxf(effects.penalties[i] * scale, -score),
                                       FWR_KEPT_SCORE * score);

        hits->scores[i] = score > 0 ? lowered : score;
    }
    if (plan->flow)
        fwr_apply_flow(a, index, rays, &effects, scales, count, hits);

    FWR_ACROSS (i, count)
        gains[i] = fwr_local_gain(
            plan, index, fwr_rim_at(&plan->lenses[index], fwr_xy_of(hits->x[i], hits->y[i])),
            1 - effects.nearness[i]);
    FWR_UNROLLED (i, count) {
        const float *sum = (const float *)&effects.tones[i], scale = scales[i];
        float *to = (float *)&hits->tones[i];

        FWR_ACROSS (k, FWR_FLOATS(fwr_tone))
            to[k] = plain[k] + sum[k] * scale;
        hits->tones[i].gain *= gains[i];
    }
}

/* The rays have unit length, and `claims` has fwr_best_claim() of each. The hits' tones are left as
 * they are unless the plan is `corrected`. */
FWR_INLINE void fwr_trace(const fwr_stitch_args *a, int index, const fwr_rays *rays,
                          const float *claims, int count, fwr_hits *FWR_RESTRICT hits) {
    const fwr_stitch_plan *plan = &a->plan;

    fwr_project(a, index, rays, count, &hits->unmoved);
    fwr_find_margins(plan, index, &hits->unmoved, count, hits->margins);
    FWR_ACROSS (i, count) {
        hits->x[i] = hits->unmoved.x[i], hits->y[i] = hits->unmoved.y[i];
        hits->clearances[i] = hits->margins[i];
        hits->scores[i] = fwr_lens_score(&plan->rig, index, fwr_get_point(&hits->unmoved, i),
                                         hits->margins[i], -FWR_FAR);
    }
    if (plan->rig.mask_floats) {
        FWR_ACROSS (i, count)
            hits->scores[i] = fwr_lens_score(&plan->rig, index, fwr_get_point(&hits->unmoved, i),
                                             hits->margins[i], claims[i]);
    }
    if (plan->corrected)
        fwr_apply_seams(a, index, rays, count, hits);
    FWR_ACROSS (i, count)
        hits->clearances[i] =
            fwr_minf(hits->clearances[i], fwr_area_margin(&plan->rig.lenses[index].area[1],
                                                          fwr_xy_of(hits->x[i], hits->y[i])));
}

FWR_INLINE fwr_hit fwr_get_hit(const fwr_stitch_plan *plan, const fwr_hits *hits, int i) {
    const fwr_tone none = {1, {{0, 0, 0}}};
    const fwr_hit hit = {
        {hits->x[i], hits->y[i]},         hits->scores[i],  plan->corrected ? hits->tones[i] : none,
        fwr_get_point(&hits->unmoved, i), hits->margins[i], hits->clearances[i]};

    return hit;
}

#endif
