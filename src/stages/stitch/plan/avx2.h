/* What the AVX2 readers have in common. Their places are in 65536ths of a sample, from the centre
 * of the first. */
#ifndef FWR_STAGES_STITCH_PLAN_AVX2_H
#define FWR_STAGES_STITCH_PLAN_AVX2_H

#include "stages/stitch/plan/cells.h"

#if FWR_HAVE_AVX2
#include <immintrin.h>

#define FWR_FIXED_ONE 65536

/* The fractions that weight 8-bit taps have so many bits. */
#define FWR_FRACTION_BITS 14

typedef enum fwr_channel_layout {
    FWR_ONE_CHANNEL,
    FWR_INTERLEAVED_CHANNELS,
    FWR_PLANAR_CHANNELS /* two, of the same stride */
} fwr_channel_layout;

FWR_AVX2_INLINE __m256i fwr_fixed_step(__m256 step) {
    return _mm256_cvtps_epi32(step * (float)FWR_FIXED_ONE);
}

FWR_AVX2_INLINE __m256i fwr_fixed_place(__m256 place) {
    return fwr_fixed_step(place - 0.5F);
}

/* The bytes from the start of a plane to the samples at or before the places. */
FWR_AVX2_INLINE __m256i fwr_offsets_of(__m256i x, __m256i y, int stride, int sample_shift) {
    return _mm256_add_epi32(_mm256_mullo_epi32(_mm256_srli_epi32(y, 16), _mm256_set1_epi32(stride)),
                            _mm256_slli_epi32(_mm256_srli_epi32(x, 16), sample_shift));
}

FWR_AVX2_INLINE __m256i fwr_broadcast_word(const uint8_t *from) {
    return _mm256_set1_epi32((int)*(const fwr_unaligned_u32 *)from);
}

/* Eight loads, which beat the gather instruction. `address(i)` is that of lane i. */
#define FWR_GATHER(address)                                                               \
    _mm256_blend_epi32(                                                                   \
        _mm256_blend_epi32(FWR_GATHER_TWO(address, 0), FWR_GATHER_TWO(address, 2), 0xcc), \
        _mm256_blend_epi32(FWR_GATHER_TWO(address, 4), FWR_GATHER_TWO(address, 6), 0xcc), 0xf0)
#define FWR_GATHER_TWO(address, i) \
    _mm256_blend_epi32(fwr_broadcast_word(address(i)), fwr_broadcast_word(address((i) + 1)), 0xaa)

/* The same shuffle of the bytes of each 32-bit lane. */
FWR_AVX2_INLINE __m256i fwr_pick(__m256i lanes, int a, int b, int c, int d) {
    const int first = a | b << 8 | c << 16 | d << 24, next = 0x04040404;

    return _mm256_shuffle_epi8(lanes, _mm256_setr_epi32(first, first + next, first + 2 * next,
                                                        first + 3 * next, first, first + next,
                                                        first + 2 * next, first + 3 * next));
}

/* The low half of each lane of `low`, and the high half of `high`. */
FWR_AVX2_INLINE __m256i fwr_join(__m256i low, __m256i high) {
    return _mm256_blend_epi16(low, high, 0xaa);
}

/* The fractions of two places or steps, in the halves of a lane: x, and then y. */
FWR_AVX2_INLINE __m256i fwr_fractions_of(__m256i x, __m256i y) {
    return _mm256_srli_epi16(fwr_join(x, _mm256_slli_epi32(y, 16)), 16 - FWR_FRACTION_BITS);
}

/* `taps` has the bytes top left, top right, bottom left and bottom right. They are interpolated
 * across in 16 bits, and then down in 32. */
FWR_AVX2_INLINE __m256 fwr_filter_bytes(__m256i taps, __m256i fractions) {
    const int scale = 63, whole = (1 << FWR_FRACTION_BITS) - 1;
    const __m256i lefts = _mm256_maddubs_epi16(taps, _mm256_set1_epi16(scale));
    const __m256i rises =
        _mm256_maddubs_epi16(taps, _mm256_set1_epi16(2 * scale << 8 | (uint8_t)(-2 * scale)));
    const __m256i rows =
        _mm256_add_epi16(lefts, _mm256_mulhrs_epi16(rises, fwr_pick(fractions, 0, 1, 0, 1)));
    const __m256i weights =
        _mm256_xor_si256(fwr_pick(fractions, 2, 3, 2, 3), _mm256_set1_epi32(whole));

    return _mm256_cvtepi32_ps(_mm256_madd_epi16(rows, weights)) * (1 / (float)(scale * whole));
}

/* Reads a plane of bytes two by two samples at a time. False, with nothing read, if they are too
 * far apart. The cells' corners must be FWR_QUAD_MARGIN samples from the plane's edges. */
#define FWR_QUAD_MARGIN 4
bool fwr_read_quads_avx2(const fwr_source_plane *plane, fwr_channel_layout layout,
                         const fwr_cell_reads *reads);

#endif
#endif
