/* Conversions on CUDA.
 *
 * A thread converts a run of pixels in two rows, all in registers. It filters chroma down the
 * picture first, and then takes the one sample that it lacks on either side from the next lane. */
#include "stages/convert/runs.cuh"

/* What a kernel knows of its formats when it is compiled. */
struct shape {
    bool from_halved, to_halved;
    /* Between 8-bit 4:2:0 and packed RGB. All the rows in reach are then loaded once, at the start.
     */
    bool fixed;
    fwr_packing from, to;
};

FWR_DEVICE place place_of(const fwr_convert_plan &plan, int spare) {
    const int runs = FWR_DIV_UP(plan.width, RUN);
    const int first = blockIdx.x * (FWR_WARP - 2 * spare);
    const int count = min(FWR_WARP - 2 * spare, runs - first);
    const int lane = (int)threadIdx.x - spare;

    return {max(min(first + lane, runs - 1), 0), lane >= 0 && lane < count, first, count};
}

/* Sums the rows that `read` gives, for one output row of the filter; its first weight is for row
 * `start`. With TAPS, that many rows are taken whatever their weights. */
template <int TAPS, int READ, int CHANNELS, int N, typename Read>
FWR_DEVICE void filter_down(const fwr_convert_plan &plan, const fwr_chroma_axis &axis, int start,
                            int phase, float (&sum)[CHANNELS][N], Read read) {
    const auto add = [&](int tap, bool first) {
        float row[READ][N];

        read(max(min(start + tap, plan.from.chroma_height - 1), 0), row);
        FWR_UNROLL
        for (int i = 0; i < CHANNELS * N; i++) {
            const float part = axis.weight[phase][tap] * row[i / N][i % N];

            sum[i / N][i % N] = first ? part : sum[i / N][i % N] + part;
        }
    };

    if (TAPS) {
        FWR_UNROLL
        for (int tap = 0; tap < TAPS; tap++)
            add(tap, tap == 0);
    } else {
        FWR_UNROLL
        for (int i = 0; i < CHANNELS * N; i++)
            sum[i / N][i % N] = 0;
#pragma unroll 1
        for (int tap = 0; tap < axis.taps; tap++)
            add(axis.first[phase] + tap, false);
    }
}

/* Filters N samples of the run to M. The picture's edge samples repeat beyond it. */
template <int N, int M>
FWR_DEVICE void filter_across(const fwr_convert_plan &plan, const fwr_chroma_axis &axis, int run,
                              const float (&from)[N], float (&to)[M]) {
    const int left = plan.from.chroma_width - run * N;
    float wide[N + 2];

    FWR_UNROLL
    for (int i = 0; i < N; i++)
        wide[i + 1] = from[i];
    wide[0] = __shfl_up_sync(FWR_ALL_LANES, from[N - 1], 1);
    wide[N + 1] = __shfl_down_sync(FWR_ALL_LANES, from[0], 1);
    if (run == 0)
        wide[0] = from[0];
    FWR_UNROLL
    for (int i = 1; i <= N; i++)
        wide[i + 1] = i < left ? wide[i + 1] : wide[i];

    FWR_UNROLL
    for (int i = 0; i < M; i++) {
        const float *weight = axis.weight[M > N ? i % 2 : 0];
        const float *reach = wide + i * N / M;

        to[i] = weight[0] * reach[0] + weight[1] * reach[1] + weight[2] * reach[2];
        if (M < N)
            to[i] += weight[3] * reach[3];
    }
}

FWR_DEVICE float mix(const float (&row)[4], float a, float b, float c) {
    return fmaf(row[0], a, fmaf(row[1], b, fmaf(row[2], c, row[3])));
}

/* Resamples halved chroma to one row of another grid. */
template <int TAPS, int M>
FWR_DEVICE void resample_halved(const fwr_convert_args &a, const fwr_chroma_filter &filter,
                                fwr_packing packing, int start, int phase, int run,
                                float (*to)[M]) {
    float sum[2][HALF_RUN];

    filter_down<TAPS, 2>(a.plan, filter.y, start, phase, sum, [&](int y, float(&row)[2][HALF_RUN]) {
        read_chroma(a, packing, y, run, row);
    });
    filter_across(a.plan, filter.x, run, sum[0], to[0]);
    filter_across(a.plan, filter.x, run, sum[1], to[1]);
}

/* The input's channels at the pixels of row `top` + `below`. */
FWR_DEVICE void input_at_pixels(const fwr_convert_args &a, shape s, int top, int below, int run,
                                float (&to)[4][RUN]) {
    const fwr_chroma_filter &filter = a.plan.to_pixels;
    const int y =
        max(min(top + below, (s.from_halved ? a.plan.height : a.plan.from.chroma_height) - 1), 0);

    if (!s.from_halved) {
        read_pixels(a.from, s.from, y, run, to);
        return;
    }

    read_luma(a, s.from, y, run, to[0]);
    FWR_UNROLL
    for (int i = 0; i < RUN; i++) {
        to[1][i] = to[2][i] = 0;
        to[FWR_ALPHA][i] = 255;
    }
    if (s.fixed)
        resample_halved<3>(a, filter, s.from, top / 2 - 1, below, run, to + 1);
    else if (a.plan.mix[0][1] != 0 || a.plan.mix[0][2] != 0 ||
             (!s.to_halved && s.to != FWR_PACKING_GRAY))
        resample_halved<0>(a, filter, s.from, fwr_chroma_start(&filter.y, y), y & filter.y.up, run,
                           to + 1);
}

/* The output's halved chroma for the row of pixels `y`. */
FWR_DEVICE void make_chroma(const fwr_convert_args &a, shape s, int y, int run,
                            float (&to)[2][HALF_RUN]) {
    const fwr_chroma_filter &filter = a.plan.to_chroma;
    const int chroma_y = y >> a.plan.to.chroma_shift_y;
    const int start = fwr_chroma_start(&filter.y, chroma_y), phase = chroma_y & filter.y.up;
    float input[3][HALF_RUN] = {};

    if (s.from_halved) {
        resample_halved<0>(a, filter, s.from, start, phase, run, input + 1);
    } else {
        const auto read = [&](int row_y, float(&row)[4][RUN]) {
            read_pixels(a.from, s.from, row_y, run, row);
        };
        float sum[3][RUN];

        if (s.fixed)
            filter_down<FWR_CHROMA_TAPS, 4>(a.plan, filter.y, y - 1, 0, sum, read);
        else
            filter_down<0, 4>(a.plan, filter.y, start, phase, sum, read);
        FWR_UNROLL
        for (int c = 0; c < 3; c++)
            filter_across(a.plan, filter.x, run, sum[c], input[c]);
    }

    FWR_UNROLL
    for (int i = 0; i < RUN; i++)
        to[i % 2][i / 2] =
            mix(a.plan.mix[1 + i % 2], input[0][i / 2], input[1][i / 2], input[2][i / 2]);
}

FWR_DEVICE void convert_row(const fwr_convert_args &a, shape s, const place &at, int top,
                            int below) {
    /* A row below the picture is made too, so that no branch holds back its loads. */
    const int y = min(top + below, a.plan.height - 1);
    const bool with_chroma = s.to_halved && (!below || (!s.fixed && !a.plan.to.chroma_shift_y));
    float input[4][RUN], output[4][RUN], chroma[2][HALF_RUN] = {};

    if (with_chroma)
        make_chroma(a, s, below ? y : top, at.run, chroma);
    input_at_pixels(a, s, top, below, at.run, input);

    FWR_UNROLL
    for (int i = 0; i < RUN; i++) {
        FWR_UNROLL
        for (int c = 0; c < 3; c++)
            output[c][i] = mix(a.plan.mix[c], input[0][i], input[1][i], input[2][i]);
        output[FWR_ALPHA][i] = input[FWR_ALPHA][i] * (1.0F / 255);
    }

    if (s.to_halved) {
        place row = at;

        row.writes &= top + below < a.plan.height;
        write_halved(a, s.to, y, row, with_chroma, output[0], chroma);
    } else if (top + below < a.plan.height) {
        write_pixels(a.to, s.to, y, at, output);
    }
}

FWR_DEVICE void convert(const fwr_convert_args &a, shape s) {
    const int top = 2 * (blockIdx.y * FWR_CONVERT_WARPS + threadIdx.y);
    const place at = place_of(a.plan, s.fixed ? 1 : fwr_convert_spare_lanes(&a.plan));

    if (top >= a.plan.height)
        return;
    if (s.fixed) {
        convert_row(a, s, at, top, 0);
        convert_row(a, s, at, top, 1);
    } else {
#pragma unroll 1
        for (int below = 0; below < 2; below++)
            convert_row(a, s, at, top, below);
    }
}

#define KERNEL(name)                                                          \
    extern "C" __global__ void __launch_bounds__(FWR_WARP *FWR_CONVERT_WARPS) \
        name(const __grid_constant__ fwr_convert_args a)

#define CONVERSION(name, ...)      \
    KERNEL(name) {                 \
        convert(a, {__VA_ARGS__}); \
    }

FWR_DEVICE fwr_packing pairs_or_planar(const fwr_convert_side &side) {
    return side.packing == FWR_PACKING_PAIRS ? FWR_PACKING_PAIRS : FWR_PACKING_PLANAR;
}

CONVERSION(whole_to_whole, false, false, false, a.plan.from.packing, a.plan.to.packing)
CONVERSION(whole_to_halved, false, true, false, a.plan.from.packing, a.plan.to.packing)
CONVERSION(halved_to_whole, true, false, false, a.plan.from.packing, a.plan.to.packing)
CONVERSION(halved_to_halved, true, true, false, a.plan.from.packing, a.plan.to.packing)
CONVERSION(rgb_to_420, false, true, true, FWR_PACKING_RGB, pairs_or_planar(a.plan.to))
CONVERSION(rgba_to_420, false, true, true, FWR_PACKING_RGBA, pairs_or_planar(a.plan.to))
CONVERSION(i420_to_rgb, true, false, true, FWR_PACKING_PLANAR, FWR_PACKING_RGB)
CONVERSION(i420_to_rgba, true, false, true, FWR_PACKING_PLANAR, FWR_PACKING_RGBA)
CONVERSION(nv12_to_rgb, true, false, true, FWR_PACKING_PAIRS, FWR_PACKING_RGB)
CONVERSION(nv12_to_rgba, true, false, true, FWR_PACKING_PAIRS, FWR_PACKING_RGBA)

/* Between I420 and NV12 when no sample changes. */
KERNEL(repack_420) {
    const int run = blockIdx.x * FWR_WARP + threadIdx.x;
    const int y = blockIdx.y * FWR_CONVERT_WARPS + threadIdx.y;
    const int lower_y = min(2 * y + 1, a.plan.height - 1);
    uint32_t upper[4], lower[4], pairs[4], u[2], v[2];

    if (run * FWR_REPACK_RUN >= a.plan.width || y >= a.plan.to.chroma_height)
        return;
    fwr_load_words(fwr_planes_row(&a.from, 0, 2 * y), run, upper);
    fwr_load_words(fwr_planes_row(&a.from, 0, lower_y), run, lower);

    if (a.plan.from.packing == FWR_PACKING_PAIRS) {
        fwr_load_words(fwr_planes_row(&a.from, 1, y), run, pairs);
        FWR_UNROLL
        for (int i = 0; i < 2; i++) {
            u[i] = __byte_perm(pairs[2 * i], pairs[2 * i + 1], 0x6420);
            v[i] = __byte_perm(pairs[2 * i], pairs[2 * i + 1], 0x7531);
        }
    } else {
        fwr_load_words(fwr_planes_row(&a.from, 1, y), run, u);
        fwr_load_words(fwr_planes_row(&a.from, 2, y), run, v);
        FWR_UNROLL
        for (int i = 0; i < 4; i++)
            pairs[i] = __byte_perm(u[i / 2], v[i / 2], i % 2 ? 0x7362 : 0x5140);
    }

    fwr_store_words(fwr_planes_row(&a.to, 0, 2 * y), run, upper);
    fwr_store_words(fwr_planes_row(&a.to, 0, lower_y), run, lower);
    if (a.plan.to.packing == FWR_PACKING_PAIRS) {
        fwr_store_words(fwr_planes_row(&a.to, 1, y), run, pairs);
    } else {
        fwr_store_words(fwr_planes_row(&a.to, 1, y), run, u);
        fwr_store_words(fwr_planes_row(&a.to, 2, y), run, v);
    }
}
