/* Loops over rows of samples for the CPU kernels, in a form that compilers vectorise.
 *
 * Nothing is assumed of a row's alignment, and nothing is touched past its end. */
#ifndef FWR_STAGES_FILTER_ROWS_H
#define FWR_STAGES_FILTER_ROWS_H

#include "stages/filter/sample.h"

#include <stdbool.h>

/* Always inlined, so that constant arguments select a loop and the caller's instruction set holds.
 */
#define FWR_ROW_INLINE static inline __attribute__((always_inline))

#ifdef __x86_64__
#define FWR_HAVE_AVX2 1
#define FWR_TARGET_AVX2 __attribute__((target("avx2,fma")))
#else
#define FWR_HAVE_AVX2 0
#define FWR_TARGET_AVX2
#endif

#define FWR_AVX2_INLINE FWR_TARGET_AVX2 FWR_ROW_INLINE

/* The fewest samples that an AVX2 loop accepts. Its last vector overlaps the one before. */
#define FWR_AVX2_MIN_COUNT 32

/* Defines the slice functions NAME_plain and NAME_avx2 from the inline NAME(context, slice, avx2).
 */
#define FWR_SLICE_VARIANTS(name)                                                    \
    static void name##_plain(void *context, int slice, int worker) {                \
        (void)worker;                                                               \
        name(context, slice, false);                                                \
    }                                                                               \
    FWR_TARGET_AVX2 static void name##_avx2(void *context, int slice, int worker) { \
        (void)worker;                                                               \
        name(context, slice, FWR_HAVE_AVX2);                                        \
    }

/* Picks elements of two vectors. `indices` is the integer vector type of their shape. */
#ifdef __clang__
#define FWR_SHUFFLE(indices, a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define FWR_SHUFFLE(indices, a, b, ...) __builtin_shuffle(a, b, (indices){__VA_ARGS__})
#endif

typedef uint16_t fwr_unaligned_u16 __attribute__((aligned(1), may_alias));
typedef uint32_t fwr_unaligned_u32 __attribute__((aligned(1), may_alias));
typedef float fwr_unaligned_float __attribute__((aligned(1), may_alias));

/* `value` is far inside the range of an int, which is much the cheaper to clamp. */
FWR_ROW_INLINE int fwr_round_clamp(float value, int max) {
    // NOLINTNEXTLINE(bugprone-incorrect-roundings): below zero the result is clamped anyway
    const int rounded = (int)(value + 0.5F);
    const int positive = FWR_MAX(rounded, 0);

    return FWR_MIN(positive, max);
}

FWR_ROW_INLINE float fwr_row_get(fwr_sample_type type, const uint8_t *row, int i) {
    if (type == FWR_SAMPLE_8)
        return (float)row[i];
    if (type == FWR_SAMPLE_10)
        return (float)(((const fwr_unaligned_u16 *)row)[i] >> FWR_SAMPLE_10_SHIFT);
    if (type == FWR_SAMPLE_16)
        return (float)((const fwr_unaligned_u16 *)row)[i];
    return ((const fwr_unaligned_float *)row)[i];
}

FWR_ROW_INLINE void fwr_row_put(fwr_sample_type type, uint8_t *row, int i, float value) {
    if (type == FWR_SAMPLE_8)
        row[i] = (uint8_t)fwr_round_clamp(value, 255);
    else if (type == FWR_SAMPLE_10)
        ((fwr_unaligned_u16 *)row)[i] =
            (uint16_t)(fwr_round_clamp(value, 1023) << FWR_SAMPLE_10_SHIFT);
    else if (type == FWR_SAMPLE_16)
        ((fwr_unaligned_u16 *)row)[i] = (uint16_t)fwr_round_clamp(value, 65535);
    else
        ((fwr_unaligned_float *)row)[i] = value;
}

#endif
