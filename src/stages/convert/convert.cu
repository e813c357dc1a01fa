/* Conversions on CUDA.
 *
 * A thread converts a run of pixels in two rows, all in registers. It filters chroma vertically
 * first, and then gets the one sample that it lacks on either side by a warp shuffle. */
#include "stages/convert/per_pixel.h"
#include "stages/convert/rgb_420.cuh"

/* Sums the rows that `read` gives, for output row `y` of the filter. */
template <int READ, int CHANNELS, int N, typename Read>
FWR_DEVICE void filter_vertical(const fwr_convert_plan &plan, const fwr_chroma_axis &axis, int y,
                                float (&sum)[CHANNELS][N], Read read) {
    const int phase = y & axis.up;

#pragma unroll 1
    for (int tap = axis.first[phase]; tap < axis.first[phase] + axis.taps; tap++) {
        float row[READ][N];

        read(max(min(fwr_chroma_start(&axis, y) + tap, plan.from.chroma_height - 1), 0), row);
        FWR_UNROLL
        for (int i = 0; i < CHANNELS * N; i++)
            sum[i / N][i % N] += axis.weight[phase][tap] * row[i / N][i % N];
    }
}

/* Resamples subsampled chroma to row `y` of another grid. */
template <int M>
FWR_DEVICE void resample_subsampled(const fwr_convert_args &a, const fwr_chroma_filter &filter,
                                    int y, int run, float (*to)[M]) {
    float sum[2][HALF_RUN] = {};

    filter_vertical<2>(a.plan, filter.y, y, sum, [&](int from_y, float(&row)[2][HALF_RUN]) {
        read_chroma(a, from_y, run, row);
    });
    FWR_UNROLL
    for (int c = 0; c < 2; c++) {
        if (M > HALF_RUN || filter.x.taps > 1) {
            filter_horizontal(a.plan, filter.x, run, sum[c], to[c]);
        } else {
            FWR_UNROLL
            for (int i = 0; i < HALF_RUN; i++)
                to[c][i] = sum[c][i];
        }
    }
}

/* The input's channels at the pixels of row `y`. */
template <bool FROM_SUBSAMPLED, bool TO_SUBSAMPLED>
FWR_DEVICE void input_at_pixels(const fwr_convert_args &a, int y, int run, float (&to)[4][RUN]) {
    FWR_UNROLL
    for (int i = 0; i < RUN; i++) {
        to[1][i] = to[2][i] = 0;
        to[FWR_ALPHA][i] = 255;
    }
    if (!FROM_SUBSAMPLED) {
        read_pixels(a, y, run, to);
        return;
    }

    read_luma(a, y, run, to[0]);
    if (a.plan.matrix[0][1] != 0 || a.plan.matrix[0][2] != 0 ||
        (!TO_SUBSAMPLED && a.plan.to.packing != FWR_PACKING_GRAY))
        resample_subsampled(a, a.plan.to_pixels, y, run, to + 1);
}

/* Row `y` of the output's subsampled chroma. */
template <bool FROM_SUBSAMPLED>
FWR_DEVICE void make_chroma(const fwr_convert_args &a, int y, int run, float (&to)[2][HALF_RUN]) {
    const fwr_chroma_filter &filter = a.plan.to_chroma;
    float input[3][HALF_RUN] = {};

    if (FROM_SUBSAMPLED) {
        resample_subsampled(a, filter, y, run, input + 1);
    } else {
        float sum[3][RUN] = {};

        filter_vertical<4>(a.plan, filter.y, y, sum, [&](int from_y, float(&row)[4][RUN]) {
            input_at_pixels<false, true>(a, from_y, run, row);
        });
        FWR_UNROLL
        for (int c = 0; c < 3; c++)
            filter_horizontal(a.plan, filter.x, run, sum[c], input[c]);
    }
    apply_chroma_matrix(a.plan, input, to);
}

template <bool FROM_SUBSAMPLED, bool TO_SUBSAMPLED>
FWR_DEVICE void convert(const fwr_convert_args &a) {
    const run_position at = run_position_of(a.plan, fwr_convert_halo_lanes(&a.plan));

#pragma unroll 1
    for (int y = top_row(); y < min(top_row() + 2, a.plan.height); y++) {
        const bool with_chroma = TO_SUBSAMPLED && !(y & a.plan.to.chroma_shift_y);
        float input[4][RUN], output[4][RUN], chroma[2][HALF_RUN] = {};

        if (with_chroma)
            make_chroma<FROM_SUBSAMPLED>(a, y >> a.plan.to.chroma_shift_y, at.run, chroma);
        input_at_pixels<FROM_SUBSAMPLED, TO_SUBSAMPLED>(a, y, at.run, input);

        FWR_UNROLL
        for (int i = 0; i < RUN; i++) {
            FWR_UNROLL
            for (int c = 0; c < 3; c++)
                output[c][i] =
                    apply_matrix(a.plan.matrix[c], input[0][i], input[1][i], input[2][i]);
            output[FWR_ALPHA][i] = input[FWR_ALPHA][i] * (1.0F / 255);
        }
        if (TO_SUBSAMPLED)
            write_subsampled(a, y, at, with_chroma, output[0], chroma);
        else
            write_pixels(a, y, at, output);
    }
}

#define KERNEL(name)                                                          \
    extern "C" __global__ void __launch_bounds__(FWR_WARP *FWR_CONVERT_WARPS) \
        name(const __grid_constant__ fwr_convert_args a)

#define CONVERSION(name, ...) \
    KERNEL(name) {            \
        __VA_ARGS__(a);       \
    }

CONVERSION(full_to_full, convert<false, false>)
CONVERSION(full_to_subsampled, convert<false, true>)
CONVERSION(subsampled_to_full, convert<true, false>)
CONVERSION(subsampled_to_subsampled, convert<true, true>)
CONVERSION(rgb_to_420, packed_to_420<3>)
CONVERSION(rgba_to_420, packed_to_420<4>)
CONVERSION(i420_to_rgb, packed_from_420<3, false>)
CONVERSION(i420_to_rgba, packed_from_420<4, false>)
CONVERSION(nv12_to_rgb, packed_from_420<3, true>)
CONVERSION(nv12_to_rgba, packed_from_420<4, true>)

KERNEL(per_pixel) {
    const int x = blockIdx.x * FWR_WARP + threadIdx.x;
    const int y = blockIdx.y * FWR_CONVERT_WARPS + threadIdx.y;

    if (x < a.plan.width && y < a.plan.height)
        fwr_convert_pixel(&a, x, y);
}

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

    if (a.plan.from.packing == FWR_PACKING_SEMI_PLANAR) {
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
    if (a.plan.to.packing == FWR_PACKING_SEMI_PLANAR) {
        fwr_store_words(fwr_planes_row(&a.to, 1, y), run, pairs);
    } else {
        fwr_store_words(fwr_planes_row(&a.to, 1, y), run, u);
        fwr_store_words(fwr_planes_row(&a.to, 2, y), run, v);
    }
}
