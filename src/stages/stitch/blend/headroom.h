/* Finds how much brighter a lens can be made before it loses its highlights. For both devices.
 *
 * Gains are logarithms here. */
#ifndef FWR_STAGES_STITCH_BLEND_HEADROOM_H
#define FWR_STAGES_STITCH_BLEND_HEADROOM_H

#include "stages/stitch/blend/measure.h"

/* A lens is read at so many of its nodes, across and down. */
#define FWR_HEADROOM_SIDE 64
#define FWR_HEADROOM_SAMPLES (FWR_HEADROOM_SIDE * FWR_HEADROOM_SIDE)

/* Levels that a lens may lose to clipping, in the mean over its picture. A few glints are less. */
#define FWR_TOLERATED_LOSS 0.1F

/* How far a measured gain and a recorded white may be off, together. */
#define FWR_GAIN_ERROR 0.02F

typedef struct fwr_highlight {
    float level, weight;
} fwr_highlight;

typedef struct fwr_headroom_work {
    fwr_gauge_work totals;
    fwr_highlight samples[FWR_HEADROOM_SAMPLES];
} fwr_headroom_work;

/* R, G or B, with the rig's light applied. */
FWR_INLINE fwr_highlight fwr_highlight_read(const fwr_blend_args *job, int lens, int channel,
                                            int sample) {
    const fwr_blend_plan *plan = &job->plan;
    const fwr_mesh *mesh = &plan->overlaps.meshes[lens];
    const int column = sample % FWR_HEADROOM_SIDE * mesh->columns / FWR_HEADROOM_SIDE;
    const int row = sample / FWR_HEADROOM_SIDE * mesh->rows / FWR_HEADROOM_SIDE;
    const fwr_mesh_vertex node = plan->overlaps.nodes[mesh->first + row * mesh->columns + column];
    const int x = mesh->left + (column << mesh->shift), y = mesh->top + (row << mesh->shift);
    fwr_colour yuv = {{0, 0, 0}};

    for (int c = 0; c < 3 && c < plan->coding.channels; c++) {
        const fwr_blend_channel plane = fwr_channel_of(plan, job->sources, lens, c);

        yuv.c[c] = fwr_channel_read(&plane, x >> (c ? plan->coding.shift_x : 0),
                                    y >> (c ? plan->coding.shift_y : 0));
    }

    const float level = fwr_weigh(plan->coding.to_rgb.row[channel], yuv);
    const fwr_xy point = {(float)x + 0.5F, (float)y + 0.5F};
    const fwr_highlight highlight = {level, fwr_is_masked(job, lens, point) ? 0 : node.depth};
    return highlight;
}

/* For a block. Of the gains that are one to ten steps above `from`, how many steps are borne. What
 * is clipped in the input already has nothing to lose. */
FWR_INLINE float fwr_headroom_steps(fwr_headroom_work *work, float from, float step) {
    const float first = expf(from), ratio = expf(step), last = expf(from + (FWR_SUMS - 1) * step);
    float losses[FWR_SUMS] = {0}; /* the first is the weight */

    for (int i = FWR_THREAD_INDEX; i < FWR_HEADROOM_SAMPLES; i += FWR_BLOCK_SIZE) {
        const fwr_highlight sample = work->samples[i];
        const float weight = sample.weight * fwr_within((255 - sample.level) / 4, 0, 1);
        float level = sample.level * first;

        losses[0] += sample.weight;
        if (sample.level * last <= 255)
            continue;
        for (int k = 1; k < FWR_SUMS; k++) {
            level *= ratio;
            losses[k] += weight * fwr_maxf(level - 255, 0);
        }
    }
    fwr_block_sum(losses, &work->totals);

    float steps = 0;
    for (int k = 1; k < FWR_SUMS; k++)
        steps += losses[k] <= FWR_TOLERATED_LOSS * losses[0] ? 1.0F : 0.0F;
    return steps;
}

/* For a block: in coarse steps, and then in fine ones. */
FWR_INLINE void fwr_lens_headroom(const fwr_blend_args *job, int lens, int channel,
                                  fwr_headroom_work *work) {
    float headroom = 0, step = FWR_MAX_GAIN;

    for (int i = FWR_THREAD_INDEX; i < FWR_HEADROOM_SAMPLES; i += FWR_BLOCK_SIZE)
        work->samples[i] = fwr_highlight_read(job, lens, channel, i);
    for (int round = 0; round < 3; round++) {
        step /= FWR_SUMS - 1;
        headroom += step * fwr_headroom_steps(work, headroom, step);
    }
    if (FWR_THREAD_INDEX == 0)
        job->plan.light->headrooms[lens].c[channel] = headroom;
}

/* What to take off `gain`. Within the measure's own error that is nothing, so a lens that only
 * needs its exposure back gets all of it. */
FWR_INLINE float fwr_relief(fwr_colour gain, fwr_colour headroom) {
    float excess = 0;

    for (int c = 0; c < 3; c++)
        excess = fwr_maxf(excess, gain.c[c] - headroom.c[c]);
    excess = fwr_minf(excess, 2 * (excess - FWR_GAIN_ERROR));
    return fwr_maxf(fwr_minf(excess, fwr_brightness(gain)), 0);
}

#endif
