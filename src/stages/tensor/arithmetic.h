/* The arithmetic of a tensor, in C and in CUDA: filter windows and weights, chroma interpolation,
 * the colour matrix, and the elements that are stored. */
#ifndef FWR_STAGES_TENSOR_ARITHMETIC_H
#define FWR_STAGES_TENSOR_ARITHMETIC_H

#include "stages/tensor/plan.h"

#include <math.h>
#include <stdbool.h>
#include <string.h>

typedef struct fwr_interval {
    int first, end;
} fwr_interval;

FWR_INLINE fwr_interval fwr_intersect(fwr_interval a, int first, int end) {
    const fwr_interval both = {FWR_MAX(a.first, first), FWR_MIN(a.end, end)};

    return both;
}

/* Those of `count` pixels of the tensor, from `first` on, that show the picture. */
FWR_INLINE fwr_interval fwr_tensor_shown(const fwr_tensor_axis *axis, int first, int count) {
    const fwr_interval all = {axis->first, axis->end};

    return fwr_intersect(all, first, first + count);
}

/* The middle of the tensor's pixel `i`, in pixels from the edge of the crop. */
FWR_INLINE float fwr_tensor_center(const fwr_tensor_axis *axis, int i) {
    return ((float)(i - axis->origin) + 0.5F) * axis->scale;
}

/* The frame's pixels under the tensor's from `first` to `last`. The filter ends at the crop. */
FWR_INLINE fwr_interval fwr_tensor_window(const fwr_tensor_axis *axis, int first, int last) {
    const int low = (int)(fwr_tensor_center(axis, first) + (0.5F - axis->support));
    const int high = (int)(fwr_tensor_center(axis, last) + (0.5F + axis->support));
    const fwr_interval window = {axis->from + FWR_CLAMP(low, 0, axis->from_count - 1),
                                 axis->from + FWR_MIN(high, axis->from_count)};

    return window;
}

/* The weight of the frame's pixel `i`. A sum is divided by the total of its weights. */
FWR_INLINE float fwr_tensor_weight(const fwr_tensor_axis *axis, bool bicubic, float center, int i) {
    const float x = fabsf(((float)(i - axis->from) + 0.5F - center) * axis->inverse_width);

    if (!bicubic)
        return x < 1 ? 1 - x : 0;
    if (x < 1)
        return (1.5F * x - 2.5F) * x * x + 1;
    return x < 2 ? ((2.5F - 0.5F * x) * x - 4) * x + 2 : 0;
}

/* How many of the tensor's columns have all their pixels in a chunk of that many. */
FWR_INLINE int fwr_tensor_tile_width(const fwr_tensor_axis *axis, int chunk) {
    const float fitting = ((float)chunk - 2 * axis->support - 1) / axis->scale + 1;

    return (int)FWR_CLAMP(fitting, 1.0F, (float)chunk);
}

/* A pixel's chroma lies `share` of the way from sample `before` to sample `after`. */
typedef struct fwr_chroma_taps {
    int before, after;
    float share;
} fwr_chroma_taps;

FWR_INLINE fwr_chroma_taps fwr_tensor_chroma_taps(const fwr_tensor_axis *axis, int i) {
    const float position = ((float)i - axis->chroma_offset) * (axis->chroma_shift ? 0.5F : 1.0F);
    const int after = (int)(position + 1);
    const fwr_chroma_taps taps = {FWR_MAX(after - 1, 0), FWR_MIN(after, axis->chroma_count - 1),
                                  position - (float)(after - 1)};

    return taps;
}

FWR_INLINE float fwr_lerp(float from, float to, float share) {
    return from + share * (to - from);
}

FWR_INLINE uint32_t fwr_float_bits(float value) {
    uint32_t bits;

    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* Integer samples stand for 0 to 1 and no more, so what overshoots is clamped. A C compiler has
 * single instructions for that only if the float's bits are compared as an integer. */
FWR_INLINE float fwr_tensor_limit(bool floats, float value) {
#ifdef __CUDA_ARCH__
    return floats ? value : __saturatef(value);
#else
    const int32_t bits = (int32_t)fwr_float_bits(value), capped = FWR_MIN(bits, 0x3f800000);
    const int32_t inside = floats ? bits : capped & ~(bits >> 31);

    memcpy(&value, &inside, sizeof value);
    return value;
#endif
}

/* One of the tensor's channels from a pixel's three samples, by its row of the matrix. */
FWR_INLINE float fwr_tensor_channel(bool floats, const float *row, float a, float b, float c) {
    return fwr_tensor_limit(floats, row[3] + row[0] * a + row[1] * b + row[2] * c);
}

/* Rounds to the nearest float16, and ties to even. Adding 0.5 lines a subnormal up with the last
 * bits of a float. */
FWR_INLINE uint16_t fwr_half_bits(float value) {
    const uint32_t sign = fwr_float_bits(value) >> 16 & 0x8000;
    const int32_t bits = (int32_t)(fwr_float_bits(value) & 0x7fffffff);
    const int32_t subnormal = (int32_t)fwr_float_bits(fabsf(value) + 0.5F) - 0x3f000000;
    const int32_t normal = (bits - 0x38000000 + 0xfff + (bits >> 13 & 1)) >> 13;
    const int32_t number = bits < 0x38800000 ? subnormal : FWR_MIN(normal, 0x7c00);

    return (uint16_t)(sign | (uint32_t)(bits > 0x7f800000 ? 0x7e00 : number));
}

FWR_INLINE void fwr_tensor_store(int element_bytes, uint8_t *to, float value) {
    if (element_bytes == 1)
        // NOLINTNEXTLINE(bugprone-incorrect-roundings): it is not negative
        *to = (uint8_t)(int)(fwr_tensor_limit(false, value) * 255 + 0.5F);
    else if (element_bytes == 2)
        *(fwr_sample_word *)to = fwr_half_bits(value);
    else
        *(fwr_sample_float *)to = value;
}

#endif
