/* A thread's run of pixels, as floats by channel: filtered horizontally, and loaded and stored in
 * each packing.
 *
 * A run may extend past the end of its row. Pools pad their rows, and the padding is not used.
 * Samples are loaded as code values, and stored from values normalised to 0..1. */
#ifndef FWR_STAGES_CONVERT_RUNS_CUH
#define FWR_STAGES_CONVERT_RUNS_CUH

#include "stages/convert/plan.h"
#include "stages/filter/words.cuh"

constexpr int RUN = FWR_CONVERT_RUN;
constexpr int HALF_RUN = RUN / 2;

/* Where a thread's run lies along the row. */
struct run_position {
    int run;                  /* clamped to the row, so it can always be read */
    bool writes;              /* false past the row's end, and in a halo lane */
    int first_run, warp_runs; /* of the lanes that write */
};

FWR_DEVICE run_position run_position_of(const fwr_convert_plan &plan, int halo) {
    const int runs = FWR_DIV_UP(plan.width, RUN);
    const int first = blockIdx.x * (FWR_WARP - 2 * halo);
    const int count = min(FWR_WARP - 2 * halo, runs - first);
    const int lane = (int)threadIdx.x - halo;

    return {max(min(first + lane, runs - 1), 0), lane >= 0 && lane < count, first, count};
}

FWR_DEVICE int top_row() {
    return 2 * (blockIdx.y * FWR_CONVERT_WARPS + threadIdx.y);
}

/* Filters N samples of the run to M. The picture's edge samples repeat beyond it. */
template <int N, int M>
FWR_DEVICE void filter_horizontal(const fwr_convert_plan &plan, const fwr_chroma_axis &axis,
                                  int run, const float (&from)[N], float (&to)[M]) {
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
        const float *window = wide + i * N / M;
        /* When upsampling, a sample lies between two others. */
        const int first = M > N ? i % 2 : 0, end = M > N ? first + 2 : M < N ? 4 : 3;

        to[i] = weight[first] * window[first];
        FWR_UNROLL
        for (int tap = first + 1; tap < end; tap++)
            to[i] = fmaf(weight[tap], window[tap], to[i]);
    }
}

FWR_DEVICE float apply_matrix(const float (&row)[4], float a, float b, float c) {
    return fmaf(row[0], a, fmaf(row[1], b, fmaf(row[2], c, row[3])));
}

FWR_DEVICE void apply_chroma_matrix(const fwr_convert_plan &plan, const float (&from)[3][HALF_RUN],
                                    float (&to)[2][HALF_RUN]) {
    FWR_UNROLL
    for (int i = 0; i < RUN; i++)
        to[i % 2][i / 2] =
            apply_matrix(plan.matrix[1 + i % 2], from[0][i / 2], from[1][i / 2], from[2][i / 2]);
}

/* Floats are clamped where they come from integers, or go to them. */
template <fwr_sample_type TYPE> FWR_DEVICE float in_range(float value) {
    return TYPE == FWR_SAMPLE_FLOAT ? __saturatef(value) : value;
}

/* Loads N samples of each of the CHANNELS that are interleaved in a row. */
template <fwr_sample_type TYPE, int CHANNELS, int N>
FWR_DEVICE void read_run(const uint8_t *row, int run, float (*to)[N]) {
    uint32_t words[CHANNELS * N * TYPE / 4];

    fwr_load_words(row, run, words);
    FWR_UNROLL
    for (int i = 0; i < CHANNELS * N; i++)
        to[i % CHANNELS][i / CHANNELS] = in_range<TYPE>(fwr_sample_of<TYPE>(words, i));
}

/* A run longer than one store would write part of each sector with each store, which costs as much
 * as all of it. So the warp transposes such runs through shared memory, and its stores are
 * coalesced. */
template <int N>
FWR_DEVICE void write_words(const fwr_planes &planes, int plane, int y, const run_position &at,
                            const uint32_t (&words)[N]) {
    uint8_t *row = fwr_planes_row(&planes, plane, y);

    if constexpr (N <= 4) {
        if (at.writes)
            fwr_store_words(row, at.run, words);
    } else {
        constexpr int WIDE = N % 4 ? 2 : 4, STORES = N / WIDE;
        struct alignas(4 * WIDE) chunk {
            uint32_t words[WIDE];
        };
        __shared__ chunk staging[FWR_CONVERT_WARPS][FWR_WARP * STORES];
        chunk *warp_staging = staging[threadIdx.y];
        const int first = at.first_run * STORES;
        const int count =
            min(at.warp_runs * STORES, (int)planes.stride[plane] / (4 * WIDE) - first);

        __syncwarp();
        FWR_UNROLL
        for (int i = 0; i < STORES; i++) {
            chunk part;

            FWR_UNROLL
            for (int word = 0; word < WIDE; word++)
                part.words[word] = words[i * WIDE + word];
            if (at.writes)
                warp_staging[(at.run - at.first_run) * STORES + i] = part;
        }
        __syncwarp();
        FWR_UNROLL
        for (int i = 0; i < STORES; i++) {
            const int index = i * FWR_WARP + threadIdx.x;

            if (index < count)
                ((chunk *)row)[first + index] = warp_staging[index];
        }
    }
}

template <fwr_sample_type TYPE, int CHANNELS, int N>
FWR_DEVICE void write_run(const fwr_planes &planes, int plane, int y, const run_position &at,
                          const float (*from)[N]) {
    uint32_t words[CHANNELS * N * TYPE / 4];

    fwr_pack_words<TYPE>(words,
                         [&](int i) { return in_range<TYPE>(from[i % CHANNELS][i / CHANNELS]); });
    write_words(planes, plane, y, at, words);
}

/* For formats in which every pixel has all its channels. Those it lacks are left alone. */
FWR_DEVICE void read_pixels(const fwr_convert_args &a, int y, int run, float (&to)[4][RUN]) {
    const fwr_planes &planes = a.from;
    const fwr_packing packing = a.plan.from.packing;

    if (packing == FWR_PACKING_RGB) {
        read_run<FWR_SAMPLE_8, 3>(fwr_planes_row(&planes, 0, y), run, to);
    } else if (packing == FWR_PACKING_RGBA) {
        read_run<FWR_SAMPLE_8, 4>(fwr_planes_row(&planes, 0, y), run, to);
    } else if (packing == FWR_PACKING_GRAY) {
        read_run<FWR_SAMPLE_8, 1>(fwr_planes_row(&planes, 0, y), run, to);
    } else if (packing == FWR_PACKING_PLANAR) {
        FWR_UNROLL
        for (int c = 0; c < 3; c++)
            read_run<FWR_SAMPLE_8, 1>(fwr_planes_row(&planes, c, y), run, to + c);
    } else {
        FWR_UNROLL
        for (int c = 0; c < 3; c++)
            read_run<FWR_SAMPLE_FLOAT, 1>(fwr_planes_row(&planes, c, y), run, to + c);
    }
}

FWR_DEVICE void write_pixels(const fwr_convert_args &a, int y, const run_position &at,
                             const float (&from)[4][RUN]) {
    const fwr_planes &planes = a.to;
    const fwr_packing packing = a.plan.to.packing;

    if (packing == FWR_PACKING_RGB) {
        write_run<FWR_SAMPLE_8, 3>(planes, 0, y, at, from);
    } else if (packing == FWR_PACKING_RGBA) {
        write_run<FWR_SAMPLE_8, 4>(planes, 0, y, at, from);
    } else if (packing == FWR_PACKING_GRAY) {
        write_run<FWR_SAMPLE_8, 1>(planes, 0, y, at, from);
    } else if (packing == FWR_PACKING_PLANAR) {
        FWR_UNROLL
        for (int c = 0; c < 3; c++)
            write_run<FWR_SAMPLE_8, 1>(planes, c, y, at, from + c);
    } else {
        FWR_UNROLL
        for (int c = 0; c < 3; c++)
            write_run<FWR_SAMPLE_FLOAT, 1>(planes, c, y, at, from + c);
    }
}

/* Turns UYVY into YUYV, and back. */
FWR_DEVICE void put_luma_first(const fwr_convert_format &layout,
                               uint32_t (&macropixels)[HALF_RUN]) {
    FWR_UNROLL
    for (int i = 0; i < HALF_RUN; i++)
        macropixels[i] = __byte_perm(macropixels[i], 0, layout.channel[0].offset ? 0x2301 : 0x3210);
}

/* The rest is for formats with subsampled chroma. */
FWR_DEVICE void read_luma(const fwr_convert_args &a, int y, int run, float (&to)[RUN]) {
    const fwr_packing packing = a.plan.from.packing;
    const uint8_t *row = fwr_planes_row(&a.from, 0, y);

    if (packing == FWR_PACKING_422) {
        uint32_t macropixels[HALF_RUN];

        fwr_load_words(row, run, macropixels);
        put_luma_first(a.plan.from, macropixels);
        FWR_UNROLL
        for (int i = 0; i < RUN; i++)
            to[i] = fwr_sample_of<FWR_SAMPLE_8>(macropixels, 2 * i);
    } else if (packing == FWR_PACKING_SEMI_PLANAR_10) {
        read_run<FWR_SAMPLE_10, 1>(row, run, &to);
    } else {
        read_run<FWR_SAMPLE_8, 1>(row, run, &to);
    }
}

FWR_DEVICE void read_chroma(const fwr_convert_args &a, int y, int run, float (&to)[2][HALF_RUN]) {
    const fwr_packing packing = a.plan.from.packing;

    if (packing == FWR_PACKING_422) {
        uint32_t macropixels[HALF_RUN];

        fwr_load_words(fwr_planes_row(&a.from, 0, y), run, macropixels);
        put_luma_first(a.plan.from, macropixels);
        FWR_UNROLL
        for (int i = 0; i < RUN; i++)
            to[i % 2][i / 2] = fwr_sample_of<FWR_SAMPLE_8>(macropixels, 2 * i + 1);
    } else if (packing == FWR_PACKING_SEMI_PLANAR_10) {
        read_run<FWR_SAMPLE_10, 2>(fwr_planes_row(&a.from, 1, y), run, to);
    } else if (packing == FWR_PACKING_SEMI_PLANAR) {
        read_run<FWR_SAMPLE_8, 2>(fwr_planes_row(&a.from, 1, y), run, to);
    } else {
        read_run<FWR_SAMPLE_8, 1>(fwr_planes_row(&a.from, 1, y), run, to);
        read_run<FWR_SAMPLE_8, 1>(fwr_planes_row(&a.from, 2, y), run, to + 1);
    }
}

FWR_DEVICE void write_subsampled(const fwr_convert_args &a, int y, const run_position &at,
                                 bool with_chroma, const float (&luma)[RUN],
                                 const float (&chroma)[2][HALF_RUN]) {
    const fwr_packing packing = a.plan.to.packing;
    const int chroma_y = y >> a.plan.to.chroma_shift_y;

    if (packing == FWR_PACKING_422) {
        /* At an odd width the last macropixel repeats its luma sample. */
        const int pixels = a.plan.width - at.run * RUN;
        uint32_t macropixels[HALF_RUN];

        fwr_pack_words<FWR_SAMPLE_8>(macropixels, [&](int i) {
            if (i % 2)
                return chroma[i / 2 % 2][i / 4];
            return i / 2 == pixels ? luma[i / 4 * 2] : luma[i / 2];
        });
        put_luma_first(a.plan.to, macropixels);
        write_words(a.to, 0, y, at, macropixels);
    } else if (packing == FWR_PACKING_SEMI_PLANAR_10) {
        write_run<FWR_SAMPLE_10, 1>(a.to, 0, y, at, &luma);
        if (with_chroma)
            write_run<FWR_SAMPLE_10, 2>(a.to, 1, chroma_y, at, chroma);
    } else {
        write_run<FWR_SAMPLE_8, 1>(a.to, 0, y, at, &luma);
        if (with_chroma && packing == FWR_PACKING_SEMI_PLANAR) {
            write_run<FWR_SAMPLE_8, 2>(a.to, 1, chroma_y, at, chroma);
        } else if (with_chroma) {
            write_run<FWR_SAMPLE_8, 1>(a.to, 1, chroma_y, at, chroma);
            write_run<FWR_SAMPLE_8, 1>(a.to, 2, chroma_y, at, chroma + 1);
        }
    }
}

#endif
