/* The loops of 8-bit resizing, for AVX2. */
#include "stages/scale/avx2.h"

#if FWR_HAVE_AVX2
#include <immintrin.h>

FWR_TARGET_AVX2 void fwr_scale_vertical_avx2(const fwr_scale_axis *axis, const uint8_t *from,
                                             ptrdiff_t stride, int y, int count, float *sum) {
    const __m256i zero = _mm256_setzero_si256();
    const __m256 unit = _mm256_set1_ps(1.0F / FWR_SCALE_WEIGHT_ONE);
    const uint32_t *pairs = axis->pairs + y;
    const ptrdiff_t pair_step = axis->pitch;
    const int taps = axis->taps;

    from += axis->first[y] * stride;
    for (int next = 0; next < count; next += 32) {
        const int i = FWR_MIN(next, count - 32);
        /* Each holds four samples of the first sixteen, and four of the second. */
        __m256i fixed[4] = {zero, zero, zero, zero};

        for (int tap = 0; tap < taps; tap += 2) {
            const uint8_t *row = from + tap * stride + i;
            const __m256i upper = _mm256_loadu_si256((const __m256i_u *)row);
            const __m256i lower =
                _mm256_loadu_si256((const __m256i_u *)(tap + 1 < taps ? row + stride : row));
            const __m256i both[2] = {_mm256_unpacklo_epi8(upper, lower),
                                     _mm256_unpackhi_epi8(upper, lower)};
            const __m256i pair = _mm256_set1_epi32((int)pairs[tap / 2 * pair_step]);

            /* A tile reads too many rows, too briefly, for the hardware prefetcher. */
            __builtin_prefetch(row + (i & 32 ? stride : 0) + FWR_SCALE_CHUNK);

            for (int k = 0; k < 4; k++) {
                const __m256i words = k % 2 ? _mm256_unpackhi_epi8(both[k / 2], zero)
                                            : _mm256_unpacklo_epi8(both[k / 2], zero);

                fixed[k] = _mm256_add_epi32(fixed[k], _mm256_madd_epi16(words, pair));
            }
        }
        for (int k = 0; k < 4; k++)
            _mm256_storeu2_m128(sum + i + 16 + 4 * k, sum + i + 4 * k,
                                _mm256_cvtepi32_ps(fixed[k]) * unit);
    }
}

FWR_TARGET_AVX2 void fwr_scale_write_avx2(const float *from, int count, uint8_t *to) {
    const __m256i order = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);

    for (int next = 0; next < count; next += 32) {
        const int i = FWR_MIN(next, count - 32);
        __m256i whole[4];

        for (int k = 0; k < 4; k++)
            whole[k] = _mm256_cvtps_epi32(_mm256_loadu_ps(from + i + 8 * k));

        const __m256i bytes = _mm256_packus_epi16(_mm256_packs_epi32(whole[0], whole[1]),
                                                  _mm256_packs_epi32(whole[2], whole[3]));
        _mm256_storeu_si256((__m256i_u *)(to + i), _mm256_permutevar8x32_epi32(bytes, order));
    }
}
#endif
