/* Reads the overlaps, and compares the light on the two sides of each seam. For both devices. */
#ifndef FWR_STAGES_STITCH_BLEND_MEASURE_H
#define FWR_STAGES_STITCH_BLEND_MEASURE_H

#include "stages/stitch/blend/channel.h"

/* A cell is read at three by three points. */
#define FWR_CELL_TAPS 9

/* The brightest level of R, G or B that is taken not to be clipped. */
#define FWR_UNCLIPPED 248

#define FWR_GAUGE_ROUNDS 3
#define FWR_GAUGE_STEP 4 /* one row in so many is enough */

/* Once a frame, before all but the reading of cells. A step back in time starts afresh. */
FWR_INLINE void fwr_blend_tick(const fwr_blend_args *job) {
    fwr_light_state *light = job->plan.light;
    const float elapsed = (float)(job->time - light->time);

    light->elapsed = !light->started || job->plan.independent || elapsed < 0 ? FWR_FAR
                     : elapsed == 0                                          ? job->plan.period
                                                                             : elapsed;
    light->time = job->time;
    light->started = true;
}

FWR_INLINE fwr_xy fwr_cell_tap(const fwr_cell_view *view, int tap) {
    const int column = tap % 3 - 1, row = tap / 3 - 1;
    const float along = (float)column / 3, across = (float)row / 3;
    const fwr_xy point = {view->place.x + along * view->along.x + across * view->across.x,
                          view->place.y + along * view->along.y + across * view->across.y};

    return point;
}

/* The mean colour, and the luma at each tap. Chroma is read along a diagonal. */
FWR_INLINE fwr_colour fwr_cell_look(const fwr_blend_args *job, int lens, const fwr_cell_view *view,
                                    float *lumas) {
    const fwr_coding *coding = &job->plan.coding;
    const fwr_blend_channel luma = fwr_channel_of(&job->plan, job->sources, lens, 0);
    fwr_colour mean = {{0, 0, 0}};

    for (int tap = 0; tap < FWR_CELL_TAPS; tap++) {
        lumas[tap] =
            fwr_channel_linear(&luma, fwr_in_samples(coding, false, fwr_cell_tap(view, tap)));
        mean.c[0] += lumas[tap] / FWR_CELL_TAPS;
    }
    for (int c = 1; c < 3 && coding->channels > 1; c++) {
        const fwr_blend_channel chroma = fwr_channel_of(&job->plan, job->sources, lens, c);

        for (int tap = 0; tap < FWR_CELL_TAPS; tap += 4)
            mean.c[c] +=
                fwr_channel_linear(&chroma, fwr_in_samples(coding, true, fwr_cell_tap(view, tap))) /
                3;
    }
    return mean;
}

FWR_INLINE bool fwr_cell_is_masked(const fwr_blend_args *job, const fwr_cell *cell) {
    for (int side = 0; side < 2 && job->sources[0].alpha; side++) {
        const int lens = job->plan.overlaps.seams[cell->seam].lens[side];

        for (int tap = 0; tap < FWR_CELL_TAPS; tap++) {
            if (fwr_is_masked(job, lens, fwr_cell_tap(&cell->view[side], tap)))
                return true;
        }
    }
    return false;
}

FWR_INLINE void fwr_cell_read(const fwr_blend_args *job, int index) {
    const fwr_blend_plan *plan = &job->plan;
    const fwr_cell *cell = &plan->overlaps.cells[index];
    fwr_reading reading = {{{{0, 0, 0}}, {{0, 0, 0}}}, -1, 0, 0, 0, cell->passable};
    float lumas[2][FWR_CELL_TAPS], means[2], peak = 0;

    if (cell->room <= 0 || fwr_cell_is_masked(job, cell)) {
        plan->readings[index] = reading;
        return;
    }
    for (int side = 0; side < 2; side++) {
        const int lens = plan->overlaps.seams[cell->seam].lens[side];
        const fwr_colour yuv = fwr_cell_look(job, lens, &cell->view[side], lumas[side]);
        const fwr_colour rgb = fwr_mixed(&plan->coding.to_rgb, yuv);

        means[side] = yuv.c[0];
        reading.rgb[side] = rgb;
        for (int c = 0; c < 3; c++)
            peak = fwr_maxf(peak, rgb.c[c]);
    }

    /* Detail is compared at equal brightness, but noise in the dark is not blown up. */
    const float even = sqrtf((fwr_maxf(means[1], 0) + 8) / (fwr_maxf(means[0], 0) + 8));
    reading.mismatch = 0;
    for (int tap = 0; tap < FWR_CELL_TAPS; tap++)
        reading.mismatch +=
            fabsf((lumas[0][tap] - means[0]) * even - (lumas[1][tap] - means[1]) / even) /
            FWR_CELL_TAPS;

    reading.ratio = logf(fwr_maxf(fwr_brightness(reading.rgb[1]), 1) /
                         fwr_maxf(fwr_brightness(reading.rgb[0]), 1));
    reading.rim = cell->view[0].rim - cell->view[1].rim;

    const float lit = fwr_within((fwr_minf(means[0], means[1]) - 4) / 40, 0, 1);
    const float unclipped = fwr_within((FWR_UNCLIPPED - peak) / 8, 0, 1);
    const float inside = fwr_minf(cell->room / (float)FWR_RADIANS(2), 1);
    reading.weight =
        lit * lit * unclipped * inside / (1 + reading.mismatch * reading.mismatch / 16);
    plan->readings[index] = reading;
}

/* Levels by which a cell's two colours differ, beyond what the gauge accounts for. */
FWR_INLINE float fwr_gauge_miss(const fwr_gauge *gauge, const fwr_reading *reading) {
    const float tilt = 1 + gauge->slope * (reading->rim - gauge->rim);
    float miss = 0;

    for (int c = 0; c < 3; c++)
        miss += fabsf(reading->rgb[1].c[c] - reading->rgb[0].c[c] * gauge->ratio.c[c] * tilt) *
                gauge->scale.c[c];
    return miss;
}

enum {
    FWR_SUM_WEIGHT,
    FWR_SUM_FIRST,
    FWR_SUM_SECOND = FWR_SUM_FIRST + 3,
    FWR_SUM_RIM = FWR_SUM_SECOND + 3,
    FWR_SUM_RIM_SQUARED,
    FWR_SUM_RATIO,
    FWR_SUM_PRODUCT,
    FWR_SUMS
};

/* The most threads that a block may have. It has a multiple of 32 on CUDA. */
#define FWR_MAX_BLOCK_SIZE 1024

typedef struct fwr_gauge_work {
    float parts[FWR_MAX_BLOCK_SIZE / 32][FWR_SUMS], totals[FWR_SUMS];
} fwr_gauge_work;

/* Gives every member the sums of all, added in the same order each time. */
FWR_INLINE void fwr_block_sum(float *sums, fwr_gauge_work *work) {
    for (int i = 0; i < FWR_SUMS; i++) {
#ifdef __CUDA_ARCH__
        for (int lanes = 16; lanes > 0; lanes /= 2)
            sums[i] += __shfl_xor_sync(0xffffffffU, sums[i], lanes);
#endif
        if (FWR_THREAD_INDEX % 32 == 0)
            work->parts[FWR_THREAD_INDEX / 32][i] = sums[i];
    }
    FWR_BLOCK_SYNC();
    for (int i = FWR_THREAD_INDEX; i < FWR_SUMS; i += FWR_BLOCK_SIZE) {
        float total = 0;

        for (int part = 0; part < FWR_DIV_UP(FWR_BLOCK_SIZE, 32); part++)
            total += work->parts[part][i];
        work->totals[i] = total;
    }
    FWR_BLOCK_SYNC();
    for (int i = 0; i < FWR_SUMS; i++)
        sums[i] = work->totals[i];
}

FWR_INLINE void fwr_gauge_add(const fwr_reading *reading, float weight, float *sums) {
    const float ratio = reading->ratio, rim = reading->rim;

    sums[FWR_SUM_WEIGHT] += weight;
    for (int c = 0; c < 3; c++) {
        sums[FWR_SUM_FIRST + c] += weight * reading->rgb[0].c[c];
        sums[FWR_SUM_SECOND + c] += weight * reading->rgb[1].c[c];
    }
    sums[FWR_SUM_RIM] += weight * rim;
    sums[FWR_SUM_RIM_SQUARED] += weight * rim * rim;
    sums[FWR_SUM_RATIO] += weight * ratio;
    sums[FWR_SUM_PRODUCT] += weight * rim * ratio;
}

FWR_INLINE fwr_gauge fwr_gauge_of(const float *sums) {
    /* A channel that is all but black in both lenses counts as equal. */
    const float weight = sums[FWR_SUM_WEIGHT] + 1e-6F, floor = 2 * weight;
    fwr_gauge gauge;

    gauge.weight = sums[FWR_SUM_WEIGHT];
    for (int c = 0; c < 3; c++)
        gauge.ratio.c[c] =
            fwr_maxf(sums[FWR_SUM_SECOND + c], floor) / fwr_maxf(sums[FWR_SUM_FIRST + c], floor);
    gauge.rim = sums[FWR_SUM_RIM] / weight;
    gauge.spread = fwr_maxf(sums[FWR_SUM_RIM_SQUARED] - gauge.rim * sums[FWR_SUM_RIM], 0);
    gauge.trend = sums[FWR_SUM_PRODUCT] - gauge.rim * sums[FWR_SUM_RATIO];
    gauge.slope = gauge.trend / (gauge.spread + 1e-3F);
    for (int c = 0; c < 3; c++)
        gauge.scale.c[c] = 2 / (1 + gauge.ratio.c[c]) / 3;
    return gauge;
}

/* For a block. Each round trusts less in the cells that disagree with the one before, such as those
 * in which the lenses see different things. */
FWR_INLINE void fwr_seam_gauge(const fwr_blend_plan *plan, int seam, fwr_gauge_work *work) {
    const fwr_overlaps *overlaps = &plan->overlaps;
    fwr_gauge gauge = {0, {{1, 1, 1}}, 0, 0, 0, 0, {{0, 0, 0}}};

    for (int round = 0; round < FWR_GAUGE_ROUNDS; round++) {
        const float strictness = (float)round / 24; /* per level */
        float sums[FWR_SUMS] = {0};

        for (int column = FWR_THREAD_INDEX; column < FWR_SEAM_COLUMNS; column += FWR_BLOCK_SIZE) {
            const int slot = overlaps->seams[seam].slots[column];

            if (slot == FWR_NO_SLOT)
                continue;
            for (int i = 0; i < FWR_SEAM_ROWS; i += FWR_GAUGE_STEP) {
                const int row = i + column / 4 % FWR_GAUGE_STEP;
                const fwr_reading reading = plan->readings[row * overlaps->slot_count + slot];
                const float miss = fwr_gauge_miss(&gauge, &reading) * strictness;
                const float doubt = 1 + miss * miss;

                fwr_gauge_add(&reading, reading.weight / (doubt * doubt), sums);
            }
        }
        fwr_block_sum(sums, work);
        gauge = fwr_gauge_of(sums);
    }
    if (FWR_THREAD_INDEX == 0)
        plan->seams[seam].gauge = gauge;
}

#endif
