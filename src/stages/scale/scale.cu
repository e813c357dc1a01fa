/* Resizing on CUDA. */
#include "stages/filter/words.cuh"
#include "stages/scale/plan.h"

constexpr int CHUNK = FWR_SCALE_CHUNK;
constexpr int THREADS = FWR_SCALE_THREADS;
constexpr int ROWS = FWR_SCALE_THREAD_ROWS;

/* The bytes of two rows in turn, ready for add_pair(). */
FWR_DEVICE uint2 interleave(uint32_t upper, uint32_t lower) {
    return make_uint2(__byte_perm(upper, lower, 0x5140), __byte_perm(upper, lower, 0x7362));
}

/* Adds four columns of two rows, weighted by a signed `pair`, in one instruction a column.
 * CUDA has no intrinsic for signed weights with unsigned bytes. */
FWR_DEVICE void add_pair(int *sum, uint2 rows, uint32_t pair) {
    asm("dp2a.lo.s32.u32 %0, %1, %2, %0;" : "+r"(sum[0]) : "r"(pair), "r"(rows.x));
    asm("dp2a.hi.s32.u32 %0, %1, %2, %0;" : "+r"(sum[1]) : "r"(pair), "r"(rows.x));
    asm("dp2a.lo.s32.u32 %0, %1, %2, %0;" : "+r"(sum[2]) : "r"(pair), "r"(rows.y));
    asm("dp2a.hi.s32.u32 %0, %1, %2, %0;" : "+r"(sum[3]) : "r"(pair), "r"(rows.y));
}

/* The full scale of a sum of the first pass. */
template <fwr_sample_type TYPE> FWR_DEVICE float sum_top() {
    return fwr_sample_top(TYPE) * (TYPE == FWR_SAMPLE_8 ? FWR_SCALE_WEIGHT_ONE : 1);
}

/* The first pass, for the `run`th four samples of the thread's rows, which start at `top`. */
template <fwr_sample_type TYPE>
FWR_DEVICE void filter_down(const uint8_t *data, int stride, const fwr_scale_axis &axis, int top,
                            int run, float (&sum)[ROWS][4]) {
    const uint8_t *from[ROWS];
    int y[ROWS];

    FWR_UNROLL
    for (int r = 0; r < ROWS; r++) {
        y[r] = min(top + r, axis.count - 1);
        from[r] = data + (size_t)__ldg(axis.first + y[r]) * stride + run * 4 * TYPE;
    }

    if constexpr (TYPE == FWR_SAMPLE_8) {
        const uint32_t *pairs = axis.pairs;
        int fixed[ROWS][4] = {};

#pragma unroll 2
        for (int tap = 0; tap < axis.taps; tap += 2, pairs += axis.count) {
            const int next = tap + 1 < axis.taps ? stride : 0;

            FWR_UNROLL
            for (int r = 0; r < ROWS; r++) {
                add_pair(fixed[r],
                         interleave(__ldg((const uint32_t *)from[r]),
                                    __ldg((const uint32_t *)(from[r] + next))),
                         __ldg(pairs + y[r]));
                from[r] += 2 * stride;
            }
        }
        FWR_UNROLL
        for (int i = 0; i < ROWS * 4; i++)
            sum[i / 4][i % 4] = (float)fixed[i / 4][i % 4];
    } else {
        const float *weights = axis.weights;

#pragma unroll 2
        for (int tap = 0; tap < axis.taps; tap++, weights += axis.count) {
            FWR_UNROLL
            for (int r = 0; r < ROWS; r++) {
                const float weight = __ldg(weights + y[r]);
                uint32_t words[TYPE];

                fwr_load_words(from[r], 0, words);
                FWR_UNROLL
                for (int i = 0; i < 4; i++)
                    sum[r][i] += weight * fwr_sample_of<TYPE>(words, i);
                from[r] += stride;
            }
        }
    }
}

/* A gap after every eight columns keeps lanes that are two or four apart in different banks. */
FWR_DEVICE int slot_of(int column) {
    return column + (column >> 3);
}

template <fwr_sample_type TYPE>
FWR_DEVICE void write_column(uint8_t *to, int stride, int rows, float4 sum) {
    const float values[ROWS] = {sum.x, sum.y, sum.z, sum.w};

    FWR_UNROLL
    for (int r = 0; r < ROWS; r++, to += stride) {
        const uint32_t bits = fwr_bits_of<TYPE>(values[r] * (1 / sum_top<TYPE>()));

        if (r < rows && TYPE == FWR_SAMPLE_8)
            *to = bits;
        else if (r < rows && TYPE == FWR_SAMPLE_10)
            *(uint16_t *)to = bits;
        else if (r < rows)
            *(uint32_t *)to = bits;
    }
}

/* `sample` / `channels`, for the samples of a tile and one to four channels. */
FWR_DEVICE int element_of(int sample, int channels) {
    return sample * (channels == 3 ? 21846 : 65536 >> (channels / 2)) >> 16;
}

template <fwr_sample_type TYPE> FWR_DEVICE void scale_tile(const fwr_scale_args &a) {
    __shared__ float4 chunks[FWR_SCALE_BAND / ROWS][CHUNK + CHUNK / 8];
    float4 *chunk = chunks[threadIdx.y];
    const int index = fwr_plane_of_band(&a.plan.bands, blockIdx.y);
    const fwr_scale_plane &plane = a.plan.plane[index];
    const fwr_scale_axis x = plane.x;
    const int channels = plane.channels;
    const int top = (blockIdx.y - a.plan.bands.first[index]) * FWR_SCALE_BAND + threadIdx.y * ROWS;
    const int left = blockIdx.x * plane.tile_width, width = min(plane.tile_width, x.count - left);

    if (width <= 0)
        return;

    /* A tile of several chunks is so narrow that a thread has one column, and keeps its sum. */
    const int end = (__ldg(x.first + left + width - 1) + x.taps) * channels;
    uint8_t *to = fwr_planes_row(&a.to, index, top) + left * channels * TYPE;
    float4 sum = {};

    for (int start = __ldg(x.first + left) * channels & ~3;; start += CHUNK) {
        const bool last = start + CHUNK >= end;

        if (start + 4 * (int)threadIdx.x < end) {
            float down[ROWS][4] = {};

            filter_down<TYPE>(a.from.data[index], a.from.stride[index], plane.y, top,
                              start / 4 + threadIdx.x, down);
            FWR_UNROLL
            for (int i = 0; i < 4; i++)
                chunk[slot_of(4 * threadIdx.x) + i] =
                    make_float4(down[0][i], down[1][i], down[2][i], down[3][i]);
        }
        __syncthreads();

        for (int sample = threadIdx.x; sample < width * channels; sample += THREADS) {
            const int element = element_of(sample, channels);
            int column = (__ldg(x.first + left + element) - element) * channels + sample - start;
            const int stop = min(column + x.taps * channels, CHUNK);
            const float *weights = x.weights + left + element;

            if (column < 0) {
                const int done = FWR_DIV_UP(-column, channels);

                column += done * channels;
                weights += done * x.count;
            }
#pragma unroll 4
            for (; column < stop; column += channels, weights += x.count) {
                const float weight = __ldg(weights);
                const float4 rows = chunk[slot_of(column)];

                sum = make_float4(sum.x + weight * rows.x, sum.y + weight * rows.y,
                                  sum.z + weight * rows.z, sum.w + weight * rows.w);
            }
            if (last) {
                write_column<TYPE>(to + sample * TYPE, a.to.stride[index], plane.y.count - top,
                                   sum);
                sum = {};
            }
        }
        if (last)
            return;
        __syncthreads();
    }
}

#define SCALING(name, type)                                                      \
    extern "C" __global__ void __launch_bounds__(THREADS *FWR_SCALE_BAND / ROWS) \
        name(const __grid_constant__ fwr_scale_args a) {                         \
        scale_tile<type>(a);                                                     \
    }

SCALING(scale_8, FWR_SAMPLE_8)
SCALING(scale_10, FWR_SAMPLE_10)
SCALING(scale_float, FWR_SAMPLE_FLOAT)

/* Halving needs no shared memory. A thread loads each of its input rows once, and takes the columns
 * that it lacks from the next lanes; the first and the last lane of a warp only serve the others.
 */
constexpr int HALVE_IN = 2 * FWR_HALVE_RUN;
constexpr int HALVE_PAIRS = FWR_HALVE_TAPS / 2;

/* The second pass. `left` samples of the run and after it are inside the picture. */
template <int CHANNELS>
FWR_DEVICE void halve_across(const int (&down)[HALVE_IN], const float (&weights)[FWR_HALVE_TAPS],
                             bool first, int left, uint32_t (&words)[FWR_HALVE_RUN / 4]) {
    constexpr int REACH = FWR_HALVE_BEFORE * CHANNELS;
    float wide[REACH + HALVE_IN + REACH];
    float *own = wide + REACH;

    FWR_UNROLL
    for (int i = 0; i < HALVE_IN; i++)
        own[i] = (float)down[i];
    FWR_UNROLL
    for (int i = 0; i < REACH; i++) {
        const float before = __shfl_up_sync(FWR_ALL_LANES, own[HALVE_IN - REACH + i], 1);

        wide[i] = first ? own[i % CHANNELS] : before;
        own[HALVE_IN + i] = __shfl_down_sync(FWR_ALL_LANES, own[i], 1);
    }
    if (left < HALVE_IN + REACH) {
        FWR_UNROLL
        for (int i = CHANNELS; i < HALVE_IN + REACH; i++)
            own[i] = i < left ? own[i] : own[i - CHANNELS];
    }

    fwr_pack_words<FWR_SAMPLE_8>(words, [&](int i) {
        const float *reach = wide + i / CHANNELS * 2 * CHANNELS + i % CHANNELS;
        float sum = 0;

        FWR_UNROLL
        for (int tap = 0; tap < FWR_HALVE_TAPS; tap++)
            sum += weights[tap] * reach[tap * CHANNELS];
        return sum * (1 / sum_top<FWR_SAMPLE_8>());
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
            pairs[pair][i] = interleave(rows[0][i], rows[1][i]);
    }

    FWR_UNROLL
    for (int r = 0; r < THREAD_ROWS; r++) {
        int down[HALVE_IN] = {};
        uint32_t words[FWR_HALVE_RUN / 4];

        FWR_UNROLL
        for (int i = 0; i < HALVE_IN / 4; i++) {
            FWR_UNROLL
            for (int pair = 0; pair < HALVE_PAIRS; pair++)
                add_pair(down + 4 * i, pairs[r + pair][i], plane.halve_y[pair]);
        }
        halve_across<CHANNELS>(down, plane.halve_x, run == 0,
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
