/* Loops over rows of samples for the CPU kernels, in a form that compilers vectorise.
 *
 * Rows may be the caller's own buffers, so nothing is assumed of their alignment and nothing is
 * touched past their end. */
#ifndef FWR_STAGES_FILTER_ROWS_H
#define FWR_STAGES_FILTER_ROWS_H

#include "stages/filter/sample.h"

#include <stdbool.h>

/* Always inlined, so that constant arguments select a loop and the caller's instruction set holds.
 */
#define FWR_ROW_INLINE static inline __attribute__((always_inline))

#ifdef __x86_64__
#define FWR_TARGET_AVX2 __attribute__((target("avx2,fma")))
#else
#define FWR_TARGET_AVX2
#endif

/* Defines the slice functions NAME_plain and NAME_avx2 from the inline NAME(context, slice). */
#define FWR_SLICE_VARIANTS(name)                                                    \
    static void name##_plain(void *context, int slice, int member) {                \
        (void)member;                                                               \
        name(context, slice);                                                       \
    }                                                                               \
    FWR_TARGET_AVX2 static void name##_avx2(void *context, int slice, int member) { \
        (void)member;                                                               \
        name(context, slice);                                                       \
    }

typedef uint16_t fwr_loose_u16 __attribute__((aligned(1), may_alias));
typedef uint32_t fwr_loose_u32 __attribute__((aligned(1), may_alias));
typedef float fwr_loose_float __attribute__((aligned(1), may_alias));

FWR_ROW_INLINE float fwr_row_get(fwr_sample_type type, const uint8_t *row, int i) {
    if (type == FWR_SAMPLE_8)
        return (float)row[i];
    if (type == FWR_SAMPLE_10)
        return (float)(((const fwr_loose_u16 *)row)[i] >> FWR_SAMPLE_10_SHIFT);
    return ((const fwr_loose_float *)row)[i];
}

FWR_ROW_INLINE void fwr_row_put(fwr_sample_type type, uint8_t *row, int i, float value) {
    if (type == FWR_SAMPLE_8)
        row[i] = fwr_round_8(value);
    else if (type == FWR_SAMPLE_10)
        ((fwr_loose_u16 *)row)[i] = fwr_round_10(value);
    else
        ((fwr_loose_float *)row)[i] = fwr_saturate(value, 1.0F);
}

#endif
