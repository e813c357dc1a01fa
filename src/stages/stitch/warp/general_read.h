/* Reads a lens's planes at any depth: bilinearly, by a cubic, or over the area that a sample
 * covers. For the host and the CUDA kernels. */
#ifndef FWR_STAGES_STITCH_WARP_GENERAL_READ_H
#define FWR_STAGES_STITCH_WARP_GENERAL_READ_H

#include "rig/warp/map.h"
#include "stages/filter/cubic.h"

/* Makes the host's compiler, too, write a copy for each constant argument. */
#ifdef __CUDACC__
#define FWR_SPECIALISED FWR_INLINE
#else
#define FWR_SPECIALISED FWR_INLINE __attribute__((always_inline))
#endif

/* Samples between the reads that cover an area, and the most reads along each of its sides. */
#define FWR_READ_PITCH 1.25F
#define FWR_MOST_READS 32

/* The square of the longest step between places for which one read will do. */
#define FWR_COMBLESS_SQUARE 1.2F

/* In a mean of more reads than this, a cubic's sharpness would be lost anyway. */
#define FWR_MOST_CUBIC_READS 4

/* Y, or U and V, of one frame. */
typedef struct fwr_plane_view {
    const uint8_t *data[2];
    int stride[2];
    int width, height;
    int step;     /* bytes from a sample to the next */
    int channels; /* 1 or 2 */
    bool deep;    /* samples have 16 bits */
} fwr_plane_view;

/* A value for each channel, in the units that it is stored in. */
typedef struct fwr_levels {
    float of[2];
} fwr_levels;

FWR_SPECIALISED float fwr_read_at(const fwr_plane_view *from, const uint8_t *row, int offset) {
    return from->deep ? (float)*(const uint16_t *)(const void *)(row + offset) : (float)row[offset];
}

FWR_SPECIALISED fwr_levels fwr_read_linear(const fwr_plane_view *from, fwr_xy place) {
    const float x = fwr_minf(fwr_maxf(place.x - 0.5F, 0), (float)(from->width - 1));
    const float y = fwr_minf(fwr_maxf(place.y - 0.5F, 0), (float)(from->height - 1));
    const int column = (int)x, row = (int)y;
    const int left = column * from->step, right = FWR_MIN(column + 1, from->width - 1) * from->step;
    const float across = x - (float)column, down = y - (float)row;
    fwr_levels levels = {{0, 0}};

    for (int c = 0; c < from->channels; c++) {
        const uint8_t *above = from->data[c] + (ptrdiff_t)row * from->stride[c];
        const uint8_t *below = above + (row + 1 < from->height ? from->stride[c] : 0);
        const float a = fwr_read_at(from, above, left), b = fwr_read_at(from, below, left);
        const float top = a + across * (fwr_read_at(from, above, right) - a);
        const float bottom = b + across * (fwr_read_at(from, below, right) - b);

        levels.of[c] = top + down * (bottom - top);
    }
    return levels;
}

FWR_SPECIALISED fwr_levels fwr_read_cubic(const fwr_plane_view *from, fwr_xy place) {
    const float x = fwr_minf(fwr_maxf(place.x - 0.5F, 0), (float)(from->width - 1));
    const float y = fwr_minf(fwr_maxf(place.y - 0.5F, 0), (float)(from->height - 1));
    const int column = (int)x, row = (int)y, last = from->width - 1;
    const int offsets[4] = {FWR_MAX(column - 1, 0) * from->step, column * from->step,
                            FWR_MIN(column + 1, last) * from->step,
                            FWR_MIN(column + 2, last) * from->step};
    float across[4], down[4];
    fwr_levels levels = {{0, 0}};

    fwr_cubic_weights(x - (float)column, across);
    fwr_cubic_weights(y - (float)row, down);
    for (int j = 0; j < 4; j++) {
        const ptrdiff_t line = FWR_CLAMP(row + j - 1, 0, from->height - 1);

        for (int c = 0; c < from->channels; c++) {
            const uint8_t *start = from->data[c] + line * from->stride[c];

            levels.of[c] += down[j] * (across[0] * fwr_read_at(from, start, offsets[0]) +
                                       across[1] * fwr_read_at(from, start, offsets[1]) +
                                       across[2] * fwr_read_at(from, start, offsets[2]) +
                                       across[3] * fwr_read_at(from, start, offsets[3]));
        }
    }
    return levels;
}

/* Reads along one axis of the picture, weighted as a tent. */
typedef struct fwr_comb {
    int count;    /* 1, or even */
    fwr_xy pitch; /* from one to the next */
} fwr_comb;

/* `step` is from a sample's place to its neighbour's. A read is a tent one sample wide already, so
 * the comb adds only what makes it one step wide, and grows from nothing without a jump. */
FWR_SPECIALISED fwr_comb fwr_comb_for(fwr_xy step) {
    const float square = step.x * step.x + step.y * step.y, excess = square - FWR_COMBLESS_SQUARE;
    fwr_comb comb = {1, {0, 0}};

    if (!(excess > 0))
        return comb;

    const float reach = sqrtf(excess);
    comb.count = 2 + 2 * (int)fwr_minf(reach / FWR_READ_PITCH, FWR_MOST_READS / 2.0F - 1);

    /* This pitch gives every count the variance of the smooth tent. */
    const float share = 2 * reach / sqrtf(square * (float)(comb.count * comb.count + 2));
    comb.pitch.x = step.x * share;
    comb.pitch.y = step.y * share;
    return comb;
}

/* Samples from the middle of two combs past which they read nothing. */
FWR_SPECIALISED float fwr_combs_reach(fwr_comb across, fwr_comb down) {
    return ((float)across.count * (fabsf(across.pitch.x) + fabsf(across.pitch.y)) +
            (float)down.count * (fabsf(down.pitch.x) + fabsf(down.pitch.y))) /
           2;
}

/* The fewest samples from a place in a plane to the edge of the lens's area. */
FWR_SPECIALISED float fwr_place_margin(const fwr_lens_area *area, const fwr_warp_grid *grid,
                                       fwr_xy place) {
    const fwr_xy point = {(place.x - grid->offset.x) / grid->scale.x,
                          (place.y - grid->offset.y) / grid->scale.y};

    return fwr_area_margin(area, point) * grid->scale.x;
}

/* The nearest place in a plane to `place` that is inside the lens's area. */
FWR_SPECIALISED fwr_xy fwr_place_hold(const fwr_lens_area *area, const fwr_warp_grid *grid,
                                      fwr_xy place) {
    fwr_xy point = {(place.x - grid->offset.x) / grid->scale.x,
                    (place.y - grid->offset.y) / grid->scale.y};

    point = fwr_area_clamp(area, point);
    place.x = point.x * grid->scale.x + grid->offset.x;
    place.y = point.y * grid->scale.y + grid->offset.y;
    return place;
}

/* The mean around `place` by two combs. No read leaves the area. */
FWR_SPECIALISED fwr_levels fwr_read_area(const fwr_plane_view *from, const fwr_lens_area *area,
                                         const fwr_warp_grid *grid, fwr_xy place, fwr_comb across,
                                         fwr_comb down, bool cubic) {
    const float half_x = (float)across.count / 2, half_y = (float)down.count / 2;
    const bool near_edge = fwr_place_margin(area, grid, place) < fwr_combs_reach(across, down);
    const bool sharp = cubic && across.count * down.count <= FWR_MOST_CUBIC_READS;
    fwr_levels sum = {{0, 0}};
    float total = 0;

    for (int j = 0; j < down.count; j++) {
        for (int i = 0; i < across.count; i++) {
            const float u = (float)i + 0.5F - half_x, v = (float)j + 0.5F - half_y;
            const float weight = (half_x - fabsf(u)) * (half_y - fabsf(v));
            fwr_xy at = {place.x + u * across.pitch.x + v * down.pitch.x,
                         place.y + u * across.pitch.y + v * down.pitch.y};

            if (near_edge)
                at = fwr_place_hold(area, grid, at);

            const fwr_levels read = sharp ? fwr_read_cubic(from, at) : fwr_read_linear(from, at);
            sum.of[0] += weight * read.of[0];
            sum.of[1] += weight * read.of[1];
            total += weight;
        }
    }
    sum.of[0] /= total;
    sum.of[1] /= total;
    return sum;
}

#endif
