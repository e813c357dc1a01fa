/* Samples a layer of a tile, in AVX2.
 *
 * Fetching sets the pace. So the part of the source that a layer reads is first copied with each
 * sample beside the one below it, and then one 32-bit load brings all four taps of a read. */
#include "stages/stitch/warp/avx2.h"
#include "stages/stitch/warp/cpu.h"

#if FWR_HAVE_AVX2
#include <string.h>

enum {
    ROW_VECTORS = FWR_TILE_WIDTH / 8,
    STAGE_STEP = 32 /* samples */
};

typedef uint16_t loose_uint16 __attribute__((may_alias));
typedef int32_t loose_int32 __attribute__((aligned(1), may_alias));

/* Samples of a source. It may reach past the edges, which are then repeated. */
typedef struct box {
    int x, y, width, height;
} box;

/* One row of a layer's places. Each has four bytes: the fractions across and down, then the column
 * and the row in the staging, which together are the index of a pair. */
typedef struct row_places {
    __m256i at[ROW_VECTORS];
} row_places;

_Static_assert(FWR_STAGING_WIDTH == 256, "a column is one byte of an index");

/* The last row of taps is staged as the lower half of the pairs above it. */
FWR_AVX2_INLINE box box_of(const fwr_layer *layer) {
    const fwr_taps taps = fwr_cubic_taps(layer);

    return (box){taps.first[0], taps.first[1],
                 FWR_ROUND_UP(taps.last[0] + 1 - taps.first[0], STAGE_STEP),
                 taps.last[1] - taps.first[1]};
}

/* 32 samples of one channel, made signed for the multiplier. Their quarters are in the order 0, 2,
 * 1, 3, which unpacking puts right. `from` is the first channel's if they are interleaved. */
FWR_AVX2_INLINE __m256i load_samples(const uint8_t *from, int step, int channel) {
    const __m256i low = _mm256_set1_epi16(0xff), sign = _mm256_set1_epi8(-128);

    if (step == 1)
        return _mm256_xor_si256(_mm256_permute4x64_epi64(load(from), 0xd8), sign);

    const __m256i left = _mm256_and_si256(_mm256_srli_epi16(load(from), 8 * channel), low);
    const __m256i right = _mm256_and_si256(_mm256_srli_epi16(load(from + 32), 8 * channel), low);
    return _mm256_xor_si256(_mm256_packus_epi16(left, right), sign);
}

FWR_TARGET_AVX2 static __m256i load_edge(const fwr_channels *source, const uint8_t *row, int x) {
    uint8_t samples[STAGE_STEP];

    for (int i = 0; i < STAGE_STEP; i++)
        samples[i] = row[FWR_CLAMP(x + i, 0, source->width - 1) * source->step];
    return load_samples(samples, 1, 0);
}

/* Also prefetches what lies `ahead` bytes further, for the next tile. */
FWR_AVX2_INLINE void stage(const fwr_channels *source, int channel, box area, ptrdiff_t ahead,
                           uint16_t *pairs) {
    const ptrdiff_t stride = source->stride[channel];
    const int step = source->step, last = source->height - 1;
    const uint8_t *plane = source->data[channel];

    for (int x = area.x; x < area.x + area.width; x += STAGE_STEP, pairs += STAGE_STEP) {
        const bool inside = x >= 0 && x + STAGE_STEP <= source->width;
        __m256i above = _mm256_setzero_si256();

        for (int y = 0; y <= area.height; y++) {
            const uint8_t *row = plane + FWR_CLAMP(area.y + y, 0, last) * stride;
            const __m256i below =
                inside ? load_samples(row + x * step - (step - 1) * channel, step, channel)
                       : load_edge(source, row, x);
            __m256i *to = (__m256i *)(pairs + FWR_MAX(y - 1, 0) * FWR_STAGING_WIDTH);

            __builtin_prefetch((const void *)((uintptr_t)row + (uintptr_t)(x * step + ahead)));
            to[0] = _mm256_unpacklo_epi8(above, below);
            to[1] = _mm256_unpackhi_epi8(above, below);
            above = below;
        }
    }
}

/* The same shuffle of the bytes of each 32-bit lane. A negative index gives zero. */
FWR_AVX2_INLINE __m256i pick(__m256i lanes, int8_t a, int8_t b, int8_t c, int8_t d) {
#define LANE(first) a + (first), b + (first), c + (first), d + (first)
    return _mm256_shuffle_epi8(lanes, _mm256_setr_epi8(LANE(0), LANE(4), LANE(8), LANE(12), LANE(0),
                                                       LANE(4), LANE(8), LANE(12)));
#undef LANE
}

/* `taps` has the signed bytes top left, bottom left, top right, bottom right. The weights of each
 * axis add up to 255, so the result is 255 * 255 / 256 times the sample. */
FWR_AVX2_INLINE __m256i filter(__m256i taps, __m256i at) {
    const __m256i down = _mm256_xor_si256(pick(at, 1, 1, 1, 1), _mm256_set1_epi16(0xff));
    const __m256i across = _mm256_xor_si256(pick(at, 0, -128, 0, -128), _mm256_set1_epi32(0xff));

    return _mm256_srai_epi32(_mm256_madd_epi16(_mm256_maddubs_epi16(down, taps), across), 8);
}

/* Stores four results of filter() as 32 samples. */
FWR_AVX2_INLINE void store_32(uint8_t *to, const __m256i *values) {
    const __m256i scale = _mm256_set1_epi16(32768 * 256 / (255 * 255));
    const __m256i bytes =
        _mm256_packs_epi16(_mm256_mulhrs_epi16(_mm256_packs_epi32(values[0], values[1]), scale),
                           _mm256_mulhrs_epi16(_mm256_packs_epi32(values[2], values[3]), scale));
    const __m256i ordered =
        _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));

    _mm256_store_si256((__m256i *)to, _mm256_xor_si256(ordered, _mm256_set1_epi8(-128)));
}

/* Eight loads, which beat the gather instruction. */
FWR_AVX2_INLINE __m256i gather(const uint16_t *pairs, const __m256i *at) {
    const loose_uint16 *halves = (const loose_uint16 *)at;

#define TAPS(i) _mm256_set1_epi32(*(const loose_int32 *)(pairs + halves[2 * (i) + 1]))
    const __m256i low = _mm256_blend_epi32(_mm256_blend_epi32(TAPS(0), TAPS(1), 0x02),
                                           _mm256_blend_epi32(TAPS(2), TAPS(3), 0x08), 0x0c);
    const __m256i high = _mm256_blend_epi32(_mm256_blend_epi32(TAPS(4), TAPS(5), 0x20),
                                            _mm256_blend_epi32(TAPS(6), TAPS(7), 0x80), 0xc0);
#undef TAPS
    return _mm256_blend_epi32(low, high, 0xf0);
}

/* The layer's curves, from the centre of the box's first sample: for each axis and term, row by
 * row. They are biased so that a place's float has the whole part and the fraction in two of its
 * bytes: x in bytes 1 and 0, and y in bytes 2 and 1. */
typedef struct curves {
    float terms[2][4][FWR_TILE_HEIGHT];
} curves;

FWR_AVX2_INLINE void find_curves(const fwr_layer *layer, box area, curves *to) {
    for (int axis = 0; axis < 2; axis++) {
        float cubic[FWR_CUBIC_TERMS];

        /* The fraction of x is rounded, where that of y is cut off. */
        memcpy(cubic, layer->cubic[axis], sizeof cubic);
        cubic[0] -= axis ? (float)area.y + 0.5F : (float)area.x + 0.5F + 1.0F / 512;
        for (int y = 0; y < FWR_TILE_HEIGHT; y++) {
            fwr_curve curve = fwr_cubic_row(cubic, fwr_tile_v(y));

            curve.term[0] += axis ? FWR_STAGING_HEIGHT : 32768;
            for (int i = 0; i < 4; i++)
                to->terms[axis][i][y] = curve.term[i];
        }
    }
}

FWR_AVX2_INLINE void locate_row(const curves *all, int y, row_places *row) {
    const float(*a)[FWR_TILE_HEIGHT] = all->terms[0], (*d)[FWR_TILE_HEIGHT] = all->terms[1];
    const fwr_curve across = {{a[0][y], a[1][y], a[2][y], a[3][y]}};
    const fwr_curve down = {{d[0][y], d[1][y], d[2][y], d[3][y]}};

#pragma GCC unroll 8
    for (int i = 0; i < ROW_VECTORS; i++)
        row->at[i] = _mm256_or_si256(
            pick(_mm256_castps_si256(curve_at(across, tile_u(8 * i))), 0, -128, 1, -128),
            pick(_mm256_castps_si256(curve_at(down, tile_u(8 * i))), -128, 1, -128, 2));
}

FWR_AVX2_INLINE void read_row(const row_places *row, const fwr_staging *staging, int channels,
                              int y, fwr_painted_tile *to) {
#pragma GCC unroll 2
    for (int half = 0; half < ROW_VECTORS; half += 4) {
        __m256i values[2][4];

#pragma GCC unroll 4
        for (int i = half; i < half + 4; i++) {
            for (int c = 0; c < channels; c++)
                values[c][i - half] = filter(gather(staging->pairs[c], &row->at[i]), row->at[i]);
        }
        for (int c = 0; c < channels; c++)
            store_32(to->samples[c] + y * FWR_TILE_WIDTH + 8 * half, values[c]);
    }
}

FWR_TARGET_AVX2 static void sample_staged(const fwr_layer *layer, const fwr_channels *source,
                                          box area, fwr_staging *staging, fwr_painted_tile *to) {
    /* The term u says where the next tile reads. */
    const int right = (int)(2 * layer->cubic[0][4]), down = (int)(2 * layer->cubic[1][4]);
    row_places rows[2];
    curves all;

    for (int c = 0; c < source->count; c++)
        stage(source, c, area, down * source->stride[c] + right * source->step, staging->pairs[c]);
    find_curves(layer, area, &all);

    /* A row is located while the one before it is read, so that its indices have reached memory. */
    for (int y = -1; y < FWR_TILE_HEIGHT; y++) {
        if (y + 1 < FWR_TILE_HEIGHT)
            locate_row(&all, y + 1, &rows[(y + 1) & 1]);
        if (y >= 0 && source->count == 1)
            read_row(&rows[y & 1], staging, 1, y, to);
        else if (y >= 0)
            read_row(&rows[y & 1], staging, 2, y, to);
    }
}

/* A row of places in the whole source, in 256ths of a sample from the first one's centre. */
typedef struct fixed_row {
    __m256i x[ROW_VECTORS], y[ROW_VECTORS];
} fixed_row;

FWR_AVX2_INLINE __m256i clamped_fixed(__m256 place, int size) {
    const __m256 low =
        _mm256_max_ps(_mm256_sub_ps(place, _mm256_set1_ps(0.5F)), _mm256_setzero_ps());
    const __m256 inside = _mm256_min_ps(low, _mm256_set1_ps((float)size - 1));

    return _mm256_cvttps_epi32(_mm256_mul_ps(inside, _mm256_set1_ps(256)));
}

FWR_AVX2_INLINE void clamped_row(const fwr_warp *warp, const fwr_layer *layer,
                                 const fwr_channels *source, int y, fixed_row *row) {
    const fwr_curve across = fwr_cubic_row(layer->cubic[0], fwr_tile_v(y));
    const fwr_curve down = fwr_cubic_row(layer->cubic[1], fwr_tile_v(y));

    for (int i = 0; i < ROW_VECTORS; i++) {
        const __m256 u = tile_u(8 * i);
        const place_run at = layer->places ? listed_places(warp, layer, 8 * i, y)
                                           : (place_run){curve_at(across, u), curve_at(down, u)};

        row->x[i] = clamped_fixed(at.x, source->width);
        row->y[i] = clamped_fixed(at.y, source->height);
    }
}

/* For places that are listed, or spread too far to be worth a copy. */
FWR_TARGET_AVX2 static void sample_in_place(const fwr_warp *warp, const fwr_layer *layer,
                                            const fwr_channels *planes, fwr_painted_tile *to) {
    const fwr_channels source = *planes;

    for (int y = 0; y < FWR_TILE_HEIGHT; y++) {
        fixed_row row;

        clamped_row(warp, layer, &source, y, &row);
        for (int channel = 0; channel < source.count; channel++) {
            const ptrdiff_t stride = source.stride[channel];
            __m256i values[ROW_VECTORS];

            for (int x = 0; x < FWR_TILE_WIDTH; x++) {
                const int column = ((const loose_int32 *)row.x)[x] >> 8;
                const int line = ((const loose_int32 *)row.y)[x] >> 8;
                const uint8_t *above = source.data[channel] + line * stride + column * source.step;
                const uint8_t *below = above + (line + 1 < source.height ? stride : 0);
                const int right = column + 1 < source.width ? source.step : 0;

                ((loose_int32 *)values)[x] =
                    (int32_t)((above[0] | below[0] << 8 | above[right] << 16 |
                               (uint32_t)below[right] << 24) ^
                              0x80808080U);
            }
            for (int i = 0; i < ROW_VECTORS; i++)
                values[i] = filter(values[i], _mm256_or_si256(pick(row.x[i], 0, -128, -128, -128),
                                                              _mm256_slli_epi32(row.y[i], 8)));
            store_32(to->samples[channel] + y * FWR_TILE_WIDTH, values);
            store_32(to->samples[channel] + y * FWR_TILE_WIDTH + 32, values + 4);
        }
    }
}

FWR_TARGET_AVX2 void fwr_sample_layer_avx2(const fwr_warp *warp, const fwr_layer *layer,
                                           const fwr_channels *source, fwr_staging *staging,
                                           fwr_painted_tile *to) {
    if (!layer->places) {
        const box area = box_of(layer);

        if (area.width <= FWR_STAGING_WIDTH && area.height <= FWR_STAGING_HEIGHT) {
            sample_staged(layer, source, area, staging, to);
            return;
        }
    }
    sample_in_place(warp, layer, source, to);
}

#endif
