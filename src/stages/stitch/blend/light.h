/* Turns the seams' gauges into a gain for each lens and one fall-off for all. For both devices. */
#ifndef FWR_STAGES_STITCH_BLEND_LIGHT_H
#define FWR_STAGES_STITCH_BLEND_LIGHT_H

#include "stages/stitch/blend/headroom.h"

/* The time constant of the gains. After one second, a jump is 1 / 800 of itself. */
#define FWR_LIGHT_SECONDS 0.15F

/* To keep highlights, lenses meet halfway at the seams; but white stays above level 235. */
#define FWR_MAX_DIMMING 0.08F

/* How sharply the brightest lens is preferred as the one that the others follow. */
#define FWR_ANCHOR_SHARPNESS 30

typedef struct fwr_light_work {
    fwr_colour gains[2][FWR_RIG_MAX_LENSES];
} fwr_light_work;

FWR_INLINE float fwr_light_falloff(const fwr_blend_plan *plan) {
    float trend = 0, spread = 0.1F;

    for (int seam = 0; seam < plan->overlaps.seam_count; seam++) {
        trend += plan->seams[seam].gauge.trend;
        spread += plan->seams[seam].gauge.spread;
    }
    return fwr_within(trend / spread, 0, FWR_MAX_FALLOFF);
}

/* Half of the way to the gain that suits the lens's neighbours best. With little to go by, that is
 * none. */
FWR_INLINE fwr_colour fwr_light_relax(const fwr_blend_plan *plan, const fwr_colour *gains, int lens,
                                      float falloff) {
    fwr_colour sum = {{0, 0, 0}};
    float weight = 1e-3F;

    for (int seam = 0; seam < plan->overlaps.seam_count; seam++) {
        const int *pair = plan->overlaps.seams[seam].lens;

        if (pair[0] != lens && pair[1] != lens)
            continue;

        const fwr_gauge *gauge = &plan->seams[seam].gauge;
        const float trust = (pair[0] == lens ? 1.0F : -1.0F) * fwr_minf(gauge->weight / 4, 1);
        for (int c = 0; c < 3; c++)
            sum.c[c] += gauge->weight * (gains[pair[pair[0] == lens]].c[c] +
                                         trust * (logf(gauge->ratio.c[c]) - falloff * gauge->rim));
        weight += gauge->weight;
    }
    for (int c = 0; c < 3; c++)
        sum.c[c] = (gains[lens].c[c] + sum.c[c] / weight) / 2;
    return sum;
}

/* The gains of the brightest lens, which is left as it is: were it darkened, what it has clipped
 * would turn grey. Lenses that are about as bright share that part, so it never changes hands at
 * once. */
FWR_INLINE fwr_colour fwr_light_anchor(const fwr_colour *gains, int count) {
    fwr_colour anchor = {{0, 0, 0}};
    float least = FWR_FAR, total = 0;

    for (int lens = 0; lens < count; lens++)
        least = fwr_minf(least, fwr_brightness(gains[lens]));
    for (int lens = 0; lens < count; lens++) {
        const float weight = expf(FWR_ANCHOR_SHARPNESS * (least - fwr_brightness(gains[lens])));

        total += weight;
        for (int c = 0; c < 3; c++)
            anchor.c[c] += weight * gains[lens].c[c];
    }
    /* The brightest lens weighs 1, so the total is never zero. */
    for (int c = 0; c < 3; c++)
        anchor.c[c] /= total;
    return anchor;
}

FWR_INLINE fwr_mix fwr_light_mix(const fwr_blend_plan *plan, int lens) {
    const fwr_coding *coding = &plan->coding;
    fwr_mix mix = {{{{0, 0, 0}}, {{0, 0, 0}}, {{0, 0, 0}}}};

    for (int c = 0; c < 3; c++) {
        const float gain = expf(plan->light->gains[lens].c[c]);

        for (int i = 0; i < 9; i++)
            mix.row[i / 3].c[i % 3] +=
                coding->to_yuv.row[i / 3].c[c] * gain * coding->to_rgb.row[c].c[i % 3];
    }
    return mix;
}

/* For a block: least squares over all seams, by relaxation. */
FWR_INLINE void fwr_light_follow(const fwr_blend_plan *plan, fwr_light_work *work) {
    const int count = plan->overlaps.lens_count;
    const int rounds = count == 2 ? 2 : FWR_MIN(8 * count, 96);
    const float falloff = fwr_light_falloff(plan), pace = fwr_pace(plan, FWR_LIGHT_SECONDS);
    fwr_light_state *light = plan->light;

    for (int lens = FWR_THREAD_INDEX; lens < count; lens += FWR_BLOCK_SIZE) {
        for (int c = 0; c < 3 && plan->independent; c++)
            light->gains[lens].c[c] = 0;
        work->gains[0][lens] = light->gains[lens];
    }
    for (int round = 0; round < rounds; round++) {
        FWR_BLOCK_SYNC();
        for (int lens = FWR_THREAD_INDEX; lens < count; lens += FWR_BLOCK_SIZE)
            work->gains[(round + 1) % 2][lens] =
                fwr_light_relax(plan, work->gains[round % 2], lens, falloff);
    }
    FWR_BLOCK_SYNC();

    const fwr_colour anchor = fwr_light_anchor(work->gains[0], count);
    for (int lens = FWR_THREAD_INDEX; lens < count; lens += FWR_BLOCK_SIZE) {
        fwr_colour gain;

        for (int c = 0; c < 3; c++) {
            gain.c[c] =
                fwr_within(work->gains[0][lens].c[c] - anchor.c[c], -FWR_MAX_GAIN, FWR_MAX_GAIN);
            light->gains[lens].c[c] = fwr_between(light->gains[lens].c[c], gain.c[c], pace);
        }
        light->reliefs[lens] =
            fwr_between(light->reliefs[lens], fwr_relief(gain, light->headrooms[lens]), pace);
    }
    FWR_BLOCK_SYNC();
    if (FWR_THREAD_INDEX == 0) {
        light->falloff = fwr_between(light->falloff, falloff, pace);
        light->dimming = 0;
        for (int lens = 0; lens < count; lens++)
            light->dimming = fwr_within(light->reliefs[lens] / 2, light->dimming, FWR_MAX_DIMMING);
    }
}

/* For a block. */
FWR_INLINE void fwr_light_update(const fwr_blend_plan *plan, fwr_light_work *work) {
    if (plan->exposure)
        fwr_light_follow(plan, work);
    for (int lens = FWR_THREAD_INDEX; lens < plan->overlaps.lens_count; lens += FWR_BLOCK_SIZE)
        plan->light->mixes[lens] = fwr_light_mix(plan, lens);
}

#endif
