/* Bilinear reads, eight at a time. One 32-bit load brings both taps of a row. */
#include "stages/filter/rows.h"
#include "stages/stitch/plan/sample.h"

#if FWR_HAVE_AVX2
#include <immintrin.h>
#include <limits.h>

enum {
    LANES = 8,
    RUN = 256
};

/* Eight loads, which beat the gather instruction. */
FWR_AVX2_INLINE __m256i gather(const uint8_t *data, const uint32_t *offsets) {
#define WORD(i) _mm256_set1_epi32((int)*(const fwr_unaligned_u32 *)(data + offsets[i]))
    const __m256i low = _mm256_blend_epi32(_mm256_blend_epi32(WORD(0), WORD(1), 0x02),
                                           _mm256_blend_epi32(WORD(2), WORD(3), 0x08), 0x0c);
    const __m256i high = _mm256_blend_epi32(_mm256_blend_epi32(WORD(4), WORD(5), 0x20),
                                            _mm256_blend_epi32(WORD(6), WORD(7), 0x80), 0xc0);
#undef WORD
    return _mm256_blend_epi32(low, high, 0xf0);
}

/* The nth sample of each word. */
FWR_AVX2_INLINE __m256 sample_of(__m256i words, int bytes, int n) {
    return _mm256_cvtepi32_ps(_mm256_and_si256(_mm256_srli_epi32(words, 8 * bytes * n),
                                               _mm256_set1_epi32(bytes == 2 ? 0xffff : 0xff)));
}

FWR_AVX2_INLINE __m256 lerp(__m256 a, __m256 b, __m256 share) {
    return _mm256_fmadd_ps(share, _mm256_sub_ps(b, a), a);
}

/* Both channels along one row. Two interleaved taps of 16 bits take a second word. */
FWR_AVX2_INLINE void read_row(const uint8_t *data, const uint32_t *offsets, int bytes, int channels,
                              __m256 right, __m256 *levels) {
    const __m256i words = gather(data, offsets);
    const bool wide = bytes * channels == 4;
    const __m256i next = wide ? gather(data + 4, offsets) : words;

    for (int c = 0; c < channels; c++)
        levels[c] = lerp(sample_of(words, bytes, c),
                         sample_of(next, bytes, wide ? c : channels + c), right);
}

typedef struct located {
    _Alignas(32) uint32_t offsets[RUN];
    _Alignas(32) float right[RUN], down[RUN];
} located;

/* False if some place needs clamping, or is in the last rows, where a load might pass the end. */
FWR_AVX2_INLINE bool locate(const fwr_source_plane *plane, int step, const float *xs,
                            const float *ys, int count, located *to) {
    const __m256i last_column = _mm256_set1_epi32(plane->width - 2);
    const __m256i last_row = _mm256_set1_epi32(FWR_MIN(plane->height, INT_MAX / plane->stride) - 3);
    __m256i outside = _mm256_setzero_si256();

    for (int i = 0; i < count; i += LANES) {
        const __m256 x = _mm256_sub_ps(_mm256_loadu_ps(xs + i), _mm256_set1_ps(0.5F));
        const __m256 y = _mm256_sub_ps(_mm256_loadu_ps(ys + i), _mm256_set1_ps(0.5F));
        const __m256 left = _mm256_floor_ps(x), top = _mm256_floor_ps(y);
        const __m256i column = _mm256_cvttps_epi32(left), row = _mm256_cvttps_epi32(top);

        /* Any that is negative has its sign set. */
        outside |=
            column | row | _mm256_sub_epi32(last_column, column) | _mm256_sub_epi32(last_row, row);
        _mm256_store_si256(
            (__m256i *)(to->offsets + i),
            _mm256_add_epi32(_mm256_mullo_epi32(row, _mm256_set1_epi32(plane->stride)),
                             _mm256_slli_epi32(column, step / 2)));
        _mm256_store_ps(to->right + i, _mm256_sub_ps(x, left));
        _mm256_store_ps(to->down + i, _mm256_sub_ps(y, top));
    }
    return !_mm256_movemask_ps(_mm256_castsi256_ps(outside));
}

FWR_AVX2_INLINE void read_located(const fwr_source_plane *plane, int bytes, int channels,
                                  const located *at, int count, float *first, float *second) {
    const uint8_t *upper = plane->data, *lower = upper + plane->stride;

    for (int i = 0; i < count; i += LANES) {
        const __m256 right = _mm256_load_ps(at->right + i);
        __m256 above[2], below[2];

        read_row(upper, at->offsets + i, bytes, channels, right, above);
        read_row(lower, at->offsets + i, bytes, channels, right, below);
        for (int c = 0; c < channels; c++) {
            const __m256 codes = lerp(above[c], below[c], _mm256_load_ps(at->down + i));

            _mm256_storeu_ps((c ? second : first) + i,
                             bytes == 2 ? _mm256_mul_ps(codes, _mm256_set1_ps(1.0F / 256)) : codes);
        }
    }
}

FWR_AVX2_INLINE void read_many(const fwr_source_plane *plane, int bytes, int channels,
                               const fwr_reads *r) {
    located at;

    for (int done = 0, run = RUN; done < r->count;) {
        const int count = FWR_MIN(r->count - done, run);

        if (locate(plane, bytes * channels, r->x + done, r->y + done, count, &at)) {
            read_located(plane, bytes, channels, &at, count, r->first + done,
                         channels == 2 ? r->second + done : NULL);
            done += count;
        } else if (count > LANES) {
            run = LANES;
        } else {
            for (const int end = done + count; done < end; done++) {
                const fwr_xy read =
                    fwr_read_linear(plane, bytes, channels == 2, (fwr_xy){r->x[done], r->y[done]});

                r->first[done] = read.x;
                if (channels == 2)
                    r->second[done] = read.y;
            }
        }
    }
}

FWR_TARGET_AVX2 void fwr_read_many_avx2(const fwr_source_plane *plane, int bytes, bool interleaved,
                                        const fwr_reads *reads) {
    if (bytes == 1 && !interleaved)
        read_many(plane, 1, 1, reads);
    else if (bytes == 1)
        read_many(plane, 1, 2, reads);
    else if (!interleaved)
        read_many(plane, 2, 1, reads);
    else
        read_many(plane, 2, 2, reads);
}

#endif
