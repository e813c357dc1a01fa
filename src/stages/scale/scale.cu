/* Resizing on CUDA. */
#include "stages/filter/words.cuh"
#include "stages/scale/plan.h"

constexpr int CHUNK = FWR_SCALE_CHUNK;
constexpr int THREADS = FWR_SCALE_THREADS;
constexpr int BAND = FWR_SCALE_BAND;

/* In the first pass a thread sums this many columns, for this many rows of the band. */
constexpr int COLUMNS = FWR_SCALE_ALIGN, ROWS = 4;
static_assert(THREADS * COLUMNS * ROWS == CHUNK * BAND);

/* The full scale of a sum of the first pass. */
template <fwr_sample_type TYPE> FWR_DEVICE float sum_max() {
    return fwr_sample_max(TYPE) * (TYPE == FWR_SAMPLE_8 ? FWR_SCALE_WEIGHT_ONE : 1);
}

/* The first pass, for the columns at `from` and the output rows from `top` on. */
template <fwr_sample_type TYPE>
FWR_DEVICE void filter_vertical(const uint8_t *from, uint32_t stride, const fwr_scale_axis &axis,
                                int top, float (&sum)[ROWS][COLUMNS]) {
    constexpr int WORDS = COLUMNS * FWR_SAMPLE_BYTES(TYPE) / 4;
    const uint8_t *table = TYPE == FWR_SAMPLE_8 ? (const uint8_t *)(axis.pairs + top)
                                                : (const uint8_t *)(axis.weights + top);
    uint32_t first[ROWS], weights[ROWS];

    fwr_load_words((const uint8_t *)(axis.first + top), 0, first);
    if constexpr (TYPE == FWR_SAMPLE_8) {
        int fixed[ROWS][COLUMNS] = {};

#pragma unroll 1
        for (int left = axis.taps; left > 0;
             left -= 2, from += 2 * stride, table += 4U * axis.pitch) {
            const uint8_t *next = from + (left > 1 ? stride : 0);

            fwr_load_words(table, 0, weights);
            FWR_UNROLL
            for (int r = 0; r < ROWS; r++) {
                uint32_t upper[WORDS], lower[WORDS];

                fwr_load_words(from + (uint64_t)first[r] * stride, 0, upper);
                fwr_load_words(next + (uint64_t)first[r] * stride, 0, lower);
                FWR_UNROLL
                for (int i = 0; i < WORDS; i++)
                    fwr_add_pair(fixed[r] + 4 * i, fwr_interleave(upper[i], lower[i]), weights[r]);
            }
        }
        FWR_UNROLL
        for (int i = 0; i < ROWS * COLUMNS; i++) {
            const int down = i / COLUMNS, across = i % COLUMNS;

            sum[down][across] = (float)fixed[down][across];
        }
    } else {
#pragma unroll 1
        for (int left = axis.taps; left > 0; left--, from += stride, table += 4U * axis.pitch) {
            fwr_load_words(table, 0, weights);
            FWR_UNROLL
            for (int r = 0; r < ROWS; r++) {
                uint32_t words[WORDS];

                fwr_load_words(from + (uint64_t)first[r] * stride, 0, words);
                FWR_UNROLL
                for (int i = 0; i < COLUMNS; i++)
                    sum[r][i] += __uint_as_float(weights[r]) * fwr_sample_of<TYPE>(words, i);
            }
        }
    }
}

/* A gap after every eight columns keeps lanes that are two or four apart in different banks. */
FWR_DEVICE int slot_of(int column) {
    return column + (column >> 3);
}

/* The sums of the first pass, with four rows of a column in each element. */
typedef float4 chunk_sums[BAND / ROWS][CHUNK + CHUNK / 8];

/* The second pass, for one column of the output. */
FWR_DEVICE void filter_horizontal(const chunk_sums &chunk, int column, int channels,
                                  const float *weights, uint32_t pitch, int taps,
                                  float (&sum)[BAND]) {
    const auto add = [&](float weight) {
        FWR_UNROLL
        for (int i = 0; i < BAND / ROWS; i++) {
            const float4 rows = chunk[i][slot_of(column)];

            sum[ROWS * i] += weight * rows.x;
            sum[ROWS * i + 1] += weight * rows.y;
            sum[ROWS * i + 2] += weight * rows.z;
            sum[ROWS * i + 3] += weight * rows.w;
        }
        column += channels;
    };

#pragma unroll 1
    for (; taps > 1; taps -= 2, weights += 2 * pitch) {
        const float even = __ldg(weights), odd = __ldg(weights + pitch);

        add(even);
        add(odd);
    }
    if (taps > 0)
        add(__ldg(weights));
}

template <fwr_sample_type TYPE>
FWR_DEVICE void write_column(uint8_t *to, uint32_t stride, int rows, const float (&sum)[BAND]) {
    FWR_UNROLL
    for (int r = 0; r < BAND; r++) {
        const uint32_t bits = fwr_bits_of<TYPE>(sum[r] * (1 / sum_max<TYPE>()));
        uint8_t *at = to + r * stride;

        if (r < rows && TYPE == FWR_SAMPLE_8)
            *at = bits;
        else if (r < rows && FWR_SAMPLE_BYTES(TYPE) == 2)
            *(uint16_t *)at = bits;
        else if (r < rows)
            *(uint32_t *)at = bits;
    }
}

/* `sample` / `channels`, for the samples of a tile and one to four channels. */
FWR_DEVICE int element_of(int sample, int channels) {
    return sample * (channels == 3 ? 21846 : 65536 >> (channels / 2)) >> 16;
}

template <fwr_sample_type TYPE> FWR_DEVICE void scale_tile(const fwr_scale_args &a) {
    __shared__ chunk_sums chunk;
    const int index = fwr_plane_of_band(&a.plan.bands, blockIdx.y);
    const fwr_scale_plane &plane = a.plan.plane[index];
    const fwr_scale_axis x = plane.x;
    const int channels = plane.channels;
    const int top = (blockIdx.y - a.plan.bands.first[index]) * BAND;
    const int left = blockIdx.x * plane.tile_width, width = min(plane.tile_width, x.count - left);

    if (width <= 0)
        return;

    const int group = threadIdx.x / (CHUNK / COLUMNS),
              own = threadIdx.x % (CHUNK / COLUMNS) * COLUMNS;
    const int *first = x.first + left;
    const int end = (__ldg(first + width - 1) + x.taps) * channels;
    uint8_t *to = fwr_planes_row(&a.to, index, top) + left * channels * FWR_SAMPLE_BYTES(TYPE);

    /* A tile of several chunks is so narrow that a thread has one column, and keeps its sums. */
    float sum[BAND] = {};

    for (int start = __ldg(first) * channels & -COLUMNS;; start += CHUNK) {
        const bool last = start + CHUNK >= end;

        if (start + own < end) {
            float down[ROWS][COLUMNS] = {};

            filter_vertical<TYPE>(a.from.data[index] +
                                      (uint32_t)(start + own) * FWR_SAMPLE_BYTES(TYPE),
                                  a.from.stride[index], plane.y, top + group * ROWS, down);
            FWR_UNROLL
            for (int i = 0; i < COLUMNS; i++)
                chunk[group][slot_of(own) + i] =
                    make_float4(down[0][i], down[1][i], down[2][i], down[3][i]);
        }
        __syncthreads();

#pragma unroll 1
        for (uint32_t sample = threadIdx.x; sample < width * channels; sample += THREADS) {
            const uint32_t element = element_of(sample, channels);
            const int column = (__ldg(first + element) - element) * channels + sample - start;
            const int done = column < 0 ? FWR_DIV_UP(-column, channels) : 0;
            const int stop = last ? x.taps : min(x.taps, FWR_DIV_UP(CHUNK - column, channels));

            filter_horizontal(chunk, column + done * channels, channels,
                              x.weights + (left + element + done * x.pitch), x.pitch, stop - done,
                              sum);
            if (last) {
                write_column<TYPE>(to + sample * FWR_SAMPLE_BYTES(TYPE), a.to.stride[index],
                                   plane.y.count - top, sum);
                FWR_UNROLL
                for (int r = 0; r < BAND; r++)
                    sum[r] = 0;
            }
        }
        if (last)
            return;
        __syncthreads();
    }
}

#define SCALING(name, type)                               \
    extern "C" __global__ void __launch_bounds__(THREADS) \
        name(const __grid_constant__ fwr_scale_args a) {  \
        scale_tile<type>(a);                              \
    }

SCALING(scale_8, FWR_SAMPLE_8)
SCALING(scale_10, FWR_SAMPLE_10)
SCALING(scale_16, FWR_SAMPLE_16)
SCALING(scale_float, FWR_SAMPLE_FLOAT)

/* Halving needs no shared memory. A thread loads each of its input rows once, and gets the columns
 * that it lacks by warp shuffles; the first and the last lane of a warp only load the halo. */
constexpr int HALVE_IN = 2 * FWR_HALVE_RUN;
constexpr int HALVE_PAIRS = FWR_HALVE_TAPS / 2;

/* The second pass. `left` samples of the run and after it are inside the picture. */
template <int CHANNELS>
FWR_DEVICE void halve_horizontal(const int (&down)[HALVE_IN],
                                 const float (&weights)[FWR_HALVE_TAPS], bool first, int left,
                                 uint32_t (&words)[FWR_HALVE_RUN / 4]) {
    constexpr int HALO = FWR_HALVE_BEFORE * CHANNELS;
    float wide[HALO + HALVE_IN + HALO];
    float *own = wide + HALO;

    FWR_UNROLL
    for (int i = 0; i < HALVE_IN; i++)
        own[i] = (float)down[i];
    FWR_UNROLL
    for (int i = 0; i < HALO; i++) {
        const float before = __shfl_up_sync(FWR_ALL_LANES, own[HALVE_IN - HALO + i], 1);

        wide[i] = first ? own[i % CHANNELS] : before;
        own[HALVE_IN + i] = __shfl_down_sync(FWR_ALL_LANES, own[i], 1);
    }
    if (left < HALVE_IN + HALO) {
        FWR_UNROLL
        for (int i = CHANNELS; i < HALVE_IN + HALO; i++)
            own[i] = i < left ? own[i] : own[i - CHANNELS];
    }

    fwr_pack_words<FWR_SAMPLE_8>(words, [&](int i) {
        const float *window = wide + i / CHANNELS * 2 * CHANNELS + i % CHANNELS;
        float sum = 0;

        FWR_UNROLL
        for (int tap = 0; tap < FWR_HALVE_TAPS; tap++)
            sum += weights[tap] * window[tap * CHANNELS];
        return sum * (1 / sum_max<FWR_SAMPLE_8>());
    });
}

template <int CHANNELS> FWR_DEVICE void halve_tile(const fwr_scale_args &a, int index) {
    constexpr int THREAD_ROWS = FWR_HALVE_THREAD_ROWS;
    const fwr_scale_plane &plane = a.plan.plane[index];
    const int top =
        ((blockIdx.y - a.plan.bands.first[index]) * FWR_HALVE_WARPS + threadIdx.y) * THREAD_ROWS;
    const int runs = FWR_DIV_UP(plane.x.count * CHANNELS, FWR_HALVE_RUN);
    const int first_run = blockIdx.x * (FWR_WARP - 2), wanted = first_run + (int)threadIdx.x - 1;
    const int run = max(min(wanted, runs - 1), 0);
    const bool writes = run == wanted && threadIdx.x > 0 && threadIdx.x < FWR_WARP - 1;
    uint2 pairs[THREAD_ROWS + HALVE_PAIRS - 1][HALVE_IN / 4];

    if (first_run >= runs || top >= plane.y.count)
        return;

    FWR_UNROLL
    for (int pair = 0; pair < THREAD_ROWS + HALVE_PAIRS - 1; pair++) {
        uint32_t rows[2][HALVE_IN / 4];

        FWR_UNROLL
        for (int i = 0; i < 2; i++) {
            const int y =
                max(min(2 * (top + pair) + i - FWR_HALVE_BEFORE, plane.y.from_count - 1), 0);

            fwr_load_words(fwr_planes_row(&a.from, index, y), run, rows[i]);
        }
        FWR_UNROLL
        for (int i = 0; i < HALVE_IN / 4; i++)
            pairs[pair][i] = fwr_interleave(rows[0][i], rows[1][i]);
    }

    FWR_UNROLL
    for (int r = 0; r < THREAD_ROWS; r++) {
        int down[HALVE_IN] = {};
        uint32_t words[FWR_HALVE_RUN / 4];

        FWR_UNROLL
        for (int i = 0; i < HALVE_IN / 4; i++) {
            FWR_UNROLL
            for (int pair = 0; pair < HALVE_PAIRS; pair++)
                fwr_add_pair(down + 4 * i, pairs[r + pair][i], plane.halve_y[pair]);
        }
        halve_horizontal<CHANNELS>(down, plane.halve_x, run == 0,
                                   plane.x.from_count * CHANNELS - run * HALVE_IN, words);
        if (writes && top + r < plane.y.count)
            fwr_store_words(fwr_planes_row(&a.to, index, top + r), run, words);
    }
}

extern "C" __global__ void __launch_bounds__(FWR_WARP *FWR_HALVE_WARPS)
    halve_8(const __grid_constant__ fwr_scale_args a) {
    const int index = fwr_plane_of_band(&a.plan.bands, blockIdx.y);

    if (a.plan.plane[index].channels == 1)
        halve_tile<1>(a, index);
    else
        halve_tile<2>(a, index);
}
