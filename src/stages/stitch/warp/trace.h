/* The whole model of one frame: what a lens gives for a ray. For both devices. */
#ifndef FWR_STAGES_STITCH_WARP_TRACE_H
#define FWR_STAGES_STITCH_WARP_TRACE_H

#include "rig/warp/lens_weight.h"
#include "stages/stitch/analysis/gains.h"

/* Shares of a seam's reach between which the flow is blurred, and between which it fades out. */
#define FWR_FLOW_BLUR_FROM (7.0F / 45)
#define FWR_FLOW_BLUR_TO (18.0F / 45)
#define FWR_FLOW_FADE_FROM (6.0F / 45)
#define FWR_FLOW_FADE_TO (27.0F / 45)

/* The flow moves no read nearer than this to a lens's edge. */
#define FWR_RIM_GUARD ((float)FWR_RADIANS(0.6))

/* The part of its margin that a lens keeps as its score, whatever flow and cut take off. */
#define FWR_KEPT_SCORE 0.05F

/* Radians from a seam within which it counts as much as on it, against a lens's other seams. */
#define FWR_SEAM_CORE 0.02F

/* What the seams do to a lens at a ray. */
typedef struct fwr_seam_effect {
    fwr_ray shift;  /* at right angles to the ray, in radians */
    float penalty;  /* on its score */
    float nearness; /* 1 on a seam, and 0 beyond the reach of all */
    fwr_tone tone;  /* `gain` is less 1 */
} fwr_seam_effect;

typedef struct fwr_hit {
    fwr_xy point;
    float score;
    fwr_tone tone;
    fwr_xy unmoved; /* the point without flow */
    float margin;   /* pixels from that to the lens's edge; -FWR_FAR if the ray has no projection */
    float clearance; /* pixels from `point` to where not every plane may be read */
} fwr_hit;

/* Interpolates a float of two records of an array: the nth from the start of `member`. They are
 * read by an index of 32 bits, which a vectorised loop can gather. */
#define FWR_BETWEEN(records, span, member, n)              \
    fwr_between_records((const float *)&(records)->member, \
                        (int)(sizeof *(records) / sizeof(float)), span, n)

FWR_INLINE float fwr_between_records(const float *first, int floats, fwr_seam_span span, int n) {
    return fwr_lerp(first[span.first * floats + n], first[span.second * floats + n], span.share);
}

FWR_INLINE void fwr_tone_add(fwr_tone *sum, fwr_tone more, float weight) {
    sum->gain += weight * more.gain;
    FWR_UNROLLED (c, 3)
        sum->offset.c[c] += weight * more.offset.c[c];
}

/* In radians. `along` counts bins, and `across` radians from the middle. */
FWR_INLINE float fwr_disparity_at(const fwr_stitch_plan *plan, const fwr_seam *seam,
                                  fwr_seam_span bins, float along, float across, float beyond) {
    const float distance = fabsf(across) / seam->reach;
    const float fade = 1 - fwr_smoothstep(FWR_FLOW_FADE_FROM, FWR_FLOW_FADE_TO,
                                          distance + 2 * beyond / seam->reach);

    const fwr_seam_span columns = fwr_seam_span_at(seam, along, FWR_BIN_COLUMNS);
    const float position = fwr_clampf(across * (1 / FWR_ROW_ANGLE) + (FWR_SEAM_ROWS - 1) / 2.0F, 0,
                                      FWR_SEAM_ROWS - 1.001F);
    const int row = (int)position;
    const float near =
        fwr_lerp(FWR_BETWEEN(plan->flows, columns, disparities, row),
                 FWR_BETWEEN(plan->flows, columns, disparities, row + 1), position - (float)row);
    const float far = FWR_BETWEEN(plan->bins, bins, far_flows, across > 0);

    return fwr_lerp(near, far, fwr_smoothstep(FWR_FLOW_BLUR_FROM, FWR_FLOW_BLUR_TO, distance)) *
           fade * FWR_ROW_ANGLE;
}

/* `distance` is a share of the seam's reach. */
FWR_INLINE void fwr_add_bands(const fwr_stitch_plan *plan, fwr_seam_span bins, int side,
                              float distance, float weight, fwr_tone *sum) {
    const int floats = (int)(sizeof(fwr_tone) / sizeof(float));
    const float position = sqrtf(fwr_clampf(distance, 0, 1)) * (FWR_BANDS - 1.001F);
    const int band = (int)position, at = (side * FWR_BANDS + band) * floats;

#define FWR_BAND_VALUE(n)                                    \
    fwr_lerp(FWR_BETWEEN(plan->bins, bins, bands, at + (n)), \
             FWR_BETWEEN(plan->bins, bins, bands, at + floats + (n)), position - (float)band)
    const fwr_tone tone = {FWR_BAND_VALUE(0),
                           {{FWR_BAND_VALUE(1), FWR_BAND_VALUE(2), FWR_BAND_VALUE(3)}}};
#undef FWR_BAND_VALUE
    fwr_tone_add(sum, tone, weight);
}

/* Adds one seam's effect with a weight, which it returns. Out of its reach, all have faded to
 * nothing. */
FWR_INLINE float fwr_add_seam(const fwr_stitch_plan *plan, fwr_case known, const fwr_seam *seam,
                              int side, fwr_ray ray, fwr_seam_effect *sum) {
    const fwr_ray turned = fwr_rotate(&seam->to_strip, ray);

    if (!known && !(turned.z > seam->low && turned.z < seam->high))
        return 0;

    /* The ring is opened opposite the arc's middle. */
    const float half = (float)seam->bin_count / 2,
                cosine = fwr_maxf(fwr_length(turned.x, turned.y), 1e-6F);
    const float around =
        fwr_atan2(turned.y, turned.x) * (1 / FWR_BIN_ANGLE) - (float)seam->start - half;
    const float off = around + FWR_RING_BINS * (float)(int)(0.5F - around * (1.0F / FWR_RING_BINS));
    const float beyond = fwr_maxf(fabsf(off) - half, 0) * FWR_BIN_ANGLE * cosine;
    const fwr_seam_span bins = fwr_seam_span_at(seam, off + half, 1);
    const float across =
        fwr_atan2(turned.z, cosine) - FWR_BETWEEN(plan->seams.bins, bins, middle, 0);
    const float inwards = (float)(2 * side - 1);
    const float cut = inwards * FWR_BETWEEN(plan->bins, bins, cut, 0);
    const float distance = fwr_length(fwr_maxf(inwards * across - cut, 0), beyond);

    if (!known && distance >= seam->reach)
        return 0;

    const float nearness = 1 - fwr_smoothstep(0, 1, distance / seam->reach);
    const float weight =
        known ? 1 : (nearness + 1e-9F) / (distance * distance + FWR_SEAM_CORE * FWR_SEAM_CORE);
    sum->nearness = fwr_maxf(sum->nearness, nearness);
    sum->penalty += weight * 2 * fwr_maxf(cut, 0);
    if (known || plan->bands)
        fwr_add_bands(plan, bins, side, distance / seam->reach, weight, &sum->tone);
    if (known || plan->flow) {
        const float angle = fwr_disparity_at(plan, seam, bins, off + half, across, beyond) / 2;
        const fwr_ray towards_second = fwr_add_scaled(seam->to_strip.row[2], ray, -turned.z);
        const float past_cut = fwr_maxf(cut - inwards * across, 0);

        sum->shift = fwr_add_scaled(sum->shift, towards_second, -inwards * weight * angle / cosine);
        sum->penalty += weight * (angle + FWR_BETWEEN(plan->bins, bins, sharpness, 0) * past_cut);
    }
    return weight;
}

/* On a seam it is that seam's alone. Elsewhere the nearest ones count most. */
FWR_INLINE fwr_seam_effect fwr_seam_effect_at(const fwr_stitch_plan *plan, int lens, fwr_case known,
                                              fwr_ray ray) {
    const int *links = plan->seams.links;
    fwr_seam_effect sum = {{0, 0, 0}, 0, 0, {0, {{0, 0, 0}}}}, mean = sum;
    float total = 1e-20F;

    if (known) {
        fwr_add_seam(plan, known, plan->seams.seams, lens, ray, &sum);
        return sum;
    }
    for (int link = links[lens]; link < links[lens + 1]; link++) {
        const fwr_seam *seam = &plan->seams.seams[links[link]];

        total += fwr_add_seam(plan, known, seam, seam->lens[1] == lens, ray, &sum);
    }
    mean.shift = fwr_add_scaled(mean.shift, sum.shift, 1 / total);
    mean.penalty = sum.penalty / total;
    mean.nearness = sum.nearness;
    fwr_tone_add(&mean.tone, sum.tone, 1 / total);
    return mean;
}

/* Moves the hit's point, as far as the lens has room. */
FWR_INLINE void fwr_apply_flow(const fwr_stitch_args *a, int index, fwr_case known, fwr_ray ray,
                               fwr_ray shift, fwr_hit *hit) {
    const float angle = sqrtf(fwr_dot(shift, shift));
    const float allowed =
        fwr_minf(angle, hit->margin / a->plan.rig.lenses[index].focal - FWR_RIM_GUARD);
    const float tangent = allowed * (1 + allowed * allowed * (1.0F / 3));
    fwr_xy moved;

    if (!known && !(allowed > 0))
        return;

    const bool drawn = fwr_project(
        a, index, known, fwr_add_scaled(ray, shift, tangent / fwr_maxf(angle, 1e-20F)), &moved);
    const float margin = fwr_margin(&a->plan, index, known, moved);
    const bool moves = (allowed > 0) & drawn & (margin > 0);
    hit->point.x = moves ? moved.x : hit->point.x;
    hit->point.y = moves ? moved.y : hit->point.y;
    hit->clearance = moves ? margin : hit->clearance;
}

/* `ray` has unit length, and `best_claim` is fwr_best_claim() of it. */
FWR_INLINE fwr_hit fwr_trace(const fwr_stitch_args *a, int index, fwr_case known, fwr_ray ray,
                             float best_claim) {
    const fwr_stitch_plan *plan = &a->plan;
    const float *black = plan->space.black.c;
    fwr_hit hit = {{0, 0}, 0, {1, {{black[0], black[1], black[2]}}}, {0, 0}, 0, 0};
    const bool drawn = fwr_project(a, index, known, ray, &hit.point);
    const float margin = fwr_margin(plan, index, known, hit.point);

    hit.unmoved = fwr_xy_of(hit.point.x, hit.point.y);
    hit.clearance = hit.margin = drawn ? margin : -FWR_FAR;
    hit.score =
        fwr_lens_score(&plan->rig, index, hit.point, hit.margin, known ? -FWR_FAR : best_claim);

    if (known || (plan->corrected && drawn)) {
        const fwr_seam_effect effect = fwr_seam_effect_at(plan, index, known, ray);
        const float lowered =
            fwr_maxf(hit.score - fwr_maxf(effect.penalty, -hit.score), FWR_KEPT_SCORE * hit.score);

        hit.score = hit.score > 0 ? lowered : hit.score;
        if (known || plan->flow)
            fwr_apply_flow(a, index, known, ray, effect.shift, &hit);
        fwr_tone_add(&hit.tone, effect.tone, 1);
        hit.tone.gain *= fwr_local_gain(plan, index, fwr_rim_at(&plan->lenses[index], hit.point),
                                        1 - effect.nearness);
    }
    hit.clearance =
        fwr_minf(hit.clearance, fwr_area_margin(&plan->rig.lenses[index].area[1], hit.point));
    return hit;
}

#endif
