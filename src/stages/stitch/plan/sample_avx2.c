/* Bilinear reads at any places, eight at a time. One 32-bit load brings both taps of a row. */
#include "stages/stitch/plan/avx2.h"
#include "stages/stitch/plan/sample.h"

#if FWR_HAVE_AVX2

enum {
    LANES = 8,
    RUN = FWR_GRID_SAMPLES /* vectors that are located before any is fetched */
};

typedef struct reader {
    __m256i last[2]; /* places, on each axis: just before the last sample */
    const fwr_source_plane *plane;
    int bytes;
    fwr_channel_layout layout;
} reader;

typedef struct located {
    __m256i offsets, fractions; /* of 16 bits each, if the samples have as many */
} located;

FWR_AVX2_INLINE __m256i gather(const uint8_t *data, const located *at) {
#define ADDRESS(lane) (data + ((const fwr_unaligned_u32 *)&at->offsets)[lane])
    return FWR_GATHER(ADDRESS);
#undef ADDRESS
}

FWR_AVX2_INLINE __m256 half_of(__m256i lanes, int half) {
    return _mm256_cvtepi32_ps(half ? _mm256_srli_epi32(lanes, 16)
                                   : _mm256_and_si256(lanes, _mm256_set1_epi32(0xffff)));
}

FWR_AVX2_INLINE __m256 lerp(__m256 a, __m256 b, __m256 share) {
    return _mm256_fmadd_ps(share, b - a, a);
}

FWR_AVX2_INLINE void fetch_bytes(const uint8_t *const *rows, bool interleaved, const located *at,
                                 __m256 *levels) {
    const __m256i upper = gather(rows[0], at), lower = gather(rows[1], at);

    if (interleaved) {
        const __m256i above = fwr_pick(upper, 0, 2, 1, 3), below = fwr_pick(lower, 0, 2, 1, 3);

        levels[0] = fwr_filter_bytes(fwr_join(above, _mm256_slli_epi32(below, 16)), at->fractions);
        levels[1] = fwr_filter_bytes(fwr_join(_mm256_srli_epi32(above, 16), below), at->fractions);
    } else {
        levels[0] = fwr_filter_bytes(fwr_join(upper, lower), at->fractions);
    }
}

/* Two interleaved taps take a second word. */
FWR_AVX2_INLINE void fetch_deep(const uint8_t *const *rows, bool interleaved, const located *at,
                                __m256 *levels) {
    const __m256 right = half_of(at->fractions, 0) * (1.0F / FWR_FIXED_ONE);
    const __m256 down = half_of(at->fractions, 1) * (1.0F / FWR_FIXED_ONE);
    __m256 lines[2][2];

    for (int i = 0; i < 2; i++) {
        const __m256i words = gather(rows[i], at);
        const __m256i next = interleaved ? gather(rows[i] + 4, at) : words;

        for (int c = 0; c < 1 + interleaved; c++)
            lines[c][i] = lerp(half_of(words, c), half_of(next, interleaved ? c : 1), right);
    }
    for (int c = 0; c < 1 + interleaved; c++)
        levels[c] = lerp(lines[c][0], lines[c][1], down) * (1.0F / 256);
}

FWR_AVX2_INLINE located locate(const reader *r, __m256i x, __m256i y) {
    const int shift = (r->bytes == 2) + (r->layout == FWR_INTERLEAVED_CHANNELS);

    return (located){fwr_offsets_of(x, y, r->plane->stride, shift),
                     r->bytes == 2 ? fwr_join(x, _mm256_slli_epi32(y, 16))
                                   : fwr_fractions_of(x, y)};
}

/* Writes `count` vectors, after the first `done`. */
FWR_AVX2_INLINE void fetch(const reader *r, const located *at, int count, int done, float *first,
                           float *second) {
    const bool interleaved = r->layout == FWR_INTERLEAVED_CHANNELS;

    for (int c = 0; c < 1 + (r->layout == FWR_PLANAR_CHANNELS); c++) {
        /* Lower loads of bytes end with their taps, so none passes the end of the plane. */
        const uint8_t *rows[] = {r->plane[c].data, r->plane[c].data + r->plane->stride -
                                                       (r->bytes == 1 && !interleaved ? 2 : 0)};
        float *to = c ? second : first;

        /* Keeps the rows in registers, and the offsets in memory, from where they load fastest. */
        __asm__("" : "+r"(rows[0]), "+r"(rows[1]) : "r"(at) : "memory");
        for (int i = 0; i < count; i++) {
            __m256 levels[2];

            if (r->bytes == 1)
                fetch_bytes(rows, interleaved, &at[i], levels);
            else
                fetch_deep(rows, interleaved, &at[i], levels);
            _mm256_storeu_ps(to + (done + i) * LANES, levels[0]);
            if (interleaved)
                _mm256_storeu_ps(second + (done + i) * LANES, levels[1]);
        }
    }
}

/* A NaN gives the first sample, and what is too great for the conversion the last. */
FWR_AVX2_INLINE __m256i clamped(const reader *r, int axis, __m256 place) {
    return _mm256_min_epu32(fwr_fixed_place(_mm256_max_ps(place, _mm256_set1_ps(0.5F))),
                            r->last[axis]);
}

FWR_AVX2_INLINE void read_many(const reader *r, const fwr_reads *reads) {
    for (int done = 0; done < reads->count / LANES; done += RUN) {
        const int count = FWR_MIN(reads->count / LANES - done, RUN);
        located at[RUN];

        for (int i = 0; i < count; i++)
            at[i] = locate(r, clamped(r, 0, _mm256_loadu_ps(reads->x + (done + i) * LANES)),
                           clamped(r, 1, _mm256_loadu_ps(reads->y + (done + i) * LANES)));
        fetch(r, at, count, done, reads->first, reads->second);
    }
}

FWR_AVX2_INLINE bool is_inside(const fwr_source_plane *plane, const fwr_corners *places) {
    __m256 inside = _mm256_castsi256_ps(_mm256_set1_epi32(-1));

    for (int k = 0; k < 2 * 4; k++) {
        const float half = (float)(k / 4 ? plane->height : plane->width) / 2;
        const __m256 off =
            _mm256_andnot_ps(_mm256_set1_ps(-0.0F), _mm256_load_ps(places[k / 4].at[k % 4]) - half);

        inside = _mm256_and_ps(
            inside, _mm256_cmp_ps(off, _mm256_set1_ps(half - FWR_QUAD_MARGIN), _CMP_LT_OQ));
    }
    return _mm256_movemask_ps(inside) == 0xff;
}

FWR_AVX2_INLINE void locate_row(const reader *r, const fwr_ramp *ramps, int columns, bool inside,
                                located *to) {
    const __m256 x = _mm256_load_ps(ramps[0].start), right = _mm256_load_ps(ramps[0].step);
    const __m256 y = _mm256_load_ps(ramps[1].start), down = _mm256_load_ps(ramps[1].step);

    if (!inside) {
        for (int i = 0; i < columns; i++)
            to[i] =
                locate(r, clamped(r, 0, x + right * (float)i), clamped(r, 1, y + down * (float)i));
        return;
    }

    const __m256i steps[] = {fwr_fixed_step(right), fwr_fixed_step(down)};
    __m256i place[] = {fwr_fixed_place(x), fwr_fixed_place(y)};
    for (int i = 0; i < columns; i++) {
        to[i] = locate(r, place[0], place[1]);
        place[0] = _mm256_add_epi32(place[0], steps[0]);
        place[1] = _mm256_add_epi32(place[1], steps[1]);
    }
}

FWR_AVX2_INLINE void read_cells(const reader *r, const fwr_cell_reads *reads) {
    const fwr_cell_grid grid = *reads->grid;
    const bool inside = is_inside(r->plane, reads->places);
    located at[FWR_GRID_SAMPLES];

    if (r->bytes == 1 && inside && fwr_read_quads_avx2(r->plane, r->layout, reads))
        return;
    for (int row = 0; row < grid.rows; row++) {
        fwr_ramp ramps[2];

        fwr_ramp_of(&reads->places[0], &grid, row, &ramps[0]);
        fwr_ramp_of(&reads->places[1], &grid, row, &ramps[1]);
        locate_row(r, ramps, grid.columns, inside, at + row * grid.columns);
    }
    fetch(r, at, grid.rows * grid.columns, 0, (float *)reads->first, (float *)reads->second);
}

/* One of `many` and `cells` is NULL. */
FWR_AVX2_INLINE void read_as(const fwr_source_plane *plane, int bytes, fwr_channel_layout layout,
                             const fwr_reads *many, const fwr_cell_reads *cells) {
    const reader r = {{_mm256_set1_epi32((plane->width - 1) * FWR_FIXED_ONE - 1),
                       _mm256_set1_epi32((plane->height - 1) * FWR_FIXED_ONE - 1)},
                      plane,
                      bytes,
                      layout};

    if (many)
        read_many(&r, many);
    else if (cells)
        read_cells(&r, cells);
}

FWR_AVX2_INLINE void read_sized(const fwr_source_plane *plane, int bytes, fwr_channel_layout layout,
                                const fwr_reads *many, const fwr_cell_reads *cells) {
    if (layout == FWR_ONE_CHANNEL)
        read_as(plane, bytes, FWR_ONE_CHANNEL, many, cells);
    else if (layout == FWR_INTERLEAVED_CHANNELS)
        read_as(plane, bytes, FWR_INTERLEAVED_CHANNELS, many, cells);
    else
        read_as(plane, bytes, FWR_PLANAR_CHANNELS, many, cells);
}

FWR_AVX2_INLINE bool read_plane(const fwr_coding *coding, const fwr_source *source, int number,
                                const fwr_reads *many, const fwr_cell_reads *cells) {
    const fwr_source_plane *plane = &source->planes[number];
    const fwr_channel_layout layout = number != 1           ? FWR_ONE_CHANNEL
                                      : coding->planes == 2 ? FWR_INTERLEAVED_CHANNELS
                                                            : FWR_PLANAR_CHANNELS;

    if (plane->width < 2 || plane->height < 2 ||
        (uint64_t)plane->stride * (uint64_t)plane->height > UINT32_MAX ||
        (layout == FWR_PLANAR_CHANNELS && plane[1].stride != plane->stride))
        return false;

    if (coding->bytes == 1)
        read_sized(plane, 1, layout, many, cells);
    else
        read_sized(plane, 2, layout, many, cells);
    return true;
}

FWR_TARGET_AVX2 bool fwr_read_many_avx2(const fwr_coding *coding, const fwr_source *source,
                                        int plane, const fwr_reads *reads) {
    return read_plane(coding, source, plane, reads, NULL);
}

FWR_TARGET_AVX2 bool fwr_read_cells_avx2(const fwr_coding *coding, const fwr_source *source,
                                         int plane, const fwr_cell_reads *reads) {
    return read_plane(coding, source, plane, NULL, reads);
}

#endif
