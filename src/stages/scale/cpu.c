/* Resizing on the CPU.
 *
 * The first pass filters vertically, vectorised along rows. Its sums are then transposed, so that a
 * vector holds one column of the band's eight rows, and the second, horizontal pass is as simple
 * whatever its taps and channels. */
#include "stages/scale/cpu.h"

#include "stages/filter/transpose.h"
#include "stages/scale/avx2.h"

#include <string.h>

enum {
    ROWS = FWR_SCALE_BAND,
    CHUNK = FWR_SCALE_CHUNK,
    TILE = FWR_SCALE_TILE,
    GROUP = 4 /* rows that the first pass adds at a time */
};

_Static_assert((int)ROWS == FWR_FLOAT8, "a vector holds a column of a band");

typedef struct scaling {
    const fwr_scale_args *args;
    fwr_sample_type type;
} scaling;

FWR_ROW_INLINE void add_rows(fwr_sample_type type, bool first, const uint8_t *const *rows,
                             const float *weight, int count, float *restrict sum) {
    for (int i = 0; i < count; i++) {
        float value = weight[0] * fwr_row_get(type, rows[0], i);

        for (int tap = 1; tap < GROUP; tap++)
            value += weight[tap] * fwr_row_get(type, rows[tap], i);
        sum[i] = first ? value : sum[i] + value;
    }
}

/* The first pass, for `count` samples of output row `y`. */
FWR_ROW_INLINE void filter_vertical(fwr_sample_type type, const fwr_scale_axis *axis,
                                    const uint8_t *from, ptrdiff_t stride, int y, int count,
                                    float *sum) {
    for (int tap = 0; tap < axis->taps; tap += GROUP) {
        const uint8_t *rows[GROUP];
        float weight[GROUP];

        for (int i = 0; i < GROUP; i++) {
            const bool real = tap + i < axis->taps;

            rows[i] = from + (axis->first[y] + (real ? tap + i : tap)) * stride;
            weight[i] = real ? axis->weights[(tap + i) * axis->pitch + y] : 0;
        }
        if (tap == 0)
            add_rows(type, true, rows, weight, count, sum);
        else
            add_rows(type, false, rows, weight, count, sum);
    }
}

/* The first pass's sums for `count` input elements from `start` on, and the tile they go to. */
typedef struct chunk {
    const fwr_scale_axis *axis;
    int left, width;
    int start, count;
} chunk;

/* The second pass. If `taps` is not zero it is the axis's, and the chunk is the tile's only one. */
FWR_ROW_INLINE void add_columns(int channels, int taps, chunk k, const fwr_float8 *restrict columns,
                                fwr_float8 *restrict sums) {
    const fwr_scale_axis axis = *k.axis;

    for (int x = 0; x < k.width; x++) {
        const int first = axis.first[k.left + x] - k.start;
        const int end = taps ? taps : FWR_MIN(axis.taps, k.count - first);
        const float *weights = axis.weights + k.left + x;
        fwr_float8 sum[4];

        for (int c = 0; c < channels; c++)
            sum[c] = taps ? (fwr_float8){0} : sums[x * channels + c];
        for (int tap = taps ? 0 : FWR_MAX(-first, 0); tap < end; tap++) {
            for (int c = 0; c < channels; c++)
                sum[c] += weights[(ptrdiff_t)tap * axis.pitch] *
                          columns[((ptrdiff_t)first + tap) * channels + c];
        }
        for (int c = 0; c < channels; c++)
            sums[x * channels + c] = sum[c];
    }
}

/* Upscaling, and downscaling by up to 1.5 and 2, have so few taps that unrolling them matters. */
FWR_ROW_INLINE void add_channels(int channels, chunk k, const fwr_float8 *columns,
                                 fwr_float8 *sums) {
    if (k.axis->taps == 4)
        add_columns(channels, 4, k, columns, sums);
    else if (k.axis->taps == 6)
        add_columns(channels, 6, k, columns, sums);
    else if (k.axis->taps == 8)
        add_columns(channels, 8, k, columns, sums);
    else
        add_columns(channels, 0, k, columns, sums);
}

FWR_ROW_INLINE void filter_horizontal(int channels, chunk k, const fwr_float8 *columns,
                                      fwr_float8 *sums) {
    if (channels == 1)
        add_channels(1, k, columns, sums);
    else if (channels == 2)
        add_channels(2, k, columns, sums);
    else if (channels == 3)
        add_columns(3, 0, k, columns, sums);
    else
        add_columns(4, 0, k, columns, sums);
}

FWR_ROW_INLINE void write_row(fwr_sample_type type, const float *from, int count,
                              uint8_t *restrict to) {
    for (int i = 0; i < count; i++) {
        // NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): it loses track of the transposition
        fwr_row_put(type, to, i, from[i]);
    }
}

FWR_ROW_INLINE void scale_tile(fwr_sample_type type, bool avx2, const fwr_scale_args *args,
                               int index, int top, int left) {
    const fwr_scale_plane *plane = &args->plan.plane[index];
    const int channels = plane->channels, element_bytes = channels * FWR_SAMPLE_BYTES(type);
    const int width = FWR_MIN(plane->tile_width, plane->x.count - left);
    const int height = FWR_MIN(ROWS, plane->y.count - top);
    const int end = plane->x.first[left + width - 1] + plane->x.taps;
    const int squares = FWR_DIV_UP(width * channels, ROWS);

    /* One cache line more than a power of two keeps the rows in different cache sets. */
    enum {
        ROW = TILE / ROWS + 2
    };
    fwr_float8 rows[ROWS * ROW], columns[CHUNK], sums[TILE];

    memset(sums, 0, (size_t)squares * ROWS * sizeof *sums);
    for (int start = plane->x.first[left]; start < end; start += CHUNK / channels) {
        const int count = FWR_MIN(CHUNK / channels, end - start);

        /* Rounding up to whole vectors, where the row has them, avoids the loops' scalar tails. */
        const int samples = FWR_MIN(FWR_ROUND_UP(count * channels, FWR_AVX2_MIN_COUNT),
                                    (plane->x.from_count - start) * channels);
        const uint8_t *from = args->from.data[index] + start * element_bytes;

        for (int r = 0; r < ROWS; r++) {
            const int y = top + FWR_MIN(r, height - 1);
            float *sum = (float *)&rows[r * ROW];

            if (FWR_HAVE_AVX2 && avx2 && samples >= FWR_AVX2_MIN_COUNT)
                fwr_scale_vertical_avx2(&plane->y, from, args->from.stride[index], y, samples, sum);
            else
                filter_vertical(type, &plane->y, from, args->from.stride[index], y, samples, sum);
        }
        for (int i = 0; i < FWR_DIV_UP(count * channels, ROWS); i++)
            fwr_transpose(rows + i, ROW, columns + i * ROWS, 1);
        filter_horizontal(channels, (chunk){&plane->x, left, width, start, count}, columns, sums);
    }

    for (int i = 0; i < squares; i++)
        fwr_transpose(sums + i * ROWS, 1, rows + i, ROW);
    for (int r = 0; r < height; r++) {
        uint8_t *to = fwr_planes_row(&args->to, index, top + r) + left * element_bytes;

        if (FWR_HAVE_AVX2 && avx2 && width * channels >= FWR_AVX2_MIN_COUNT)
            fwr_scale_write_avx2((const float *)&rows[r * ROW], width * channels, to);
        else
            write_row(type, (const float *)&rows[r * ROW], width * channels, to);
    }
}

FWR_ROW_INLINE void scale_band(const scaling *s, int band, bool avx2) {
    const fwr_scale_plan *plan = &s->args->plan;
    const int index = fwr_plane_of_band(&plan->bands, band);
    const int top = (band - plan->bands.first[index]) * ROWS;

    for (int left = 0; left < plan->plane[index].x.count; left += plan->plane[index].tile_width) {
        if (s->type == FWR_SAMPLE_8)
            scale_tile(FWR_SAMPLE_8, avx2, s->args, index, top, left);
        else if (s->type == FWR_SAMPLE_10)
            scale_tile(FWR_SAMPLE_10, false, s->args, index, top, left);
        else if (s->type == FWR_SAMPLE_16)
            scale_tile(FWR_SAMPLE_16, false, s->args, index, top, left);
        else
            scale_tile(FWR_SAMPLE_FLOAT, false, s->args, index, top, left);
    }
}

FWR_SLICE_VARIANTS(scale_band)

void fwr_scale_on_cpu(const fwr_device *device, fwr_sample_type type, const fwr_scale_args *args) {
    scaling s = {args, type};

    fwr_parallel_for(device->thread_pool, args->plan.bands.count,
                     device->avx2 ? scale_band_avx2 : scale_band_plain, &s);
}
