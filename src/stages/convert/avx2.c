/* The loops of 8-bit conversions, for AVX2. */
#include "stages/convert/avx2.h"

#if FWR_HAVE_AVX2
#include <immintrin.h>

FWR_AVX2_INLINE __m256i load(const void *from) {
    return _mm256_loadu_si256(from);
}

FWR_AVX2_INLINE void store(void *to, __m256i vector) {
    _mm256_storeu_si256(to, vector);
}

/* Sixteen RGB pixels fill three 128-bit lanes. At each byte position the three hold each channel
 * once, so a channel is gathered by selecting every third byte of each, and one shuffle puts it in
 * order. */
typedef struct rgb_masks {
    __m256i select[3], gather[3], scatter[3];
} rgb_masks;

#define SIXTEEN(f, k)                                                                         \
    f(0, k), f(1, k), f(2, k), f(3, k), f(4, k), f(5, k), f(6, k), f(7, k), f(8, k), f(9, k), \
        f(10, k), f(11, k), f(12, k), f(13, k), f(14, k), f(15, k)
#define BOTH_HALVES(f, k) _mm256_setr_epi8(SIXTEEN(f, k), SIXTEEN(f, k))
#define EACH_CHANNEL(f) \
    { BOTH_HALVES(f, 0), BOTH_HALVES(f, 1), BOTH_HALVES(f, 2) }
#define SELECT(i, k) ((i) % 3 == (k) ? -1 : 0)
#define GATHER(i, k) ((3 * (i) + (k)) % 16)
#define SCATTER(i, k) (11 * ((i) + 16 - (k)) % 16) /* 3 * 11 is 1 modulo 16 */

FWR_AVX2_INLINE rgb_masks make_rgb_masks(void) {
    return (rgb_masks){EACH_CHANNEL(SELECT), EACH_CHANNEL(GATHER), EACH_CHANNEL(SCATTER)};
}

/* Selects every third byte of each vector, starting for `a` at byte `first`. */
FWR_AVX2_INLINE __m256i select_bytes(const rgb_masks *t, __m256i a, __m256i b, __m256i c,
                                     int first) {
    return (a & t->select[first % 3]) | (b & t->select[(first + 1) % 3]) |
           (c & t->select[(first + 2) % 3]);
}

FWR_TARGET_AVX2 void fwr_deinterleave_rgb_avx2(const uint8_t *from, int count,
                                               uint8_t *const to[3]) {
    uint8_t *const channel[3] = {to[0], to[1], to[2]};
    const rgb_masks t = make_rgb_masks();

    for (int next = 0; next < count; next += 32) {
        const int i = FWR_MIN(next, count - 32);
        const __m128i_u *halves = (const __m128i_u *)(from + 3 * i);
        __m256i part[3];

        for (int k = 0; k < 3; k++)
            part[k] = _mm256_loadu2_m128i(halves + 3 + k, halves + k);
        for (int c = 0; c < 3; c++)
            store(channel[c] + i,
                  _mm256_shuffle_epi8(select_bytes(&t, part[0], part[2], part[1], c), t.gather[c]));
    }
}

FWR_TARGET_AVX2 void fwr_interleave_rgb_avx2(const uint8_t *const from[3], int count, uint8_t *to) {
    const uint8_t *const channel[3] = {from[0], from[1], from[2]};
    const rgb_masks t = make_rgb_masks();

    for (int next = 0; next < count; next += 32) {
        const int i = FWR_MIN(next, count - 32);
        __m256i spread[3], part[3];

        for (int c = 0; c < 3; c++)
            spread[c] = _mm256_shuffle_epi8(load(channel[c] + i), t.scatter[c]);
        for (int k = 0; k < 3; k++)
            part[k] = select_bytes(&t, spread[0], spread[1], spread[2], 3 - k);
        store(to + 3 * i, _mm256_permute2x128_si256(part[0], part[1], 0x20));
        store(to + 3 * i + 32, _mm256_permute2x128_si256(part[2], part[0], 0x30));
        store(to + 3 * i + 64, _mm256_permute2x128_si256(part[1], part[2], 0x31));
    }
}

/* Chroma weights are whole eighths, so this is exact. */
FWR_AVX2_INLINE __m256i weight_of(float weight, float scale) {
    return _mm256_set1_epi16((int16_t)(weight * scale));
}

FWR_AVX2_INLINE void filter_rows(int taps, const uint8_t *const *from, const float *weight,
                                 float scale, int count, int16_t *to) {
    const uint8_t *rows[FWR_CHROMA_TAPS];
    __m256i weights[FWR_CHROMA_TAPS];

    for (int tap = 0; tap < taps; tap++) {
        rows[tap] = from[tap];
        weights[tap] = weight_of(taps > 1 ? weight[tap] : 1, scale);
    }
    for (int next = 0; next < count; next += 16) {
        const int i = FWR_MIN(next, count - 16);
        __m256i sum = _mm256_setzero_si256();

        for (int tap = 0; tap < taps; tap++) {
            const __m256i samples =
                _mm256_cvtepu8_epi16(_mm_loadu_si128((const __m128i_u *)(rows[tap] + i)));

            sum = _mm256_add_epi16(sum, _mm256_mullo_epi16(samples, weights[tap]));
        }
        store(to + i, sum);
    }
}

FWR_TARGET_AVX2 void fwr_filter_vertical_avx2(int taps, const uint8_t *const *rows,
                                              const float *weight, bool horizontal, int count,
                                              int16_t *to) {
    const float scale = horizontal ? 8 : 128;

    if (taps == 1)
        filter_rows(1, rows, weight, scale, count, to);
    else if (taps == 2)
        filter_rows(2, rows, weight, scale, count, to);
    else
        filter_rows(4, rows, weight, scale, count, to);
}

FWR_AVX2_INLINE __m256i two_taps(const int16_t *from, const __m256i *weights) {
    return _mm256_add_epi16(_mm256_mullo_epi16(load(from), weights[0]),
                            _mm256_mullo_epi16(load(from + 1), weights[1]));
}

/* Eight sums, in 32 bits, that each start two samples after the one before. */
FWR_AVX2_INLINE __m256i four_taps(const int16_t *from, const __m256i *pairs) {
    return _mm256_add_epi32(_mm256_madd_epi16(load(from), pairs[0]),
                            _mm256_madd_epi16(load(from + 2), pairs[1]));
}

FWR_TARGET_AVX2 void fwr_filter_horizontal_avx2(const fwr_chroma_axis *axis, const int16_t *from,
                                                int count, int16_t *to) {
    const int16_t *even = from - 1 + axis->first[0], *odd = from - 1 + axis->first[1];
    const float *w = axis->weight[0] + axis->first[0], *odd_w = axis->weight[1] + axis->first[1];
    const __m256i weights[2] = {weight_of(w[0], 16), weight_of(w[1], 16)};

    if (axis->up) {
        const __m256i odd_weights[2] = {weight_of(odd_w[0], 16), weight_of(odd_w[1], 16)};

        for (int i = 0; 2 * i < count; i += 16) {
            const __m256i a = two_taps(even + i, weights), b = two_taps(odd + i, odd_weights);
            const __m256i low = _mm256_unpacklo_epi16(a, b), high = _mm256_unpackhi_epi16(a, b);

            store(to + 2 * i, _mm256_permute2x128_si256(low, high, 0x20));
            store(to + 2 * i + 16, _mm256_permute2x128_si256(low, high, 0x31));
        }
    } else if (axis->down) {
        const __m256i pairs[2] = {_mm256_unpacklo_epi16(weights[0], weights[1]),
                                  _mm256_unpacklo_epi16(weight_of(w[2], 16), weight_of(w[3], 16))};

        for (int i = 0; i < count; i += 16) {
            const __m256i sums = _mm256_packs_epi32(four_taps(even + 2 * i, pairs),
                                                    four_taps(even + 2 * i + 16, pairs));

            store(to + i, _mm256_permute4x64_epi64(sums, 0xd8));
        }
    } else {
        for (int i = 0; i < count; i += 16)
            store(to + i, two_taps(even + i, weights));
    }
}

/* The partial sums may overflow; the total does not. */
FWR_TARGET_AVX2 void fwr_apply_matrix_avx2(const fwr_fixed_matrix_row *matrix, const int16_t *a,
                                           const int16_t *b, const int16_t *c, int count,
                                           uint8_t *to) {
    const int16_t *const input[3] = {a, b, c};
    const __m256i coefficient[3] = {_mm256_set1_epi16(matrix->coefficient[0]),
                                    _mm256_set1_epi16(matrix->coefficient[1]),
                                    _mm256_set1_epi16(matrix->coefficient[2])};
    const __m256i bias = _mm256_set1_epi16(matrix->bias);
    const __m128i fraction = _mm_cvtsi32_si128(matrix->fraction);

    for (int next = 0; next < count; next += 32) {
        const int i = FWR_MIN(next, count - 32);
        __m256i sum[2] = {bias, bias};

        for (int half = 0; half < 2; half++) {
            for (int in = 0; in < 3; in++)
                sum[half] =
                    _mm256_add_epi16(sum[half], _mm256_mulhrs_epi16(load(input[in] + i + 16 * half),
                                                                    coefficient[in]));
            sum[half] = _mm256_sra_epi16(sum[half], fraction);
        }
        store(to + i, _mm256_permute4x64_epi64(_mm256_packs_epi16(sum[0], sum[1]), 0xd8) ^
                          _mm256_set1_epi8(-128));
    }
}
#endif
