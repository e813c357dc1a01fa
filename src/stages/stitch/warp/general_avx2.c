/* The general painter in AVX2, eight samples of a row at a time. A run that comes near the edge of
 * a plane or of a lens is left to the plain reads, so these need no clamping. */
#include "stages/stitch/warp/avx2.h"
#include "stages/stitch/warp/general.h"

#if FWR_HAVE_AVX2
#include <string.h>

enum {
    LANES = 8
};

typedef struct levels {
    __m256 of[2];
} levels;

FWR_AVX2_INLINE __m256 all(float value) {
    return _mm256_set1_ps(value);
}

FWR_AVX2_INLINE place_run places_of(const fwr_warp *warp, const fwr_layer *layer, int x, int y) {
    if (layer->places)
        return listed_places(warp, layer, x, y);

    const __m256 u = tile_u(x);

    return (place_run){curve_at(fwr_cubic_row(layer->cubic[0], fwr_tile_v(y)), u),
                       curve_at(fwr_cubic_row(layer->cubic[1], fwr_tile_v(y)), u)};
}

/* Whether whole words around every place within `reach` of these are inside the plane. */
FWR_AVX2_INLINE bool is_inside(const fwr_plane_view *from, place_run at, float reach) {
    const __m256 low = _mm256_cmp_ps(_mm256_min_ps(at.x, at.y), all(2 + reach), _CMP_GT_OQ);
    const __m256 right = _mm256_cmp_ps(at.x, all((float)from->width - 4 - reach), _CMP_LT_OQ);
    const __m256 bottom = _mm256_cmp_ps(at.y, all((float)from->height - 2 - reach), _CMP_LT_OQ);

    return _mm256_movemask_ps(_mm256_and_ps(low, _mm256_and_ps(right, bottom))) == 0xff;
}

/* As fwr_cubic_weights(), or for two taps the linear ones. */
FWR_AVX2_INLINE void weigh(__m256 t, int taps, __m256 *weights) {
    if (taps == 2) {
        weights[0] = 1 - t;
        weights[1] = t;
        return;
    }
    weights[0] = ((1 - 0.5F * t) * t - 0.5F) * t;
    weights[1] = (1.5F * t - 2.5F) * t * t + 1;
    weights[2] = ((2 - 1.5F * t) * t + 0.5F) * t;
    weights[3] = (0.5F * t - 0.5F) * t * t;
}

/* Reads `taps` by `taps` samples around each place. A word brings as many as it holds. */
FWR_AVX2_INLINE levels read_taps(const fwr_plane_view *from, place_run at, int taps) {
    const __m256 x = at.x - 0.5F, y = at.y - 0.5F;
    const __m256 column = _mm256_floor_ps(x), row = _mm256_floor_ps(y);
    const int bytes = 1 + from->deep, before = taps / 2 - 1;
    const bool interleaved = from->step > bytes;
    __m256 across[4], down[4];
    levels sum = {{all(0), all(0)}};

    weigh(x - column, taps, across);
    weigh(y - row, taps, down);
    for (int plane = 0; plane < (interleaved ? 1 : from->channels); plane++) {
        const __m256i offsets = _mm256_add_epi32(
            _mm256_mullo_epi32(_mm256_cvttps_epi32(row), _mm256_set1_epi32(from->stride[plane])),
            _mm256_slli_epi32(_mm256_cvttps_epi32(column), from->step / 2));

#pragma GCC unroll 4
        for (int j = 0; j < taps; j++) {
            const uint8_t *start =
                from->data[plane] + (j - before) * from->stride[plane] - before * from->step;
            levels line = {{all(0), all(0)}};
            __m256i word = offsets;

#pragma GCC unroll 4
            for (int i = 0; i < taps; i++) {
                if (i * from->step % 4 == 0)
                    word =
                        _mm256_i32gather_epi32((const void *)(start + i * from->step), offsets, 1);
                for (int c = 0; c <= interleaved; c++) {
                    const __m256i sample = _mm256_and_si256(
                        _mm256_srli_epi32(word, 8 * (i * from->step % 4 + c * bytes)),
                        _mm256_set1_epi32(from->deep ? 0xffff : 0xff));

                    line.of[c] += across[i] * _mm256_cvtepi32_ps(sample);
                }
            }
            for (int c = 0; c <= interleaved; c++)
                sum.of[plane + c] += down[j] * line.of[c];
        }
    }
    return sum;
}

/* A comb for each lane, all of one count. */
typedef struct combs {
    int count;
    place_run pitch;
} combs;

/* As fwr_read_area(), for reads that stay in the area by themselves. */
FWR_AVX2_INLINE levels read_area(const fwr_plane_view *from, place_run centre, combs across,
                                 combs down, bool cubic) {
    const float half_x = (float)across.count / 2, half_y = (float)down.count / 2;
    const bool sharp = cubic && across.count * down.count <= FWR_MOST_CUBIC_READS;
    levels sum = {{all(0), all(0)}};
    float total = 0;

    for (int j = 0; j < down.count; j++) {
        for (int i = 0; i < across.count; i++) {
            const float u = (float)i + 0.5F - half_x, v = (float)j + 0.5F - half_y;
            const float weight = (half_x - fabsf(u)) * (half_y - fabsf(v));
            const place_run at = {centre.x + (u * across.pitch.x + v * down.pitch.x),
                                  centre.y + (u * across.pitch.y + v * down.pitch.y)};
            const levels read = sharp ? read_taps(from, at, 4) : read_taps(from, at, 2);

            sum.of[0] += weight * read.of[0];
            sum.of[1] += weight * read.of[1];
            total += weight;
        }
    }
    return (levels){{sum.of[0] * (1 / total), sum.of[1] * (1 / total)}};
}

/* False if the lanes differ in their counts, or a comb may leave the lens's area. */
FWR_TARGET_AVX2 static bool find_combs(const fwr_geometry *geometry, const fwr_warp *warp,
                                       const fwr_layer *layer, fwr_tile tile, int x, int y,
                                       combs *found, float *most_reach) {
    for (int lane = 0; lane < LANES; lane++) {
        const fwr_comb own[2] = {fwr_comb_for(fwr_sample_step(warp, layer, tile, x + lane, y, 0)),
                                 fwr_comb_for(fwr_sample_step(warp, layer, tile, x + lane, y, 1))};
        const float reach = fwr_combs_reach(own[0], own[1]);

        if (fwr_place_margin(&geometry->lenses[layer->lens].area[tile.grid],
                             &geometry->grid[tile.grid],
                             fwr_layer_place(warp, layer, x + lane, y)) < reach)
            return false;
        for (int axis = 0; axis < 2; axis++) {
            if (lane && own[axis].count != found[axis].count)
                return false;
            found[axis].count = own[axis].count;
            found[axis].pitch.x[lane] = own[axis].pitch.x;
            found[axis].pitch.y[lane] = own[axis].pitch.y;
        }
        *most_reach = fwr_maxf(*most_reach, reach);
    }
    return true;
}

/* Whether no lane needs a comb for the step between these places. */
FWR_AVX2_INLINE bool is_short(place_run from, place_run to) {
    const __m256 x = to.x - from.x, y = to.y - from.y;

    return _mm256_movemask_ps(_mm256_cmp_ps(x * x + y * y, all(FWR_COMBLESS_SQUARE), _CMP_LE_OQ)) ==
           0xff;
}

/* False if the run is one for the plain reads. */
FWR_AVX2_INLINE bool read_run(const fwr_general_args *args, const fwr_warp *warp,
                              const fwr_layer *layer, fwr_tile tile, const fwr_plane_view *from,
                              int x, int y, levels *read) {
    const place_run at = places_of(warp, layer, x, y);

    if (!args->filtered || (!layer->places && is_short(at, places_of(warp, layer, x + 1, y)) &&
                            is_short(at, places_of(warp, layer, x, y + 1)))) {
        if (!is_inside(from, at, 0))
            return false;
        *read = args->cubic ? read_taps(from, at, 4) : read_taps(from, at, 2);
        return true;
    }

    combs found[2] = {{0}};
    float reach = 0;
    if (!find_combs(&args->job.geometry, warp, layer, tile, x, y, found, &reach) ||
        !is_inside(from, at, reach))
        return false;
    *read = read_area(from, at, found[0], found[1], args->cubic);
    return true;
}

/* Not inlined, as it is seldom taken. */
__attribute__((noinline)) static void read_plainly(const fwr_general_args *args,
                                                   const fwr_warp *warp, const fwr_layer *layer,
                                                   fwr_tile tile, int x, int y,
                                                   float (*read)[LANES]) {
    for (int lane = 0; lane < LANES && x + lane < tile.width; lane++) {
        const fwr_levels one = fwr_read_layer(args, warp, layer, tile, x + lane, y, args->deep);

        read[0][lane] = one.of[0];
        read[1][lane] = one.of[1];
    }
}

/* Lays a layer over a row of the tile. `step` is that of the lens's samples, as a constant. */
FWR_AVX2_INLINE void paint_row(const fwr_general_args *args, const fwr_warp *warp,
                               const fwr_layer *layer, fwr_tile tile, int y, int step, bool deep,
                               levels *row) {
    const uint8_t *alphas = (const uint8_t *)fwr_warp_at(warp, layer->alphas) + y * FWR_TILE_WIDTH;
    fwr_plane_view from = fwr_reader_of(&args->sources[layer->lens],
                                        &args->job.geometry.grid[tile.grid], tile.grid, deep);
    /* A gather's offsets have 31 bits. */
    const bool small = (int64_t)from.stride[0] * from.height <= INT32_MAX;

    from.step = step;
    for (int x = 0; x < tile.width; x += LANES, row++) {
        int64_t bytes = -1;
        levels above;

        if (layer->alphas)
            memcpy(&bytes, alphas + x, sizeof bytes);
        if (!bytes)
            continue;
        if (!small || !read_run(args, warp, layer, tile, &from, x, y, &above)) {
            float read[2][LANES] = {{0}};

            read_plainly(args, warp, layer, tile, x, y, read);
            above = (levels){{_mm256_loadu_ps(read[0]), _mm256_loadu_ps(read[1])}};
        }

        const __m256 alpha = _mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(_mm_cvtsi64_si128(bytes))) *
                             (1.0F / FWR_OPAQUE);
        for (int c = 0; c <= tile.grid; c++)
            row->of[c] += (above.of[c] - row->of[c]) * alpha;
    }
}

/* As fwr_write_level(), to the low bits of each lane. */
FWR_AVX2_INLINE __m256i round_levels(__m256 level, bool deep, int padding) {
    const __m256 held = _mm256_min_ps(_mm256_max_ps(level + (float)(1 << padding) / 2, all(0)),
                                      all(deep ? 65535 : 255));

    return _mm256_cvttps_epi32(held) & _mm256_set1_epi32(-(1 << padding));
}

/* Writes the low `step` bytes of each lane. */
FWR_AVX2_INLINE void store_run(uint8_t *to, __m256i lanes, int step) {
    const __m128i halves =
        _mm_packus_epi32(_mm256_castsi256_si128(lanes), _mm256_extracti128_si256(lanes, 1));

    if (step == 4)
        _mm256_storeu_si256((void *)to, lanes);
    else if (step == 2)
        _mm_storeu_si128((void *)to, halves);
    else
        _mm_storel_epi64((void *)to, _mm_packus_epi16(halves, halves));
}

FWR_AVX2_INLINE void store_row(const fwr_general_frame *picture, fwr_tile tile, int y, bool deep,
                               int padding, const levels *row) {
    const int bytes = 1 + deep, step = tile.grid ? picture->chroma_step : bytes;
    uint8_t line[4 * FWR_TILE_WIDTH];

    for (int c = 0; c <= (step > bytes ? 0 : tile.grid); c++) {
        const int plane = tile.grid + c;

        for (int x = 0; x < tile.width; x += LANES) {
            __m256i lanes = round_levels(row[x / LANES].of[c], deep, padding);

            if (step > bytes)
                lanes |=
                    _mm256_slli_epi32(round_levels(row[x / LANES].of[1], deep, padding), 8 * bytes);
            store_run(line + x * step, lanes, step);
        }
        memcpy(picture->data[plane] + (ptrdiff_t)(tile.y + y) * picture->stride[plane] +
                   tile.x * step,
               line, (size_t)tile.width * step);
    }
}

FWR_AVX2_INLINE void paint(const fwr_general_args *args, const fwr_warp *warp,
                           const fwr_layer *first, fwr_tile tile, int chroma, int step, bool deep) {
    const __m256 black = all((float)((chroma ? 128 : args->black) * (deep ? 256 : 1)));

    tile.grid = chroma;
    for (int y = 0; y < tile.height; y++) {
        levels row[FWR_TILE_WIDTH / LANES];

        for (int i = 0; i < FWR_COUNT(row); i++)
            row[i] = (levels){{black, black}};
        for (const fwr_layer *layer = first; layer && layer->lens != FWR_NO_LENS;
             layer = fwr_layer_next(warp, layer))
            paint_row(args, warp, layer, tile, y, step, deep, row);
        store_row(&args->picture, tile, y, deep, deep ? args->padding : 0, row);
    }
}

FWR_TARGET_AVX2 void fwr_general_paint_avx2(const fwr_general_args *args, const fwr_warp *warp,
                                            const fwr_layer *first, int index) {
    const fwr_tile tile = fwr_tile_of(args->job.geometry.grid, index);

    if (args->deep && tile.grid && args->sources[0].chroma_step == 4)
        paint(args, warp, first, tile, 1, 4, true);
    else if (args->deep && tile.grid)
        paint(args, warp, first, tile, 1, 2, true);
    else if (args->deep)
        paint(args, warp, first, tile, 0, 2, true);
    else if (!tile.grid)
        paint(args, warp, first, tile, 0, 1, false);
    else if (args->sources[0].chroma_step == 2)
        paint(args, warp, first, tile, 1, 2, false);
    else
        paint(args, warp, first, tile, 1, 1, false);
}

#endif
