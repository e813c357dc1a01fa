/* What the seams do to a lens at a batch of rays: how they move it, correct it and cut it off. For
 * both devices. */
#ifndef FWR_STAGES_STITCH_WARP_SEAM_EFFECT_H
#define FWR_STAGES_STITCH_WARP_SEAM_EFFECT_H

#include "stages/stitch/plan/lens.h"

/* Shares of a seam's reach between which the flow is blurred, and between which it fades out. */
#define FWR_FLOW_BLUR_FROM (7.0F / 45)
#define FWR_FLOW_BLUR_TO (18.0F / 45)
#define FWR_FLOW_FADE_FROM (6.0F / 45)
#define FWR_FLOW_FADE_TO (27.0F / 45)

/* Radians from a seam within which it counts as much as on it, against a lens's other seams. */
#define FWR_SEAM_CORE 0.02F

/* Sums over the lens's seams, with weights. On a seam only that one counts, and elsewhere the
 * nearest ones count most. */
typedef struct fwr_seam_effects {
    fwr_tone tones[FWR_BATCH]; /* `gain` is less 1 */
    fwr_rays shifts;           /* at right angles to the rays, in radians */
    fwr_per_ray penalties;     /* on the lens's scores */
    fwr_per_ray weights;
    fwr_per_ray nearness; /* not a sum: 1 on a seam, and 0 beyond the reach of all */
} fwr_seam_effects;

/* Where rays lie against one seam. Angles are radians. */
typedef struct fwr_seam_places {
    fwr_per_ray sines, cosines; /* of the latitude */
    fwr_per_ray along;          /* in bins */
    fwr_per_ray beyond;         /* the ends of an arc */
    fwr_per_ray across;         /* from the middle */
    int bins[2][FWR_BATCH];     /* on either side, as FWR_BETWEEN_BINS() needs them */
    fwr_per_ray shares;
    fwr_per_ray cuts;      /* from the middle to the cut, into the lens */
    fwr_per_ray distances; /* from the cut, into the lens, as a share of the seam's reach */
    fwr_per_ray weights;   /* none out of that reach */
} fwr_seam_places;

#define FWR_FLOATS(record) ((int)(sizeof(record) / sizeof(float)))

/* A float of the bins' states at a ray: the nth from the start of `member`. They are read by an
 * index of 32 bits, which a vectorised loop can gather. */
#define FWR_BETWEEN_BINS(plan, places, i, member, n)                             \
    fwr_lerp(((const float *)&(plan)->bins->member)[(places)->bins[0][i] + (n)], \
             ((const float *)&(plan)->bins->member)[(places)->bins[1][i] + (n)], \
             (places)->shares[i])

FWR_INLINE void fwr_find_seam_coordinates(const fwr_stitch_plan *plan, const fwr_seam *seam,
                                          const fwr_rays *rays, int count,
                                          fwr_seam_places *FWR_RESTRICT to) {
    const float half = (float)seam->bin_count / 2;

    /* The ring is opened opposite the arc's middle. */
    FWR_ACROSS (i, count) {
        const fwr_ray turned = fwr_rotate(&seam->to_strip, fwr_get_ray(rays, i));
        const float around =
            fwr_atan2(turned.y, turned.x) * (1 / FWR_BIN_ANGLE) - (float)seam->start - half;
        const float off =
            around + FWR_RING_BINS * (float)(int)(0.5F - around * (1.0F / FWR_RING_BINS));

        to->cosines[i] = fwr_maxf(fwr_length(turned.x, turned.y), 1e-6F);
        to->beyond[i] = fwr_maxf(fabsf(off) - half, 0) * FWR_BIN_ANGLE * to->cosines[i];
        to->along[i] = off + half;
    }
    FWR_ACROSS (i, count)
        to->across[i] = fwr_atan2(to->sines[i], to->cosines[i]);
    FWR_ACROSS (i, count) {
        const fwr_seam_span bins = fwr_seam_span_at(seam, to->along[i], 1);
        const float *middles = &plan->seams.bins->middle;

        to->across[i] -= fwr_lerp(middles[bins.first * FWR_FLOATS(fwr_seam_bin)],
                                  middles[bins.second * FWR_FLOATS(fwr_seam_bin)], bins.share);
        to->bins[0][i] = bins.first * FWR_FLOATS(fwr_bin_state);
        to->bins[1][i] = bins.second * FWR_FLOATS(fwr_bin_state);
        to->shares[i] = bins.share;
    }
}

/* False if the seam reaches none of the rays. `inwards` is the sign of latitudes in the lens. */
FWR_INLINE bool fwr_place_at_seam(const fwr_stitch_plan *plan, const fwr_seam *seam, float inwards,
                                  const fwr_rays *rays, int count,
                                  fwr_seam_places *FWR_RESTRICT to) {
    const float scale = 1 / seam->reach, low = seam->low, high = seam->high;
    int any = 0;

    FWR_ACROSS (i, count) {
        to->sines[i] = fwr_dot(seam->to_strip.row[2], fwr_get_ray(rays, i));
        any |= (to->sines[i] > low) & (to->sines[i] < high);
    }
    if (!any)
        return false;

    fwr_find_seam_coordinates(plan, seam, rays, count, to);
    FWR_ACROSS (i, count)
        to->cuts[i] = inwards * FWR_BETWEEN_BINS(plan, to, i, cut, 0);
    any = 0;
    FWR_ACROSS (i, count) {
        const float distance =
            fwr_length(fwr_maxf(inwards * to->across[i] - to->cuts[i], 0), to->beyond[i]);
        const float weight = (1 - fwr_smoothstep(0, 1, distance * scale) + 1e-9F) /
                             (distance * distance + FWR_SEAM_CORE * FWR_SEAM_CORE);
        const int reached = (to->sines[i] > low) & (to->sines[i] < high) & (distance * scale < 1);

        to->distances[i] = reached ? distance * scale : 1;
        to->weights[i] = reached ? weight : 0;
        any |= reached;
    }
    return any;
}

FWR_INLINE void fwr_add_bands(const fwr_stitch_plan *plan, const fwr_seam_places *at, int side,
                              int count, fwr_seam_effects *FWR_RESTRICT sum) {
    const float *tones = &plan->bins->bands[side]->gain;
    int starts[2][FWR_BATCH];
    fwr_per_ray weights[2][2];

    FWR_ACROSS (i, count) {
        const fwr_interval band =
            fwr_interval_at(sqrtf(at->distances[i]) * (FWR_BANDS - 1), FWR_BANDS);

        FWR_UNROLLED (k, 2) {
            const float weight = at->weights[i] * (k ? at->shares[i] : 1 - at->shares[i]);

            starts[k][i] = at->bins[k][i] + band.first * FWR_FLOATS(fwr_tone);
            weights[k][0][i] = weight * (1 - band.share), weights[k][1][i] = weight * band.share;
        }
    }

    /* A tone is a vector in itself, which takes a quarter of the loads. */
    FWR_UNROLLED (i, count) {
        const float *first = tones + starts[0][i], *second = tones + starts[1][i];
        const float own[] = {weights[0][0][i], weights[0][1][i], weights[1][0][i],
                             weights[1][1][i]};
        float *to = (float *)&sum->tones[i];

        FWR_ACROSS (k, FWR_FLOATS(fwr_tone))
            to[k] = to[k] + own[0] * first[k] + own[1] * first[FWR_FLOATS(fwr_tone) + k] +
                    (own[2] * second[k] + own[3] * second[FWR_FLOATS(fwr_tone) + k]);
    }
}

/* Mixes the disparities of the strip into those from its edges, by `shares`. */
FWR_INLINE void fwr_mix_near_flow(const fwr_stitch_plan *plan, const fwr_seam *seam,
                                  const fwr_seam_places *at, const float *shares, int count,
                                  float *FWR_RESTRICT disparities) {
    const float *measured = plan->flows->disparities;
    int starts[2][FWR_BATCH];
    fwr_per_ray onwards, down;

    FWR_ACROSS (i, count) {
        const fwr_seam_span columns = fwr_seam_span_at(seam, at->along[i], FWR_BIN_COLUMNS);
        const fwr_interval row = fwr_interval_at(
            at->across[i] * (1 / FWR_ROW_ANGLE) + (FWR_SEAM_ROWS - 1) / 2.0F, FWR_SEAM_ROWS);

        starts[0][i] = columns.first * FWR_FLOATS(fwr_flow_column) + row.first;
        starts[1][i] = columns.second * FWR_FLOATS(fwr_flow_column) + row.first;
        onwards[i] = columns.share, down[i] = row.share;
    }
    FWR_ACROSS (i, count) {
        const float near = fwr_lerp(
            fwr_lerp(measured[starts[0][i]], measured[starts[1][i]], onwards[i]),
            fwr_lerp(measured[starts[0][i] + 1], measured[starts[1][i] + 1], onwards[i]), down[i]);

        disparities[i] = fwr_lerp(disparities[i], near, shares[i]);
    }
}

FWR_INLINE void fwr_add_flow(const fwr_stitch_plan *plan, const fwr_seam *seam, float inwards,
                             const fwr_rays *rays, const fwr_seam_places *at, int count,
                             fwr_seam_effects *FWR_RESTRICT sum) {
    const float scale = 1 / seam->reach;
    fwr_per_ray fades, near_shares, disparities;
    int moved = 0, near = 0, past_cut = 0;

    FWR_ACROSS (i, count) {
        const float distance = fabsf(at->across[i]) * scale;

        fades[i] = 1 - fwr_smoothstep(FWR_FLOW_FADE_FROM, FWR_FLOW_FADE_TO,
                                      distance + 2 * at->beyond[i] * scale);
        near_shares[i] = 1 - fwr_smoothstep(FWR_FLOW_BLUR_FROM, FWR_FLOW_BLUR_TO, distance);
        moved |= fades[i] > 0;
        near |= near_shares[i] > 0;
        past_cut |= at->cuts[i] > inwards * at->across[i];
    }
    if (past_cut) {
        FWR_ACROSS (i, count)
            sum->penalties[i] += at->weights[i] * FWR_BETWEEN_BINS(plan, at, i, sharpness, 0) *
                                 fwr_maxf(at->cuts[i] - inwards * at->across[i], 0);
    }
    if (!moved)
        return;

    FWR_ACROSS (i, count)
        disparities[i] = FWR_BETWEEN_BINS(plan, at, i, far_flows, at->across[i] > 0);
    if (near)
        fwr_mix_near_flow(plan, seam, at, near_shares, count, disparities);
    FWR_ACROSS (i, count) {
        const float angle = at->weights[i] * disparities[i] * fades[i] * (FWR_ROW_ANGLE / 2);
        const fwr_ray towards_second =
            fwr_add_scaled(seam->to_strip.row[2], fwr_get_ray(rays, i), -at->sines[i]);

        fwr_set_ray(&sum->shifts, i,
                    fwr_add_scaled(fwr_get_ray(&sum->shifts, i), towards_second,
                                   -inwards * angle / at->cosines[i]));
        sum->penalties[i] += angle;
    }
}

/* Out of a seam's reach, all its effects have faded to nothing. */
FWR_INLINE void fwr_find_seam_effects(const fwr_stitch_plan *plan, int lens, const fwr_rays *rays,
                                      int count, fwr_seam_effects *FWR_RESTRICT sum) {
    const int *links = plan->seams.links;
    const fwr_ray none = {0, 0, 0};

    FWR_ACROSS (i, count) {
        fwr_set_ray(&sum->shifts, i, none);
        sum->penalties[i] = sum->nearness[i] = 0;
        sum->weights[i] = 1e-20F;
    }
    FWR_ACROSS (i, count * FWR_FLOATS(fwr_tone))
        ((float *)sum->tones)[i] = 0;

    for (int link = links[lens]; link < links[lens + 1]; link++) {
        const fwr_seam *seam = &plan->seams.seams[links[link]];
        const int side = seam->lens[1] == lens;
        const float inwards = (float)(2 * side - 1);
        fwr_seam_places at;

        if (!fwr_place_at_seam(plan, seam, inwards, rays, count, &at))
            continue;
        FWR_ACROSS (i, count) {
            sum->weights[i] += at.weights[i];
            sum->nearness[i] =
                fwr_maxf(sum->nearness[i], 1 - fwr_smoothstep(0, 1, at.distances[i]));
            sum->penalties[i] += at.weights[i] * 2 * fwr_maxf(at.cuts[i], 0);
        }
        if (plan->bands)
            fwr_add_bands(plan, &at, side, count, sum);
        if (plan->flow)
            fwr_add_flow(plan, seam, inwards, rays, &at, count, sum);
    }
}

#endif
