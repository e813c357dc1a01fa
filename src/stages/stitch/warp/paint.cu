/* Warps and blends a whole picture in one launch.
 *
 * The texture units set the pace, at one filtered read per sample and layer. They are fastest when
 * the four lanes of a quad read neighbouring places, while stores want 16 neighbouring bytes from
 * each lane. So a quad's lanes take turns along a row of the tile, then exchange what they read. */
#include "stages/stitch/warp/paint.h"

#define DEVICE static __device__ __forceinline__

#define ALL_LANES 0xffffffffU

/* Adding this leaves a float's rounded value in its lowest byte. */
#define ROUNDER 8388608.0F

/* Tiles from the one being painted to the one whose hints are followed, and to the one whose own
 * hints and first layer are prefetched. */
#define HINTS_AHEAD 240
#define RECORDS_AHEAD 1280

/* Leaves each thread 80 registers. With fewer it spills, and more blocks gain nothing. */
#define BLOCKS_PER_SM 6
#define BLOCK_THREADS (FWR_PAINT_THREADS * FWR_PAINT_TILES)

/* A warp of threads paints eight rows at a time. */
#define ROW_GAP 8

enum layout {
    LUMA,
    PLANAR,     /* U and V in a plane each */
    INTERLEAVED /* as in NV12 */
};

/* 16 samples of one or two channels. */
struct run {
    uint32_t words[2][4];
};

/* Tells the compiler that a value is the same in every lane, which a texture's handle must be. */
DEVICE uint32_t uniform(uint32_t value) {
    return __shfl_sync(ALL_LANES, value, 0);
}

DEVICE uint32_t low_bytes(uint32_t a, uint32_t b, uint32_t c, uint32_t d) {
    return __byte_perm(__byte_perm(a, b, 0x40), __byte_perm(c, d, 0x40), 0x5410);
}

/* The lower lane of two keeps `low` and the upper keeps `high`; they swap the rest. */
DEVICE void trade(uint32_t &low, uint32_t &high, int lane_bit) {
    const bool upper = threadIdx.x & lane_bit;
    const uint32_t received = __shfl_xor_sync(ALL_LANES, upper ? low : high, lane_bit);

    low = upper ? received : low;
    high = upper ? high : received;
}

/* Lane n of a quad gets word n of every lane, with their bytes interleaved. */
DEVICE void exchange(uint32_t *w) {
    trade(w[0], w[2], 2);
    trade(w[1], w[3], 2);
    trade(w[0], w[1], 1);
    trade(w[2], w[3], 1);

    const uint32_t a = __byte_perm(w[0], w[1], 0x5140), b = __byte_perm(w[2], w[3], 0x5140);
    const uint32_t c = __byte_perm(w[0], w[1], 0x7362), d = __byte_perm(w[2], w[3], 0x7362);
    w[0] = __byte_perm(a, b, 0x5410);
    w[1] = __byte_perm(a, b, 0x7632);
    w[2] = __byte_perm(c, d, 0x5410);
    w[3] = __byte_perm(c, d, 0x7632);
}

/* A lane's places: turn n is the sample 4n + lane of its row. */
struct cubic_places {
    fwr_curve x, y;
    float first;

    __device__ cubic_places(const float4 *terms, int row, int lane)
        : x(fwr_cubic_row((const float *)terms, fwr_tile_v(row))),
          y(fwr_cubic_row((const float *)terms + FWR_CUBIC_TERMS, fwr_tile_v(row))),
          first(fwr_tile_u(lane)) {
    }

    __device__ float2 at(int turn) const {
        const float u = first + (fwr_tile_u(4 * turn) - fwr_tile_u(0));

        return make_float2(fwr_curve_at(x, u), fwr_curve_at(y, u));
    }
};

struct listed_places {
    const float2 *first;

    __device__ float2 at(int turn) const {
        return __ldg(first + 4 * turn);
    }
};

template <layout source> DEVICE float2 fetch(const uint64_t *textures, float2 place) {
    if (source == LUMA)
        return make_float2(tex2D<float>(textures[0], place.x, place.y), 0);
    if (source == INTERLEAVED)
        return tex2D<float2>(textures[1], place.x, place.y);
    return make_float2(tex2D<float>(textures[1], place.x, place.y),
                       tex2D<float>(textures[2], place.x, place.y));
}

/* Lane n ends with the samples from 16n on. For an interleaved picture it has eight from 8n on and
 * eight from 32 + 8n on, so that the quad's stores are contiguous there too. */
template <layout source, layout picture, typename places>
DEVICE run sample(const uint64_t *textures, const places &where) {
    run result;

#pragma unroll
    for (int word = 0; word < 4; word++) {
        uint32_t u[4], v[4];

#pragma unroll
        for (int i = 0; i < 4; i++) {
            const int turn = picture == INTERLEAVED ? 2 * word + i % 2 + i / 2 * 8 : 4 * word + i;
            const float2 value = fetch<source>(textures, where.at(turn));

            u[i] = __float_as_uint(fmaf(value.x, 255, ROUNDER));
            v[i] = __float_as_uint(fmaf(value.y, 255, ROUNDER));
        }
        result.words[0][word] = low_bytes(u[0], u[1], u[2], u[3]);
        result.words[1][word] = low_bytes(v[0], v[1], v[2], v[3]);
    }
    exchange(result.words[0]);
    if (source != LUMA)
        exchange(result.words[1]);
    return result;
}

template <layout picture> DEVICE uint4 load_alphas(const uint8_t *row, int lane) {
    if (picture != INTERLEAVED)
        return __ldg((const uint4 *)row + lane);

    const uint2 left = __ldg((const uint2 *)row + lane),
                right = __ldg((const uint2 *)row + 4 + lane);
    return make_uint4(left.x, left.y, right.x, right.y);
}

/* fwr_cover() on four bytes. A byte that is repeated is 257 times itself. */
DEVICE uint32_t cover(uint32_t below, uint32_t above, uint32_t alphas) {
    uint32_t sums[4];

#pragma unroll
    for (int i = 0; i < 4; i++)
        sums[i] = __dp2a_lo(__byte_perm(~alphas, alphas, 0x4400 + 0x1111 * i),
                            __byte_perm(below, above, 0x40 + 0x11 * i), 128U * 257);
    return __byte_perm(__byte_perm(sums[0], sums[1], 0x62), __byte_perm(sums[2], sums[3], 0x62),
                       0x5410);
}

/* Lays one layer over a lane's runs, and returns the offset of the next. */
template <layout source, layout picture>
DEVICE uint32_t paint_layer(const fwr_paint_args &args, const fwr_layer *layer, int first_row,
                            int lane, run *runs) {
    const uint4 head = __ldg((const uint4 *)layer);
    float4 terms[2 * FWR_CUBIC_TERMS / 4];

#pragma unroll
    for (int i = 0; i < FWR_COUNT(terms); i++)
        terms[i] = __ldg((const float4 *)layer->cubic + i);

    const uint32_t lens = uniform(head.x), alphas = uniform(head.z), places = uniform(head.w);
    if (lens == FWR_NO_LENS)
        return 0;

#pragma unroll
    for (int r = 0; r < FWR_PAINT_ROWS; r++) {
        const uint64_t *textures = args.sources[lens].textures;
        const int row = first_row + r * ROW_GAP, start = row * FWR_TILE_WIDTH;
        const listed_places list = {(const float2 *)fwr_warp_at(args.warp, places) + start + lane};
        uint4 alpha = {};

        if (alphas)
            alpha =
                load_alphas<picture>((const uint8_t *)fwr_warp_at(args.warp, alphas) + start, lane);
        if (alphas && !__any_sync(ALL_LANES, alpha.x | alpha.y | alpha.z | alpha.w))
            continue;

        const run above = places
                              ? sample<source, picture>(textures, list)
                              : sample<source, picture>(textures, cubic_places(terms, row, lane));
        if (!alphas) {
            runs[r] = above;
            continue;
        }
#pragma unroll
        for (int i = 0; i < (source == LUMA ? 4 : 8); i++)
            runs[r].words[i / 4][i % 4] =
                cover(runs[r].words[i / 4][i % 4], above.words[i / 4][i % 4], (&alpha.x)[i % 4]);
    }
    return uniform(head.y);
}

/* Rows are padded to 64 bytes, so a quad's store is inside the row if its first sample is. */
template <layout picture>
DEVICE void store(const fwr_paint_args &args, int x, int y, int lane, const run &samples) {
#pragma unroll
    for (int i = 0; i < (picture == LUMA ? 1 : 2); i++) {
        const int plane = picture == LUMA ? 0 : picture == INTERLEAVED ? 1 : 1 + i;
        uint8_t *to = args.planes[plane] + (size_t)y * args.strides[plane];
        const uint32_t *w = samples.words[i], *u = samples.words[0] + 2 * i,
                       *v = samples.words[1] + 2 * i;

        if (picture != INTERLEAVED)
            ((uint4 *)(to + x))[lane] = make_uint4(w[0], w[1], w[2], w[3]);
        else if (x + 32 * i < args.grid[1].width)
            ((uint4 *)(to + 2 * x + 64 * i))[lane] =
                make_uint4(__byte_perm(u[0], v[0], 0x5140), __byte_perm(u[0], v[0], 0x7362),
                           __byte_perm(u[1], v[1], 0x5140), __byte_perm(u[1], v[1], 0x7362));
    }
}

template <layout source, layout picture>
DEVICE void paint_tile(const fwr_paint_args &args, int tile) {
    const fwr_warp_grid &grid = args.grid[source != LUMA];
    const int lane = threadIdx.x % 4;
    const int first_row = threadIdx.x / 32 * FWR_PAINT_ROWS * ROW_GAP + threadIdx.x % 32 / 4;
    const fwr_layer *layer = fwr_warp_tile(args.warp, tile);
    run runs[FWR_PAINT_ROWS];

#pragma unroll
    for (int i = 0; i < 8 * FWR_PAINT_ROWS; i++)
        runs[i / 8].words[i / 4 % 2][i % 4] = (source == LUMA ? args.black : 128) * 0x01010101U;
    while (const uint32_t next = paint_layer<source, picture>(args, layer, first_row, lane, runs))
        layer = (const fwr_layer *)fwr_warp_at(args.warp, next);

    const unsigned index = tile - grid.first_tile;
    const int x = index % grid.columns * FWR_TILE_WIDTH;
    const int y = index / grid.columns * FWR_TILE_HEIGHT + first_row;
#pragma unroll
    for (int r = 0; r < FWR_PAINT_ROWS; r++) {
        if (y + r * ROW_GAP < grid.height)
            store<picture>(args, x, y + r * ROW_GAP, lane, runs[r]);
    }
}

DEVICE void prefetch(const void *line) {
    asm volatile("prefetch.global.L2 [%0];" : : "l"(line));
}

/* The threads of a tile share out the lines of its hints. */
template <layout source>
DEVICE void follow_hint(const fwr_paint_args &args, int tile, uint32_t hint) {
    constexpr int sharers = FWR_PAINT_THREADS / FWR_TILE_HINTS;
    const uint32_t kind = hint >> FWR_HINT_KIND_SHIFT, value = hint & FWR_HINT_VALUE_MASK;
    const bool chroma = tile >= args.grid[1].first_tile;

#pragma unroll
    for (int i = 0; i < FWR_HINT_LINES; i += sharers) {
        const int line = i + threadIdx.x % sharers;

        if (kind == FWR_HINT_SOURCE) {
            const fwr_paint_source &from = args.sources[value >> 24];
            const uint8_t *luma = from.luma + (((value & 0xffff) + line) * from.strides[chroma] +
                                               (value >> 16 & 0xff) * FWR_LINE_BYTES);

            prefetch(luma + (chroma ? from.chroma[0] : 0));
            if (chroma && source == PLANAR)
                prefetch(luma + from.chroma[1]);
        } else if (kind == FWR_HINT_ALPHAS || (kind == FWR_HINT_LAYER && line == 0)) {
            prefetch(fwr_warp_at(args.warp, value + line));
        }
    }
}

template <layout source, layout picture> DEVICE void paint(const fwr_paint_args &args) {
    const int tile = blockIdx.x * FWR_PAINT_TILES + uniform(threadIdx.y);
    uint32_t hint = 0;

    if (tile >= args.tile_count)
        return;
    if (tile + HINTS_AHEAD < args.tile_count)
        hint = __ldg(args.hints[tile + HINTS_AHEAD].hint +
                     threadIdx.x * FWR_TILE_HINTS / FWR_PAINT_THREADS);
    if (threadIdx.x < 2 && tile + RECORDS_AHEAD < args.tile_count)
        prefetch(threadIdx.x ? (const void *)&args.hints[tile + RECORDS_AHEAD]
                             : fwr_warp_tile(args.warp, tile + RECORDS_AHEAD));
    follow_hint<source>(args, tile + HINTS_AHEAD, hint);

    if (tile < args.grid[1].first_tile)
        paint_tile<LUMA, LUMA>(args, tile);
    else
        paint_tile<source, picture>(args, tile);
}

#define PAINT_KERNEL(name, source, picture)                                    \
    extern "C" __global__ void __launch_bounds__(BLOCK_THREADS, BLOCKS_PER_SM) \
        name(const __grid_constant__ fwr_paint_args args) {                    \
        paint<source, picture>(args);                                          \
    }

PAINT_KERNEL(fwr_paint_planar_to_planar, PLANAR, PLANAR)
PAINT_KERNEL(fwr_paint_planar_to_nv12, PLANAR, INTERLEAVED)
PAINT_KERNEL(fwr_paint_nv12_to_planar, INTERLEAVED, PLANAR)
PAINT_KERNEL(fwr_paint_nv12_to_nv12, INTERLEAVED, INTERLEAVED)
