/* The loops of "stages/convert/loops.h" for AVX2, where both formats have 8 bits.
 *
 * They compute in 16-bit fixed point, on samples times 128, which doubles what a vector holds and
 * stays within a tenth of a code value. Rows of 16-bit values need a capacity of 32 more than
 * `count`, which is at least FWR_AVX2_MIN_COUNT. None of this exists unless FWR_HAVE_AVX2. */
#ifndef FWR_STAGES_CONVERT_AVX2_H
#define FWR_STAGES_CONVERT_AVX2_H

#include "stages/convert/plan.h"
#include "stages/filter/rows.h"

#include <math.h>

/* Gives the output minus 128, with `fraction` fractional bits. */
typedef struct fwr_fixed_matrix_row {
    int16_t coefficient[3], bias;
    int fraction;
} fwr_fixed_matrix_row;

/* One row of a plan's matrix, with as many fractional bits as its coefficients and its output range
 * allow. */
static inline fwr_fixed_matrix_row fwr_fixed_matrix_row_of(const float matrix[4]) {
    float low = matrix[3] - 127.5F, high = low, largest = 0;
    fwr_fixed_matrix_row fixed = {.fraction = 7};

    for (int in = 0; in < 3; in++) {
        low += FWR_MIN(matrix[in], 0) * 255;
        high += FWR_MAX(matrix[in], 0) * 255;
        largest = fmaxf(largest, fabsf(matrix[in]) * 256);
    }
    while (ldexpf(fmaxf(fmaxf(-low, high), largest), fixed.fraction) > 32760)
        fixed.fraction--;

    for (int in = 0; in < 3; in++)
        fixed.coefficient[in] = (int16_t)lroundf(ldexpf(matrix[in], 8 + fixed.fraction));
    fixed.bias = (int16_t)lroundf(ldexpf(matrix[3] - 127.5F, fixed.fraction));
    return fixed;
}

void fwr_deinterleave_rgb_avx2(const uint8_t *from, int count, uint8_t *const to[3]);
void fwr_interleave_rgb_avx2(const uint8_t *const from[3], int count, uint8_t *to);

/* If a `horizontal` filter follows, the result is only scaled by 8, and that filter scales by the
 * remaining 16. */
void fwr_filter_vertical_avx2(int taps, const uint8_t *const *rows, const float *weight,
                              bool horizontal, int count, int16_t *to);
void fwr_filter_horizontal_avx2(const fwr_chroma_axis *axis, const int16_t *from, int count,
                                int16_t *to);

void fwr_apply_matrix_avx2(const fwr_fixed_matrix_row *matrix, const int16_t *a, const int16_t *b,
                           const int16_t *c, int count, uint8_t *to);

#endif
