/* Bilinear reads of bytes, for a picture that has about the source's resolution, or more.
 *
 * Loads set the pace. All 16 taps of a quad, which is two by two samples, lie in a window of four
 * by four bytes. So four loads and one shuffle fetch them, where single reads take eight loads. */
#include "stages/stitch/plan/avx2.h"

#if FWR_HAVE_AVX2

enum {
    MAX_QUADS = FWR_GRID_SAMPLES / 4
};

/* Samples by which fixed-point places may be off. */
#define SLACK 0.01F

/* One axis of the places in each cell. */
typedef struct axis {
    __m256 first;              /* of the grid's first sample */
    __m256 right, down, twist; /* the steps from there, and how each changes with the other */
    __m256 least;              /* no place of a quad is further than this before its first */
} axis;

/* A quad in each cell. */
typedef struct quad {
    __m256i offsets;      /* of its window */
    __m256i first_taps;   /* a byte for each sample: the index of its first tap in the window */
    __m256i fractions[4]; /* of its samples */
} quad;

/* False if some quad may span two samples. */
FWR_AVX2_INLINE bool describe_axis(const fwr_corners *c, const fwr_cell_grid *grid, axis *to) {
    const __m256 corner = _mm256_load_ps(c->at[0]), zero = _mm256_setzero_ps();
    const __m256 top = _mm256_load_ps(c->at[1]) - corner, left = _mm256_load_ps(c->at[2]) - corner;
    const __m256 twist = _mm256_load_ps(c->at[3]) - _mm256_load_ps(c->at[2]) - top;
    const __m256 rights[] = {top * grid->step.x, (top + twist) * grid->step.x};
    const __m256 downs[] = {left * grid->step.y, (left + twist) * grid->step.y};

    to->first = corner + (top * grid->first.x + (left + twist * grid->first.x) * grid->first.y);
    to->right = (top + twist * grid->first.y) * grid->step.x;
    to->down = (left + twist * grid->first.x) * grid->step.y;
    to->twist = twist * (grid->step.x * grid->step.y);
    to->least = _mm256_min_ps(_mm256_min_ps(rights[0], rights[1]), zero) +
                _mm256_min_ps(_mm256_min_ps(downs[0], downs[1]), zero) - SLACK;

    const __m256 most = _mm256_max_ps(_mm256_max_ps(rights[0], rights[1]), zero) +
                        _mm256_max_ps(_mm256_max_ps(downs[0], downs[1]), zero) + SLACK;
    return !_mm256_movemask_ps(_mm256_cmp_ps(most - to->least, _mm256_set1_ps(2), _CMP_NLT_UQ));
}

/* Within a window, x and y share a lane. Each has two bits above its fraction, and wraps around. */
FWR_AVX2_INLINE __m256i pair_of(__m256 x, __m256 y) {
    const float one = 1 << FWR_FRACTION_BITS;

    return fwr_join(_mm256_cvtps_epi32(x * one),
                    _mm256_slli_epi32(_mm256_cvtps_epi32(y * one), 16));
}

/* `places` are those of the samples within the window. */
FWR_AVX2_INLINE void describe_samples(const __m256i *places, quad *to) {
    __m256i indices[4];

    for (int n = 0; n < 4; n++) {
        indices[n] = _mm256_madd_epi16(_mm256_srli_epi16(places[n], FWR_FRACTION_BITS),
                                       _mm256_set1_epi32((4 << 16 | 1) << n % 2 * 8));
        to->fractions[n] = places[n] & _mm256_set1_epi16((1 << FWR_FRACTION_BITS) - 1);
    }
    to->first_taps = indices[0] | indices[1] | _mm256_slli_epi32(indices[2] | indices[3], 16);
}

FWR_AVX2_INLINE void find_quads(const axis *axes, const fwr_cell_grid *grid, int stride,
                                int sample_shift, quad *to) {
    const __m256i inset = pair_of(-axes[0].least, -axes[1].least);
    const __m256i twist = pair_of(axes[0].twist, axes[1].twist);
    const __m256i first_down = pair_of(axes[0].down, axes[1].down);
    __m256i right = pair_of(axes[0].right, axes[1].right);
    __m256i starts[2], steps[2], downs[2], twists[2]; /* of the windows */

    for (int k = 0; k < 2; k++) {
        starts[k] = _mm256_add_epi32(fwr_fixed_place(axes[k].first), fwr_fixed_step(axes[k].least));
        steps[k] = fwr_fixed_step(2 * axes[k].right);
        downs[k] = fwr_fixed_step(2 * axes[k].down);
        twists[k] = fwr_fixed_step(4 * axes[k].twist);
    }
    for (int row = 0; row < grid->rows; row += 2) {
        const __m256i next_right = _mm256_add_epi16(right, twist);
        __m256i x = starts[0], y = starts[1], down = first_down;

        for (int column = 0; column < grid->columns; column += 2, to++) {
            const __m256i first = _mm256_add_epi16(fwr_fractions_of(x, y), inset);
            const __m256i below = _mm256_add_epi16(first, down);

            to->offsets = fwr_offsets_of(x, y, stride, sample_shift);
            describe_samples((const __m256i[]){first, _mm256_add_epi16(first, right), below,
                                               _mm256_add_epi16(below, next_right)},
                             to);
            x = _mm256_add_epi32(x, steps[0]), y = _mm256_add_epi32(y, steps[1]);
            down = _mm256_add_epi16(down, _mm256_add_epi16(twist, twist));
        }
        right = _mm256_add_epi16(next_right, twist);
        for (int k = 0; k < 2; k++) {
            starts[k] = _mm256_add_epi32(starts[k], downs[k]);
            steps[k] = _mm256_add_epi32(steps[k], twists[k]);
        }
    }
}

/* The windows of a cell in the low half, and of the fourth after it in the high one. */
FWR_AVX2_INLINE __m256i load_windows(const uint8_t *const *rows, const uint32_t *offsets) {
#define ADDRESS(lane) (rows[(lane) % 4] + offsets[(lane) / 4 * 4])
    return FWR_GATHER(ADDRESS);
#undef ADDRESS
}

FWR_AVX2_INLINE __m256i load_pairs(const uint8_t *const *rows, const uint32_t *offsets) {
    typedef int64_t __attribute__((aligned(1), may_alias)) unaligned;
    __m256i loaded[4];

    for (int i = 0; i < 4; i++)
        loaded[i] = _mm256_set1_epi64x(*(const unaligned *)(rows[i % 2] + offsets[i / 2 * 4]));
    return _mm256_shuffle_epi8(
        _mm256_blend_epi32(_mm256_blend_epi32(loaded[0], loaded[1], 0xcc),
                           _mm256_blend_epi32(loaded[2], loaded[3], 0xcc), 0xf0),
        _mm256_broadcastsi128_si256(
            _mm_setr_epi8(0, 2, 4, 6, 8, 10, 12, 14, 1, 3, 5, 7, 9, 11, 13, 15)));
}

/* Leaves in `taps`, for each channel, those of the quads of cells n and n + 4. */
FWR_AVX2_INLINE void fetch_taps(const uint8_t *const *rows, bool interleaved, const quad *q, int n,
                                __m256i (*taps)[4]) {
    const uint32_t *offsets = (const fwr_unaligned_u32 *)&q->offsets + n;
    const __m256i spread = _mm256_add_epi8(_mm256_setr_epi32(0, 0x01010101, 0x02020202, 0x03030303,
                                                             0, 0x01010101, 0x02020202, 0x03030303),
                                           _mm256_set1_epi8((char)(4 * n)));
    const __m256i indices =
        _mm256_add_epi8(_mm256_shuffle_epi8(q->first_taps, spread), _mm256_set1_epi32(0x05040100));

    if (interleaved) {
        const __m256i upper = load_pairs(rows, offsets), lower = load_pairs(rows + 2, offsets);

        taps[0][n] = _mm256_shuffle_epi8(_mm256_unpacklo_epi64(upper, lower), indices);
        taps[1][n] = _mm256_shuffle_epi8(_mm256_unpackhi_epi64(upper, lower), indices);
    } else {
        taps[0][n] = _mm256_shuffle_epi8(load_windows(rows, offsets), indices);
    }
}

/* From a vector for two quads, to one for each sample of all eight. */
FWR_AVX2_INLINE void transpose(const __m256i *from, __m256i *to) {
    const __m256i pairs[][2] = {
        {_mm256_unpacklo_epi32(from[0], from[1]), _mm256_unpacklo_epi32(from[2], from[3])},
        {_mm256_unpackhi_epi32(from[0], from[1]), _mm256_unpackhi_epi32(from[2], from[3])}};

    for (int row = 0; row < 2; row++) {
        to[2 * row] = _mm256_unpacklo_epi64(pairs[row][0], pairs[row][1]);
        to[2 * row + 1] = _mm256_unpackhi_epi64(pairs[row][0], pairs[row][1]);
    }
}

/* Each quad is fetched while the one before is filtered. Either alone would leave units idle. */
FWR_AVX2_INLINE void read_quads(const fwr_source_plane *plane, bool interleaved,
                                const fwr_cell_grid *grid, const quad *quads, fwr_per_cell *first,
                                fwr_per_cell *second) {
    const int columns = grid->columns, count = columns * grid->rows / 4;
    const uint8_t *rows[4];
    __m256i fetched[2][4], taps[2][4];

    for (int i = 0; i < 4; i++) {
        rows[i] = plane->data + (ptrdiff_t)i * plane->stride;
        /* GCC would derive each row's address from the last, with an instruction more. */
        __asm__("" : "+r"(rows[i]) : "r"(quads) : "memory");
    }
    for (int n = 0; n < 4; n++)
        fetch_taps(rows, interleaved, quads, n, fetched);
    for (int i = 0; i < count; i++) {
        const int at = 2 * i + (2 * i & -columns);

        for (int c = 0; c < 1 + interleaved; c++)
            transpose(fetched[c], taps[c]);
        for (int n = 0; n < 4; n++) {
            fetch_taps(rows, interleaved, &quads[FWR_MIN(i + 1, count - 1)], n, fetched);
            for (int c = 0; c < 1 + interleaved; c++)
                _mm256_store_ps((c ? second : first)[at + n / 2 * columns + n % 2],
                                fwr_filter_bytes(taps[c][n], quads[i].fractions[n]));
        }
    }
}

FWR_TARGET_AVX2 bool fwr_read_quads_avx2(const fwr_source_plane *plane, fwr_channel_layout layout,
                                         const fwr_cell_reads *reads) {
    const fwr_cell_grid grid = *reads->grid;
    quad quads[MAX_QUADS];
    axis axes[2];

    if (!describe_axis(&reads->places[0], &grid, &axes[0]) ||
        !describe_axis(&reads->places[1], &grid, &axes[1]))
        return false;

    find_quads(axes, &grid, plane->stride, layout == FWR_INTERLEAVED_CHANNELS, quads);
    if (layout == FWR_INTERLEAVED_CHANNELS) {
        read_quads(plane, true, &grid, quads, reads->first, reads->second);
        return true;
    }
    for (int c = 0; c < 1 + (layout == FWR_PLANAR_CHANNELS); c++)
        read_quads(plane + c, false, &grid, quads, c ? reads->second : reads->first, NULL);
    return true;
}

#endif
