/* What the stitcher's AVX2 kernels share: above all, the places of eight samples at a time. */
#ifndef FWR_STAGES_STITCH_WARP_AVX2_H
#define FWR_STAGES_STITCH_WARP_AVX2_H

#include "rig/warp/map.h"
#include "stages/filter/rows.h"

#if FWR_HAVE_AVX2
#include <immintrin.h>

typedef struct place_run {
    __m256 x, y;
} place_run;

FWR_AVX2_INLINE __m256i load(const void *from) {
    return _mm256_loadu_si256(from);
}

FWR_AVX2_INLINE __m256 curve_at(fwr_curve curve, __m256 u) {
    __m256 sum = _mm256_set1_ps(curve.term[3]);

    for (int i = 2; i >= 0; i--)
        sum = _mm256_fmadd_ps(sum, u, _mm256_set1_ps(curve.term[i]));
    return sum;
}

/* fwr_tile_u() of the samples from `x` on. */
FWR_AVX2_INLINE __m256 tile_u(int x) {
    return _mm256_fmadd_ps(_mm256_setr_ps(0, 1, 2, 3, 4, 5, 6, 7),
                           _mm256_set1_ps(2.0F / FWR_TILE_WIDTH), _mm256_set1_ps(fwr_tile_u(x)));
}

/* Of a layer that lists its places, from the sample (x, y) on. */
FWR_AVX2_INLINE place_run listed_places(const fwr_warp *warp, const fwr_layer *layer, int x,
                                        int y) {
    const float *list =
        (const float *)fwr_warp_at(warp, layer->places) + 2 * (y * FWR_TILE_WIDTH + x);
    const __m256 low = _mm256_loadu2_m128(list + 8, list);
    const __m256 high = _mm256_loadu2_m128(list + 12, list + 4);

    return (place_run){_mm256_shuffle_ps(low, high, 0x88), _mm256_shuffle_ps(low, high, 0xdd)};
}
#endif

#endif
