/* The loops that a conversion on the CPU is made of, in plain C. */
#ifndef FWR_STAGES_CONVERT_LOOPS_H
#define FWR_STAGES_CONVERT_LOOPS_H

#include "stages/convert/sample_layout.h"
#include "stages/filter/rows.h"

FWR_ROW_INLINE void deinterleave_bytes(const uint8_t *restrict from, int channels, int count,
                                       uint8_t *restrict a, uint8_t *restrict b,
                                       uint8_t *restrict c, uint8_t *restrict d) {
    for (int i = 0; i < count; i++) {
        a[i] = from[channels * i];
        b[i] = from[channels * i + 1];
        if (channels > 2)
            c[i] = from[channels * i + 2];
        if (channels > 3)
            d[i] = from[channels * i + 3];
    }
}

FWR_ROW_INLINE void interleave_bytes(uint8_t *restrict to, int channels, int count,
                                     const uint8_t *a, const uint8_t *b, const uint8_t *c,
                                     const uint8_t *d) {
    for (int i = 0; i < count; i++) {
        to[channels * i] = a[i];
        to[channels * i + 1] = b[i];
        if (channels > 2)
            to[channels * i + 2] = c[i];
        if (channels > 3)
            to[channels * i + 3] = d[i];
    }
}

FWR_ROW_INLINE void deinterleave_words(const uint8_t *restrict from, int channels, int count,
                                       uint8_t *restrict a, uint8_t *restrict b,
                                       uint8_t *restrict c, uint8_t *restrict d) {
    const fwr_unaligned_u16 *words = (const fwr_unaligned_u16 *)from;

    for (int i = 0; i < count; i++) {
        ((fwr_unaligned_u16 *)a)[i] = words[channels * i];
        ((fwr_unaligned_u16 *)b)[i] = words[channels * i + 1];
        if (channels > 2)
            ((fwr_unaligned_u16 *)c)[i] = words[channels * i + 2];
        if (channels > 3)
            ((fwr_unaligned_u16 *)d)[i] = words[channels * i + 3];
    }
}

FWR_ROW_INLINE void interleave_words(uint8_t *restrict to, int channels, int count,
                                     const uint8_t *a, const uint8_t *b, const uint8_t *c,
                                     const uint8_t *d) {
    fwr_unaligned_u16 *words = (fwr_unaligned_u16 *)to;

    for (int i = 0; i < count; i++) {
        words[channels * i] = ((const fwr_unaligned_u16 *)a)[i];
        words[channels * i + 1] = ((const fwr_unaligned_u16 *)b)[i];
        if (channels > 2)
            words[channels * i + 2] = ((const fwr_unaligned_u16 *)c)[i];
        if (channels > 3)
            words[channels * i + 3] = ((const fwr_unaligned_u16 *)d)[i];
    }
}

FWR_ROW_INLINE void rescale_alpha(fwr_sample_type from_type, const uint8_t *from, int count,
                                  fwr_sample_type to_type, uint8_t *restrict to) {
    const float scale = fwr_sample_max(to_type) / fwr_sample_max(from_type);

    for (int i = 0; i < count; i++)
        fwr_row_put(to_type, to, i, fwr_row_get(from_type, from, i) * scale);
}

/* Floats are clamped where they come from integers, or go to them. */
FWR_ROW_INLINE float in_range(fwr_sample_type type, float value) {
    return type == FWR_SAMPLE_FLOAT ? fwr_clamp_to(value, 1.0F) : value;
}

FWR_ROW_INLINE float input_at(fwr_sample_type type, const uint8_t *row, int i) {
    return in_range(type, fwr_row_get(type, row, i));
}

FWR_ROW_INLINE void filter_taps(fwr_sample_type type, int taps, const uint8_t *const *rows,
                                const float *weight, int count, float *restrict to) {
    for (int i = 0; i < count; i++) {
        float sum = input_at(type, rows[0], i);

        if (taps > 1)
            sum = sum * weight[0] + input_at(type, rows[1], i) * weight[1];
        if (taps > 2)
            sum += input_at(type, rows[2], i) * weight[2] + input_at(type, rows[3], i) * weight[3];
        to[i] = sum;
    }
}

FWR_ROW_INLINE void filter_rows_of_type(fwr_sample_type type, int taps, const uint8_t *const *rows,
                                        const float *weight, int count, float *to) {
    if (taps == 1)
        filter_taps(type, 1, rows, weight, count, to);
    else if (taps == 2)
        filter_taps(type, 2, rows, weight, count, to);
    else
        filter_taps(type, 4, rows, weight, count, to);
}

FWR_ROW_INLINE void filter_vertical(fwr_sample_type type, int taps, const uint8_t *const *rows,
                                    const float *weight, int count, float *to) {
    if (type == FWR_SAMPLE_8)
        filter_rows_of_type(FWR_SAMPLE_8, taps, rows, weight, count, to);
    else if (type == FWR_SAMPLE_10)
        filter_rows_of_type(FWR_SAMPLE_10, taps, rows, weight, count, to);
    else if (type == FWR_SAMPLE_16)
        filter_rows_of_type(FWR_SAMPLE_16, taps, rows, weight, count, to);
    else
        filter_rows_of_type(FWR_SAMPLE_FLOAT, taps, rows, weight, count, to);
}

/* `from` starts at the input sample of output sample 0. When upsampling, `count` is rounded up to
 * even. */
FWR_ROW_INLINE void filter_horizontal(const fwr_chroma_axis *axis, const float *restrict from,
                                      int count, float *restrict to) {
    const float *even = from - 1 + axis->first[0], *odd = from - 1 + axis->first[1];
    const float *w = axis->weight[0] + axis->first[0], *odd_w = axis->weight[1] + axis->first[1];

    if (axis->up) {
        for (int i = 0; i < (count + 1) / 2; i++) {
            to[2 * i] = even[i] * w[0] + even[i + 1] * w[1];
            to[2 * i + 1] = odd[i] * odd_w[0] + odd[i + 1] * odd_w[1];
        }
    } else if (axis->down) {
        for (int i = 0; i < count; i++)
            to[i] = even[2 * i] * w[0] + even[2 * i + 1] * w[1] + even[2 * i + 2] * w[2] +
                    even[2 * i + 3] * w[3];
    } else {
        for (int i = 0; i < count; i++)
            to[i] = even[i] * w[0] + even[i + 1] * w[1];
    }
}

FWR_ROW_INLINE void apply_matrix(fwr_sample_type type, const float *const *input,
                                 const float *matrix, int count, uint8_t *restrict to) {
    const float *a = input[0], *b = input[1], *c = input[2];
    const float ka = matrix[0], kb = matrix[1], kc = matrix[2], bias = matrix[3];

    for (int i = 0; i < count; i++)
        fwr_row_put(type, to, i, in_range(type, bias + ka * a[i] + kb * b[i] + kc * c[i]));
}

#endif
