/* A conversion one pixel at a time, between any two formats. CUDA uses it where either has 16 bits,
 * or both are floats.
 * It is plain C too, so that it is tested without a GPU. Samples must be aligned. */
#ifndef FWR_STAGES_CONVERT_PER_PIXEL_H
#define FWR_STAGES_CONVERT_PER_PIXEL_H

#include "stages/convert/sample_layout.h"

#include <math.h>

FWR_INLINE float fwr_input_sample(const fwr_convert_args *a, int c, int x, int y) {
    const fwr_sample_type type = a->plan.from.type;
    const uint8_t *at = fwr_sample_address(&a->from, &a->plan.from.channel[c], x, y);

    if (type == FWR_SAMPLE_8)
        return (float)*at;
    if (type == FWR_SAMPLE_FLOAT)
        return fwr_keeps_floats(&a->plan) ? *(const float *)at
                                          : fwr_clamp_to(*(const float *)at, 1);
    return (float)(*(const uint16_t *)at >> (type == FWR_SAMPLE_10 ? FWR_SAMPLE_10_SHIFT : 0));
}

FWR_INLINE void fwr_put_sample(const fwr_convert_args *a, int c, int x, int y, float value) {
    const fwr_sample_type type = a->plan.to.type;
    const float clamped = fminf(fmaxf(value, 0), fwr_sample_max(type));
    const int code = (int)floorf(clamped + 0.5F);
    uint8_t *at = fwr_sample_address(&a->to, &a->plan.to.channel[c], x, y);

    if (type == FWR_SAMPLE_8)
        *at = (uint8_t)code;
    else if (type == FWR_SAMPLE_FLOAT)
        *(float *)at = fwr_keeps_floats(&a->plan) ? value : clamped;
    else
        *(uint16_t *)at = (uint16_t)(code << (type == FWR_SAMPLE_10 ? FWR_SAMPLE_10_SHIFT : 0));
}

/* Input channel `c`, which lies on the chroma grid, at sample (x, y) of the filter's output. */
FWR_INLINE float fwr_resampled_input(const fwr_convert_args *a, const fwr_chroma_filter *chroma,
                                     int c, int x, int y) {
    const int phase_x = x & chroma->x.up, phase_y = y & chroma->y.up;
    float sum = 0;

    for (int j = 0; j < FWR_CHROMA_TAPS; j++) {
        const int row =
            FWR_CLAMP(fwr_chroma_start(&chroma->y, y) + j, 0, a->plan.from.chroma_height - 1);

        for (int i = 0; i < FWR_CHROMA_TAPS && chroma->y.weight[phase_y][j] != 0; i++) {
            const int column =
                FWR_CLAMP(fwr_chroma_start(&chroma->x, x) + i, 0, a->plan.from.chroma_width - 1);
            const float weight = chroma->y.weight[phase_y][j] * chroma->x.weight[phase_x][i];

            if (weight != 0)
                sum += weight * fwr_input_sample(a, c, column, row);
        }
    }
    return sum;
}

/* Sample (x, y) of output channel `out`, which is not alpha. */
FWR_INLINE float fwr_converted_sample(const fwr_convert_args *a, int out, int x, int y) {
    const float *matrix = a->plan.matrix[out];
    const fwr_chroma_filter *chroma = out ? &a->plan.to_chroma : &a->plan.to_pixels;
    const int subsampled = out && a->plan.to.chroma_shift_x;
    float value = matrix[3];

    for (int in = 0; in < 3; in++) {
        if (matrix[in] != 0)
            value += matrix[in] * (in || subsampled ? fwr_resampled_input(a, chroma, in, x, y)
                                                    : fwr_input_sample(a, 0, x, y));
    }
    return value;
}

/* Writes the pixel's own samples, and the chroma of the block whose top left pixel it is. */
FWR_INLINE void fwr_convert_pixel(const fwr_convert_args *a, int x, int y) {
    const fwr_convert_format *from = &a->plan.from, *to = &a->plan.to;
    const float first = fwr_converted_sample(a, 0, x, y);

    fwr_put_sample(a, 0, x, y, first);
    if (to->packing == FWR_PACKING_422 && x == a->plan.width - 1 && x % 2 == 0)
        fwr_put_sample(a, 0, x + 1, y, first);

    if (to->channel[1].step && !(x & to->chroma_shift_x) && !(y & to->chroma_shift_y)) {
        const int column = x >> to->chroma_shift_x, row = y >> to->chroma_shift_y;

        for (int c = 1; c < 3; c++)
            fwr_put_sample(a, c, column, row, fwr_converted_sample(a, c, column, row));
    }

    if (to->channel[FWR_ALPHA].step) {
        const float alpha = from->channel[FWR_ALPHA].step
                                ? fwr_input_sample(a, FWR_ALPHA, x, y) / fwr_sample_max(from->type)
                                : 1;

        fwr_put_sample(a, FWR_ALPHA, x, y, alpha * fwr_sample_max(to->type));
    }
}

#endif
