/* A tensor on the CPU.
 *
 * Each row of the frame is converted once for a band of eight rows, and added to those that it lies
 * under. The sums are then transposed, so that a vector holds one column of the band. */
#include "stages/tensor/cpu.h"

#include "stages/filter/transpose.h"
#include "stages/tensor/arithmetic.h"

enum {
    ROWS = FWR_FLOAT8,
    CHUNK = 512, /* the frame's columns, and the most of the tensor's in a tile */
    RUN = 32,    /* pixels that the loops take at once */
    CACHE_LINE = 64,
    ROWS_AHEAD = 4,
    PITCH = CHUNK + 16 /* a cache line more keeps rows in different cache sets */
};

typedef union rgb_row {
    float channel[3][PITCH];
    fwr_float8 vectors[3][PITCH / ROWS];
} rgb_row;

/* Loads samples `step` bytes apart, from `share` of the way between two rows if it `blends`. */
FWR_ROW_INLINE void load_samples(int bytes, int step, int shift, bool blends, const uint8_t *upper,
                                 const uint8_t *lower, float share, int count, float *restrict to) {
    for (int i = 0; i < count; i++) {
        const float sample = fwr_code_load(upper + i * step, bytes, shift);

        to[i] = blends ? fwr_lerp(sample, fwr_code_load(lower + i * step, bytes, shift), share)
                       : sample;
    }
}

FWR_ROW_INLINE void load_channel(const fwr_tensor_plan *plan, int c, bool blends, int x,
                                 fwr_chroma_taps y, int count, float *to) {
    const fwr_channel_layout *channel = &plan->layout.channel[c];
    const uint8_t *upper = fwr_sample_address(&plan->from, channel, x, y.before);
    const uint8_t *lower = fwr_sample_address(&plan->from, channel, x, y.after);
    const int bytes = plan->layout.bytes, step = channel->step, shift = plan->layout.shift;

    /* A tile reads too many rows, too briefly, for the hardware prefetcher. */
    for (int at = 0; at < count * step; at += CACHE_LINE)
        __builtin_prefetch(lower + ROWS_AHEAD * plan->from.stride[channel->plane] + at);

    if (step == 1)
        load_samples(1, 1, 0, blends, upper, lower, y.share, count, to);
    else if (bytes == 1 && step == 2)
        load_samples(1, 2, 0, blends, upper, lower, y.share, count, to);
    else if (bytes == 1 && step == 3)
        load_samples(1, 3, 0, blends, upper, lower, y.share, count, to);
    else if (bytes == 1)
        load_samples(1, 4, 0, blends, upper, lower, y.share, count, to);
    else if (bytes == 4)
        load_samples(4, 4, 0, blends, upper, lower, y.share, count, to);
    else if (step == 2)
        load_samples(2, 2, shift, blends, upper, lower, y.share, count, to);
    else if (step == 4)
        load_samples(2, 4, shift, blends, upper, lower, y.share, count, to);
    else
        load_samples(2, step, shift, blends, upper, lower, y.share, count, to);
}

/* Subsampled channel `c` at `count` pixels from `x` on, which is even. */
FWR_ROW_INLINE void upsample_chroma(const fwr_tensor_plan *plan, int c, int x, int y, int count,
                                    float *restrict to) {
    const int first = x / 2 - 1, pairs = FWR_DIV_UP(count, 2);
    const int start = FWR_MAX(first, 0), end = FWR_MIN(first + pairs + 2, plan->x.chroma_count);
    const float even = fwr_tensor_chroma_taps(&plan->x, 2).share;
    const float odd = fwr_tensor_chroma_taps(&plan->x, 1).share;
    float samples[PITCH / 2];

    load_channel(plan, c, true, start, fwr_tensor_chroma_taps(&plan->y, y), end - start,
                 samples + start - first);
    samples[0] = samples[start - first];
    samples[pairs + 1] = samples[end - first - 1];

    /* An even pixel lies on its sample, or before it. */
    const float *before = even > 0 ? samples : samples + 1;
    for (int i = 0; i < pairs; i++) {
        to[2 * i] = fwr_lerp(before[i], before[i + 1], even);
        to[2 * i + 1] = fwr_lerp(samples[i + 1], samples[i + 2], odd);
    }
}

FWR_ROW_INLINE void apply_matrix(bool floats, const fwr_tensor_plan *plan, int count,
                                 const float *restrict a, const float *restrict b,
                                 const float *restrict c, rgb_row *restrict to) {
    float matrix[3][4];

    memcpy(matrix, plan->matrix, sizeof matrix);
    for (int i = 0; i < count; i++) {
        for (int out = 0; out < 3; out++)
            to->channel[out][i] = fwr_tensor_channel(floats, matrix[out], a[i], b[i], c[i]);
    }
}

/* Converts `count` pixels of the frame's row `y`, from `x` on. */
FWR_ROW_INLINE void convert_row(const fwr_tensor_plan *plan, int x, int y, int count, rgb_row *to) {
    const int skipped = x & plan->x.chroma_shift;
    rgb_row samples;

    for (int c = 0; c < 3; c++) {
        if (c && plan->x.chroma_shift)
            upsample_chroma(plan, c, x - skipped, y, count + skipped, samples.channel[c]);
        else
            load_channel(plan, c, false, x, (fwr_chroma_taps){y, y, 0}, count, samples.channel[c]);
    }

    const float *first = samples.channel[0];
    const float *second = samples.channel[1] + skipped, *third = samples.channel[2] + skipped;
    if (plan->layout.bytes == 4)
        apply_matrix(true, plan, count, first, second, third, to);
    else
        apply_matrix(false, plan, count, first, second, third, to);
}

FWR_ROW_INLINE void add_row(bool first, float weight, int count, const rgb_row *restrict row,
                            rgb_row *restrict sum) {
    for (int c = 0; c < 3; c++) {
#pragma GCC unroll 4
        for (int i = 0; i < count; i++)
            sum->channel[c][i] = (first ? 0 : sum->channel[c][i]) + weight * row->channel[c][i];
    }
}

/* The vertical pass, for the tensor's rows `ys`. Gives the total of each one's weights. */
FWR_ROW_INLINE void filter_vertical(const fwr_tensor_plan *plan, fwr_interval ys,
                                    fwr_interval chunk, rgb_row *rows, fwr_float8 *totals) {
    /* Whole runs, where the row has them, spare the loops their scalar tails. */
    const int count = FWR_MIN(FWR_ROUND_UP(chunk.end - chunk.first, RUN),
                              plan->x.from + plan->x.from_count - chunk.first);
    const int height = ys.end - ys.first;
    fwr_interval windows[ROWS];
    rgb_row row;

    for (int r = 0; r < ROWS; r++) {
        windows[r] = fwr_tensor_window(&plan->y, ys.first + r, ys.first + r);
        (*totals)[r] = r < height ? 0 : 1;
    }
    for (int y = windows[0].first; y < windows[height - 1].end; y++) {
        convert_row(plan, chunk.first, y, count, &row);

        for (int r = 0; r < height && y >= windows[r].first; r++) {
            if (y >= windows[r].end)
                continue;

            const float center = fwr_tensor_center(&plan->y, ys.first + r);
            const float weight = fwr_tensor_weight(&plan->y, plan->bicubic, center, y);

            (*totals)[r] += weight;
            if (y == windows[r].first)
                add_row(true, weight, count, &row, &rows[r]);
            else
                add_row(false, weight, count, &row, &rows[r]);
        }
    }
}

/* What a tile keeps between its passes. Lanes and columns that it does not use stay finite. */
typedef struct tile {
    rgb_row rows[ROWS];
    fwr_float8 columns[3][CHUNK + 1], sums[3][CHUNK + 1];
    float totals[CHUNK];
} tile;

/* Adds a chunk to the tensor's columns `xs`. */
FWR_ROW_INLINE void filter_horizontal(const fwr_tensor_plan *plan, fwr_interval xs,
                                      fwr_interval chunk, bool first, tile *t) {
    const fwr_tensor_axis axis = plan->x;
    const bool bicubic = plan->bicubic;

    for (int i = 0; i < xs.end - xs.first; i++) {
        const int x = xs.first + i;
        const fwr_interval taps =
            fwr_intersect(fwr_tensor_window(&axis, x, x), chunk.first, chunk.end);
        const float center = fwr_tensor_center(&axis, x);
        fwr_float8 sum[3] = {{0}};
        float total = first ? 0 : t->totals[i];

        for (int c = 0; c < 3 && !first; c++)
            sum[c] = t->sums[c][i];
        for (int tap = taps.first; tap < taps.end; tap++) {
            const float weight = fwr_tensor_weight(&axis, bicubic, center, tap);

            total += weight;
            for (int c = 0; c < 3; c++)
                sum[c] += weight * t->columns[c][tap - chunk.first];
        }
        t->totals[i] = total;
        for (int c = 0; c < 3; c++)
            t->sums[c][i] = sum[c];
    }
}

/* Leaves the tensor's pixels `xs` by `ys` in the tile's rows. */
FWR_ROW_INLINE void resize_tile(const fwr_tensor_plan *plan, fwr_interval xs, fwr_interval ys,
                                tile *t) {
    const fwr_interval across = fwr_tensor_window(&plan->x, xs.first, xs.end - 1);
    const int pitch = sizeof(rgb_row) / sizeof(fwr_float8), width = xs.end - xs.first;
    fwr_float8 totals = {0};

    for (int start = across.first; start < across.end; start += CHUNK) {
        const fwr_interval chunk = fwr_intersect(across, start, start + CHUNK);

        filter_vertical(plan, ys, chunk, t->rows, &totals);
        for (int c = 0; c < 3; c++) {
            for (int i = 0; i < chunk.end - start; i += ROWS)
                fwr_transpose(&t->rows[0].vectors[c][i / ROWS], pitch, &t->columns[c][i], 1);
        }
        filter_horizontal(plan, xs, chunk, start == across.first, t);
    }

    for (int i = 0; i < width; i++) {
        const fwr_float8 inverse = 1 / (totals * t->totals[i]);

        for (int c = 0; c < 3; c++)
            t->sums[c][i] *= inverse;
    }
    for (int c = 0; c < 3; c++) {
        memset(&t->sums[c][width], 0, (size_t)(-width & (ROWS - 1)) * sizeof(fwr_float8));
        for (int i = 0; i < width; i += ROWS)
            fwr_transpose(&t->sums[c][i], 1, &t->rows[0].vectors[c][i / ROWS], pitch);
    }
}

FWR_ROW_INLINE void store_row(int bytes, const fwr_tensor_plan *plan, int count,
                              const rgb_row *restrict row, uint8_t *restrict to) {
    const ptrdiff_t step = plan->x.step, channel_step = plan->channel_step;

    if (step == 3 * bytes && channel_step == bytes) {
        for (int i = 0; i < count; i++) {
            for (int c = 0; c < 3; c++)
                fwr_tensor_store(bytes, to + (3 * i + c) * bytes, row->channel[c][i]);
        }
        return;
    }
    for (int c = 0; c < 3; c++) {
        if (step == bytes) {
            for (int i = 0; i < count; i++)
                fwr_tensor_store(bytes, to + c * channel_step + i * bytes, row->channel[c][i]);
        } else {
            for (int i = 0; i < count; i++)
                fwr_tensor_store(bytes, to + c * channel_step + i * step, row->channel[c][i]);
        }
    }
}

/* Normalises `row` in place, and writes it to the tensor's pixels `xs` of row `y`. */
FWR_ROW_INLINE void write_row(const fwr_tensor_plan *plan, fwr_interval xs, int y, rgb_row *row) {
    uint8_t *to = plan->to + y * plan->y.step + xs.first * plan->x.step;
    const int count = xs.end - xs.first;
    const bool floats = plan->layout.bytes == 4;

    for (int c = 0; c < 3; c++) {
        const float gain = plan->gain[c], bias = plan->bias[c];

        for (int i = 0; i < count; i++)
            row->channel[c][i] = fwr_tensor_limit(floats, row->channel[c][i]) * gain + bias;
    }
    if (plan->element_bytes == 1)
        store_row(1, plan, count, row, to);
    else if (plan->element_bytes == 2)
        store_row(2, plan, count, row, to);
    else
        store_row(4, plan, count, row, to);
}

/* Fills the pixels of row `y` from `first` to `end`. */
FWR_ROW_INLINE void fill(const fwr_tensor_plan *plan, int first, int end, int y, rgb_row *row) {
    for (int x = first; x < end; x += CHUNK) {
        const fwr_interval xs = {x, FWR_MIN(x + CHUNK, end)};

        for (int c = 0; c < 3; c++) {
            for (int i = 0; i < xs.end - x; i++)
                row->channel[c][i] = plan->fill[c];
        }
        write_row(plan, xs, y, row);
    }
}

FWR_ROW_INLINE void write_band(const fwr_tensor_plan *plan, int band, bool avx2) {
    const int top = band * ROWS;
    const fwr_interval ys = fwr_tensor_shown(&plan->y, top, ROWS);
    const bool resized = plan->x.scale != 1 || plan->y.scale != 1;
    const int width = resized ? fwr_tensor_tile_width(&plan->x, CHUNK) : CHUNK;
    tile t;

    (void)avx2;
    memset(t.rows, 0, sizeof t.rows);
    for (int y = top; y < FWR_MIN(top + ROWS, plan->y.count); y++) {
        const bool shown = y >= ys.first && y < ys.end;

        for (int side = 0; side <= shown; side++)
            fill(plan, side ? plan->x.end : 0, shown && !side ? plan->x.first : plan->x.count, y,
                 t.rows);
    }

    for (int left = plan->x.first; left < plan->x.end && ys.first < ys.end; left += width) {
        const fwr_interval xs = fwr_tensor_shown(&plan->x, left, width);

        if (resized)
            resize_tile(plan, xs, ys, &t);
        for (int y = ys.first; y < ys.end; y++) {
            rgb_row *row = &t.rows[resized ? y - ys.first : 0];

            if (!resized)
                convert_row(plan, plan->x.from + left - plan->x.origin,
                            plan->y.from + y - plan->y.origin, xs.end - left, row);
            write_row(plan, xs, y, row);
        }
    }
}

FWR_SLICE_VARIANTS(write_band)

void fwr_tensor_on_cpu(const fwr_device *device, fwr_tensor_plan *plan) {
    fwr_parallel_for(device->thread_pool, FWR_DIV_UP(plan->y.count, ROWS),
                     device->avx2 ? write_band_avx2 : write_band_plain, plan);
}
