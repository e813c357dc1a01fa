/* The CPU's stitch kernels in AVX2: covering and storing, beside sample_avx2.c's sampling. */
#include "stages/stitch/warp/avx2.h"
#include "stages/stitch/warp/cpu.h"

#if FWR_HAVE_AVX2

/* The samples are made signed, which takes 128 * 255 from each sum. */
FWR_AVX2_INLINE __m256i cover_16(__m256i samples, __m256i alphas) {
    const __m256i sums =
        _mm256_maddubs_epi16(alphas, _mm256_xor_si256(samples, _mm256_set1_epi8(-128)));

    return _mm256_mulhi_epu16(_mm256_xor_si256(sums, _mm256_set1_epi16(INT16_MIN)),
                              _mm256_set1_epi16(257));
}

FWR_TARGET_AVX2 static void cover(uint8_t *below, const uint8_t *above, const uint8_t *alphas) {
    for (int i = 0; i < FWR_TILE_SAMPLES; i += 32) {
        const __m256i a = load(below + i), b = load(above + i), alpha = load(alphas + i);
        const __m256i rest = _mm256_xor_si256(alpha, _mm256_set1_epi8(-1));
        const __m256i low = cover_16(_mm256_unpacklo_epi8(a, b), _mm256_unpacklo_epi8(rest, alpha));
        const __m256i high =
            cover_16(_mm256_unpackhi_epi8(a, b), _mm256_unpackhi_epi8(rest, alpha));

        _mm256_storeu_si256((__m256i *)(below + i), _mm256_packus_epi16(low, high));
    }
}

/* Also prefetches the next tile's part of each row. */
FWR_TARGET_AVX2 static void store(const fwr_painted_tile *from, fwr_tile tile,
                                  const fwr_channels *planes) {
    const fwr_channels picture = *planes;
    const int bytes = FWR_TILE_WIDTH * picture.step;

    if (tile.width < FWR_TILE_WIDTH) {
        fwr_plain_layer_kernels.store(from, tile, planes);
        return;
    }
    for (int c = 0; c < picture.count; c += picture.step) {
        for (int y = 0; y < tile.height; y++) {
            uint8_t *row =
                picture.data[c] + (tile.y + y) * picture.stride[c] + tile.x * picture.step;

            for (int x = 0; x < FWR_TILE_WIDTH; x += 32) {
                const __m256i first = load(from->samples[c] + y * FWR_TILE_WIDTH + x);
                __m256i *to = (__m256i *)(row + x * picture.step);

                __builtin_prefetch((const void *)((uintptr_t)to + bytes), 1);
                if (picture.step == 1) {
                    _mm256_storeu_si256(to, first);
                    continue;
                }

                const __m256i u = _mm256_permute4x64_epi64(first, 0xd8);
                const __m256i v =
                    _mm256_permute4x64_epi64(load(from->samples[1] + y * FWR_TILE_WIDTH + x), 0xd8);
                _mm256_storeu_si256(to, _mm256_unpacklo_epi8(u, v));
                _mm256_storeu_si256(to + 1, _mm256_unpackhi_epi8(u, v));
            }
        }
    }
}

const fwr_layer_kernels fwr_avx2_layer_kernels = {fwr_sample_layer_avx2, cover, store};

#endif
