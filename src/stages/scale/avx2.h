/* The two loops of an 8-bit resize that compilers vectorise poorly, for AVX2.
 *
 * `count` is at least FWR_AVX2_MIN_COUNT. Neither exists unless FWR_HAVE_AVX2. */
#ifndef FWR_STAGES_SCALE_AVX2_H
#define FWR_STAGES_SCALE_AVX2_H

#include "stages/filter/rows.h"
#include "stages/scale/plan.h"

/* The vertical pass for output row `y`, with the weights in fixed point. */
void fwr_scale_vertical_avx2(const fwr_scale_axis *axis, const uint8_t *from, ptrdiff_t stride,
                             int y, int count, float *sum);

void fwr_scale_write_avx2(const float *from, int count, uint8_t *to);

#endif
