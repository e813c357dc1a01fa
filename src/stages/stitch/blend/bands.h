/* Splits what two lenses still differ by along their seam into bands, and fades each band over a
 * width that suits its scale. For both devices. */
#ifndef FWR_STAGES_STITCH_BLEND_BANDS_H
#define FWR_STAGES_STITCH_BLEND_BANDS_H

#include "stages/stitch/blend/measure.h"
#include "stages/stitch/blend/tone.h"

/* The lead over which the finest band fades, to either side. Each next one takes twice that. */
#define FWR_BAND_FADE ((float)FWR_RADIANS(2.8))

/* The time constant of all bands but the finest. */
#define FWR_BAND_SECONDS 0.08F

/* Rows to either side of the seam that give its difference. */
#define FWR_BAND_ROWS 2

/* A column's difference times its weight, then that weight, then the seam's lead. */
#define FWR_BLUR_WEIGHT 3
#define FWR_BLUR_LEAD 4
#define FWR_BLUR_VALUES 5

/* The scales are kept here two at a time, since CUDA's shared memory has no room for all. */
typedef struct fwr_bands_work {
    float values[2][FWR_BLUR_VALUES][FWR_SEAM_COLUMNS];
    float weights[FWR_BANDS][FWR_SEAM_COLUMNS];
} fwr_bands_work;

/* One lens's colour in a cell, as it is before the bands are added. */
FWR_INLINE fwr_colour fwr_reading_lit(const fwr_blend_plan *plan, const fwr_reading *reading,
                                      const fwr_cell *cell, int side) {
    const fwr_colour *gains = &plan->light->gains[plan->overlaps.seams[cell->seam].lens[side]];
    const float falloff = plan->light->falloff * cell->view[side].rim;
    fwr_colour rgb = reading->rgb[side];

    for (int c = 0; c < 3; c++)
        rgb.c[c] *= expf(gains->c[c] + falloff - plan->light->dimming);

    fwr_colour yuv = fwr_mixed(&plan->coding.to_yuv, rgb);
    yuv.c[0] = fwr_minf(yuv.c[0], fwr_ceiling(&plan->coding, 0));
    return yuv;
}

/* Cells in which the lenses see different things count for little, so that a near object leaves no
 * glow around it. */
FWR_INLINE void fwr_bands_sample(const fwr_blend_plan *plan, int seam, int column,
                                 fwr_bands_work *work) {
    const fwr_seam_state *state = &plan->seams[seam];
    const int slot = plan->overlaps.seams[seam].slots[column];
    const float middle = state->leads[column] / FWR_ROW_LEAD + FWR_SEAM_MIDDLE;
    float values[FWR_BLUR_VALUES] = {0, 0, 0, 0, state->leads[column]};

    for (int i = 1 - FWR_BAND_ROWS; i <= FWR_BAND_ROWS && slot != FWR_NO_SLOT; i++) {
        const int row = FWR_CLAMP((int)middle + i, 0, FWR_SEAM_ROWS - 1);
        const int index = row * plan->overlaps.slot_count + slot;
        const fwr_reading reading = plan->readings[index];

        if (reading.mismatch < 0)
            continue;

        const fwr_colour first = fwr_reading_lit(plan, &reading, &plan->overlaps.cells[index], 0);
        const fwr_colour second = fwr_reading_lit(plan, &reading, &plan->overlaps.cells[index], 1);
        const float near = fwr_maxf(FWR_BAND_ROWS - fabsf((float)row - middle), 0);
        const float detail = reading.mismatch / 3;
        const float colour = fwr_gauge_miss(&state->gauge, &reading) / 24;
        const float weight = near / (FWR_BAND_ROWS * FWR_BAND_ROWS) /
                             ((1 + detail * detail) * (1 + colour * colour * colour * colour));

        for (int c = 0; c < 3; c++)
            values[c] += weight * (second.c[c] - first.c[c]);
        values[FWR_BLUR_WEIGHT] += weight;
    }
    for (int i = 0; i < FWR_BLUR_VALUES; i++)
        work->values[0][i][column] = values[i];
}

/* The binomial filter, with its taps twice as far apart at each scale. */
FWR_INLINE float fwr_bands_blur(const float *values, int column, int band) {
    const int gap = 1 << band;

    return (values[fwr_column(column - 2 * gap)] + values[fwr_column(column + 2 * gap)] +
            4 * (values[fwr_column(column - gap)] + values[fwr_column(column + gap)]) +
            6 * values[column]) /
           16;
}

/* Where a scale has little to go by, the next coarser one stands in. */
FWR_INLINE void fwr_bands_settle(const fwr_blend_plan *plan, int seam, int column,
                                 const fwr_bands_work *work) {
    fwr_seam_state *state = &plan->seams[seam];
    fwr_colour coarser = {{0, 0, 0}};

    for (int band = FWR_BANDS - 1; band >= 0; band--) {
        const float doubt = band == FWR_BANDS - 1 ? 0.002F : 0.1F;
        const float pace = band ? fwr_pace(plan, FWR_BAND_SECONDS) : 1;
        const fwr_band fresh = state->fresh[band][column];
        fwr_band kept = state->blurred[band][column];

        for (int c = 0; c < 3; c++) {
            coarser.c[c] = (fresh.difference.c[c] + doubt * coarser.c[c]) /
                           (work->weights[band][column] + doubt);
            kept.difference.c[c] = fwr_between(kept.difference.c[c], coarser.c[c], pace);
        }
        kept.lead = fresh.lead;
        state->blurred[band][column] = kept;
    }
}

/* For a block. */
FWR_INLINE void fwr_seam_bands(const fwr_blend_plan *plan, int seam, fwr_bands_work *work) {
    for (int column = FWR_THREAD_INDEX; column < FWR_SEAM_COLUMNS; column += FWR_BLOCK_SIZE)
        fwr_bands_sample(plan, seam, column, work);

    for (int band = 0; band < FWR_BANDS; band++) {
        FWR_BLOCK_SYNC();
        for (int column = FWR_THREAD_INDEX; column < FWR_SEAM_COLUMNS; column += FWR_BLOCK_SIZE) {
            float v[FWR_BLUR_VALUES];

            for (int i = 0; i < FWR_BLUR_VALUES; i++) {
                v[i] = fwr_bands_blur(work->values[band % 2][i], column, band);
                work->values[(band + 1) % 2][i][column] = v[i];
            }

            const fwr_band fresh = {{{v[0], v[1], v[2]}}, v[FWR_BLUR_LEAD]};
            plan->seams[seam].fresh[band][column] = fresh;
            work->weights[band][column] = v[FWR_BLUR_WEIGHT];
        }
    }
    for (int column = FWR_THREAD_INDEX; column < FWR_SEAM_COLUMNS; column += FWR_BLOCK_SIZE)
        fwr_bands_settle(plan, seam, column, work);
}

/* As in a feather: a lens's share, before all are scaled to add up to one. */
FWR_INLINE float fwr_share_of(float lead, float best, float fade) {
    const float share = fwr_maxf(lead - best + fade, 0);

    return share * share;
}

/* 1 if the link leads to its seam's second lens, else -1. */
FWR_INLINE float fwr_link_sign(const fwr_link *link, int lens) {
    return link->other > lens ? 1.0F : -1.0F;
}

FWR_INLINE fwr_band fwr_link_blurred(const fwr_blend_plan *plan, const fwr_link *link, int band) {
    const fwr_band *blurred = plan->seams[link->seam].blurred[band];
    const int column = (int)link->column;
    const float share = link->column - (float)column;
    const fwr_band next = blurred[fwr_column(column + 1)];
    fwr_band result = blurred[fwr_column(column)];

    for (int c = 0; c < 3; c++)
        result.difference.c[c] = fwr_between(result.difference.c[c], next.difference.c[c], share);
    result.lead = fwr_between(result.lead, next.lead, share);
    return result;
}

/* Adds the neighbours' shares of one band. All lenses arrive at the same mix of it at the same ray,
 * so no step is left wherever the seam runs. */
FWR_INLINE void fwr_node_add_band(const fwr_blend_plan *plan, int lens, const fwr_link *links,
                                  int count, int band, fwr_colour *offset) {
    const float fade = fwr_minf(FWR_BAND_FADE * (float)(1 << band), plan->overlaps.reach);
    float best = 0;

    if (links[0].lead < -fade - FWR_SEAM_MIDDLE * FWR_ROW_LEAD)
        return;
    for (int i = 0; i < count; i++)
        best = fwr_maxf(best, links[i].lead - fwr_link_sign(&links[i], lens) *
                                                  fwr_link_blurred(plan, &links[i], band).lead);

    fwr_colour sum = {{0, 0, 0}};
    float total = fwr_share_of(0, best, fade);
    for (int i = 0; i < count; i++) {
        const float sign = fwr_link_sign(&links[i], lens);
        const fwr_band own = fwr_link_blurred(plan, &links[i], band);
        const fwr_band coarser =
            fwr_link_blurred(plan, &links[i], FWR_MIN(band + 1, FWR_BANDS - 1));
        const float share = fwr_share_of(links[i].lead - sign * own.lead, best, fade);

        total += share;
        for (int c = 0; c < 3; c++)
            sum.c[c] +=
                sign * share *
                (own.difference.c[c] - (band + 1 < FWR_BANDS ? coarser.difference.c[c] : 0));
    }
    for (int c = 0; c < 3; c++)
        offset->c[c] += sum.c[c] / total;
}

FWR_INLINE void fwr_node_tone(const fwr_blend_plan *plan, int index) {
    const fwr_overlaps *overlaps = &plan->overlaps;
    const fwr_mesh_vertex node = overlaps->nodes[index];
    const fwr_link *links = overlaps->links + (size_t)index * overlaps->links_per_node;
    const fwr_light_state *light = plan->light;
    const float gain = light->falloff * node.rim -
                       fwr_between(light->dimming, light->reliefs[node.lens], node.depth);
    fwr_tone tone = {expf(gain), {{0, 0, 0}}};
    int count = 0;

    while (plan->multiband && count < overlaps->links_per_node && links[count].seam != FWR_NO_SEAM)
        count++;
    for (int band = 0; band < FWR_BANDS && count; band++)
        fwr_node_add_band(plan, node.lens, links, count, band, &tone.offset);
    plan->tones[index] = tone;
}

#endif
