/* Paints the picture from the mesh, but for its traced cells.
 *
 * A lane paints chroma sites, since white balance mixes their luma and chroma. The texture units
 * set the pace, and serve four lanes at a time, so those take two by two sites. A warp's lanes then
 * cover 16 sites by 2, and walk down one row of cells. */
#include "stages/stitch/warp/launch.h"
#include "stages/stitch/warp/tile.h"

#include "rig/warp/lens_weight.h"

#define DEVICE static __device__ __forceinline__

#define ALL_LANES 0xffffffffU

/* Blocks from the one that paints to the one whose source is prefetched into L2. */
#define BLOCKS_AHEAD 1000
#define LINE_BYTES 128

enum filter {
    LINEAR,
    CUBIC,
    GENERAL /* whatever the plan has: filtering, photometry and alpha */
};

/* What a kernel knows when it is compiled. The picture's sites are 1 << SX pixels wide and 1 << SY
 * high. Unless BYTES is 0, both it and the lenses have samples of that size, and interleaved
 * chroma. */
template <int SX_, int SY_, int BYTES_, filter FILTER_> struct variant {
    static constexpr int SX = SX_, SY = SY_, BYTES = BYTES_;
    static constexpr filter FILTER = FILTER_;

    DEVICE fwr_coding coding(fwr_coding c) {
        if (BYTES) {
            c.planes = 2, c.bytes = BYTES, c.chroma_scale = fwr_xy_of(0.5F, 0.5F);
            c.codes_per_level = BYTES == 2 ? 4 : 1, c.max_code = BYTES == 2 ? 1023 : 255,
            c.padding = BYTES == 2 ? 6 : 0;
        }
        return c;
    }
};

/* A quantity down a cell, at a lane's column. x and y are pixels from there and from the top. */
struct patch {
    float start, right, down, twist;

    __device__ patch() {
    }

    __device__ patch(float a, float b, float c, float d, float column, float scale)
        : right((b - a) * scale), twist(((d - c) - (b - a)) * scale * scale) {
        start = fmaf(right, column, a);
        down = fmaf(twist, column, (c - a) * scale);
    }

    __device__ float at(float x, float y) const {
        return x ? fmaf(fmaf(twist, y, right), x, fmaf(down, y, start)) : fmaf(down, y, start);
    }
};

/* Where a lane paints. */
struct lane_cell {
    int tile, cell;
    float column; /* of the centre of its first pixel, within the cell */
    float scale;  /* cells to a pixel */
};

/* One layer of a lane's cell. */
struct layer {
    patch x, y, score, devignetting, gain, offsets[3];
    fwr_footprint footprint;
    fwr_source source;
    fwr_mix mix;
    const fwr_photometry *photometry;
};

/* Tells the compiler that a value is the same in every lane, which a texture's handle must be. */
DEVICE uint64_t uniform(uint64_t value) {
    return __shfl_sync(ALL_LANES, (uint32_t)value, 0);
}

DEVICE void load_corners(const void *layer_start, int cell, float4 *corners) {
    FWR_UNROLLED (i, 4)
        corners[i] = __ldg((const float4 *)layer_start + fwr_cell_corner(cell, i));
}

#define PATCH(c, field) \
    patch((c)[0].field, (c)[1].field, (c)[2].field, (c)[3].field, at.column, at.scale)

DEVICE patch load_score(const fwr_stitch_args &a, const lane_cell &at, int index) {
    float4 c[4];

    load_corners(a.mesh.vertices + fwr_layer_start(&a.plan, at.tile, index), at.cell, c);
    return PATCH(c, z);
}

/* All lanes take part. */
template <class V>
DEVICE layer load_layer(const fwr_stitch_args &a, const lane_cell &at, int index) {
    constexpr filter F = V::FILTER;
    const int lens = __ldg(&a.mesh.tiles[at.tile].lenses[index]);
    const size_t start = fwr_layer_start(&a.plan, at.tile, index);
    float4 c[4];
    layer l;

    load_corners(a.mesh.vertices + start, at.cell, c);
    l.x = PATCH(c, x), l.y = PATCH(c, y), l.score = PATCH(c, z), l.devignetting = PATCH(c, w);

    const fwr_xy points[] = {
        {c[0].x, c[0].y}, {c[1].x, c[1].y}, {c[2].x, c[2].y}, {c[3].x, c[3].y}};
    l.footprint = fwr_cell_footprint(&a.plan, points);
    l.photometry = F == GENERAL ? a.plan.lenses[lens].photometry : NULL;
    FWR_UNROLLED (plane, FWR_FILTER_PLANES)
        l.source.planes[plane].texture =
            plane < (F == GENERAL ? 4
                     : V::BYTES   ? 2
                                  : 3)
                ? uniform(__ldg(&fwr_source_of(&a, lens)->planes[plane].texture))
                : 0;

    if (a.plan.corrected) {
        load_corners(a.mesh.tones + start, at.cell, c);
        l.gain = PATCH(c, x), l.offsets[0] = PATCH(c, y), l.offsets[1] = PATCH(c, z),
        l.offsets[2] = PATCH(c, w);
        l.mix = a.plan.lens_states[lens].mix;
    }
    return l;
}

template <class V>
DEVICE fwr_xy read(const fwr_stitch_plan &plan, const layer &l, int plane, fwr_xy point) {
    constexpr filter F = V::FILTER;
    const fwr_coding coding = V::coding(plan.source);
    const bool interleaved = fwr_is_interleaved(&coding, plane);
    const fwr_xy place = fwr_is_chroma(plane) ? fwr_chroma_place(&coding, point) : point;

    if (F == GENERAL)
        return fwr_read_filtered(&plan, &l.source, plane, point, l.footprint, NULL);
    return F == CUBIC ? fwr_read_cubic(&l.source.planes[plane], coding.bytes, interleaved, place)
                      : fwr_read_linear(&l.source.planes[plane], coding.bytes, interleaved, place);
}

template <class V> struct painter {
    static constexpr int SX = V::SX, SY = V::SY, PIXELS = 1 << (SX + SY);
    static constexpr filter F = V::FILTER;

    const fwr_stitch_args &a;
    lane_cell at;
    int x, top; /* of the lane's sites and of their cell, in the picture */
    int height; /* rows of that cell which are in it; none if the lane has nothing to paint */

    /* A sample of a site, in pixels from the lane's column and the cell's top. Chroma comes last.
     */
    __device__ float across(int i) const {
        return i < PIXELS ? (float)(i & SX) : a.plan.picture.chroma_origin.x - 0.5F;
    }

    __device__ float below(int i, int row) const {
        return (float)row + (i < PIXELS ? (float)(i >> SX) + 0.5F : a.plan.picture.chroma_origin.y);
    }

    __device__ fwr_xy point(const layer &l, int i, int row) const {
        const float u = across(i), v = below(i, row);

        return i < PIXELS ? fwr_xy_of(l.x.at(u, v), l.y.at(u, v))
                          : fwr_xy_of(fmaf(fmaf(l.x.twist, v, l.x.right), u, l.x.at(0, v)),
                                      fmaf(fmaf(l.y.twist, v, l.y.right), u, l.y.at(0, v)));
    }

    /* `row` is that of the site's first pixel, within the cell. */
    __device__ fwr_site read_site(const layer &l, int row) const {
        const fwr_stitch_plan &plan = a.plan;
        fwr_site site = {{0, 0, 0, 0}, 128, 128};

        FWR_UNROLLED (i, PIXELS)
            site.y[i] = read<V>(plan, l, 0, point(l, i, row)).x;
        if (SX || plan.source.planes > 1) {
            const fwr_xy chroma = read<V>(plan, l, 1, point(l, PIXELS, row));

            site.u = chroma.x;
            site.v = V::coding(plan.source).planes == 2
                         ? chroma.y
                         : read<V>(plan, l, 2, point(l, PIXELS, row)).x;
        }
        return site;
    }

    __device__ void correct(const layer &l, int row, fwr_site &site) const {
        const float u = SX * 0.5F, v = (float)row + (SY ? 1 : 0.5F);

        if (F == GENERAL && l.photometry)
            fwr_site_apply_photometry(&site, PIXELS, &a.plan.space, l.photometry,
                                      l.devignetting.at(u, v));
        if (a.plan.corrected) {
            const fwr_tone tone = {
                l.gain.at(u, v),
                {{l.offsets[0].at(u, v), l.offsets[1].at(u, v), l.offsets[2].at(u, v)}}};

            fwr_site_correct(&site, PIXELS, &l.mix, tone);
        }
    }

    __device__ bool has_alpha() const {
        return F == GENERAL && PIXELS == 1 && a.plan.picture.planes > FWR_ALPHA_PLANE;
    }

    __device__ bool is_opaque(const layer &l, int row) const {
        return !has_alpha() ||
               fwr_is_opaque(read<V>(a.plan, l, FWR_ALPHA_PLANE, point(l, 0, row)).x);
    }

    /* Writes one or two codes. A row's padding takes a pixel that is past an odd width. */
    template <int COUNT>
    __device__ void put(int plane, int index, int y, uint32_t first, uint32_t second) const {
        uint8_t *row = fwr_planes_row(&a.picture, plane, y);

        if (V::coding(a.plan.picture).bytes == 1 && COUNT == 1)
            row[index] = first;
        else if (V::coding(a.plan.picture).bytes == 1 || COUNT == 1)
            ((uint16_t *)row)[index] = COUNT == 1 ? first : first | second << 8;
        else
            ((uint32_t *)row)[index] = first | second << 16;
    }

    __device__ void store(int row, const fwr_site &site, bool opaque) const {
        const fwr_coding own = V::coding(a.plan.picture), *coding = &own;
        const int y = top + row, column = x >> SX;
        const float rounding = fwr_rounding_at(&a.plan, x, y);

        FWR_UNROLLED (j, 1 << SY) {
            if (row + j < height)
                put<1 << SX>(0, column, y + j, fwr_code_of(coding, site.y[j << SX], rounding),
                             fwr_code_of(coding, site.y[(j << SX) + SX], rounding));
        }
        if (row >= height || (!SX && coding->planes == 1))
            return;

        const uint32_t u = fwr_code_of(coding, site.u, rounding),
                       v = fwr_code_of(coding, site.v, rounding);
        if (SY && coding->planes == 2) {
            put<2>(1, column, y >> SY, u, v);
        } else {
            put<1>(1, column, y >> SY, u, 0);
            put<1>(2, column, y >> SY, v, 0);
        }
        if (has_alpha())
            put<1>(FWR_ALPHA_PLANE, column, y, opaque ? UINT16_MAX : 0, 0);
    }

    /* The lanes take every other row of sites. So many of those are read before any is used. */
    template <int BATCH> __device__ void paint_one_layer(int index, int first_row) const {
        const layer l = load_layer<V>(a, at, index);

#pragma unroll 1
        for (int row = first_row; row < 1 << a.plan.cell_shift; row += BATCH * (2 << SY)) {
            fwr_site sites[BATCH];

            FWR_UNROLLED (i, BATCH)
                sites[i] = read_site(l, row + i * (2 << SY));
            FWR_UNROLLED (i, BATCH) {
                correct(l, row + i * (2 << SY), sites[i]);
                store(row + i * (2 << SY), sites[i], is_opaque(l, row + i * (2 << SY)));
            }
        }
    }

    __device__ float score(const patch &p, int i, int row) const {
        return fmaf(fmaf(p.twist, below(i, row), p.right), across(i), p.at(0, below(i, row)));
    }

    /* `layers` are the lane's own, and `any` those of all lanes. */
    __device__ void blend_site(unsigned layers, unsigned any, int row) const {
        float best[PIXELS + 1], totals[PIXELS + 1], sums[PIXELS + 2] = {};
        bool opaque = layers;

        FWR_UNROLLED (i, PIXELS + 1)
            best[i] = totals[i] = 0;
        for (unsigned left = layers; left; left &= left - 1) {
            const patch p = load_score(a, at, __ffs(left) - 1);

            FWR_UNROLLED (i, PIXELS + 1)
                best[i] = fmaxf(best[i], score(p, i, row));
        }

        for (unsigned left = any; left; left &= left - 1) {
            const layer l = load_layer<V>(a, at, __ffs(left) - 1);

            if (!(layers & left & -left))
                continue;

            fwr_site site = read_site(l, row);
            opaque = opaque && is_opaque(l, row);
            correct(l, row, site);
            FWR_UNROLLED (i, PIXELS + 1) {
                const float weight = fwr_lens_weight(score(l.score, i, row), best[i], a.plan.fade);

                totals[i] += weight;
                sums[i] += weight * (i < PIXELS ? site.y[i % PIXELS] : site.u);
                if (i == PIXELS)
                    sums[i + 1] += weight * site.v;
            }
        }

        const float *black = a.plan.space.black.c;
        fwr_site mean = {{0, 0, 0, 0},
                         fwr_mean_or(sums[PIXELS], totals[PIXELS], black[1]),
                         fwr_mean_or(sums[PIXELS + 1], totals[PIXELS], black[2])};
        FWR_UNROLLED (i, PIXELS)
            mean.y[i] = fwr_mean_or(sums[i], totals[i], black[0]);
        store(row, mean, opaque);
    }

    __device__ void paint(unsigned layers, int first_row) const {
        const unsigned any = fwr_warp_or(layers);

        if (__popc(any) == 1 && __all_sync(ALL_LANES, layers == any || !height)) {
            if (F == LINEAR && a.plan.cell_shift >= 2 + SY)
                paint_one_layer<2>(__ffs(any) - 1, first_row);
            else
                paint_one_layer<1>(__ffs(any) - 1, first_row);
            return;
        }
#pragma unroll 1
        for (int row = first_row; row < 1 << a.plan.cell_shift; row += 2 << SY)
            blend_site(layers, any, row);
    }
};

/* Asks L2 for the box that a later tile reads, which hides the latency of DRAM. */
DEVICE void prefetch_source(const fwr_stitch_args &a, int index) {
    FWR_UNROLLED (plane, 3) {
        const fwr_source_box box = fwr_source_box_of(&a, index, plane);

        for (int y = threadIdx.x; y < box.rows; y += FWR_WARP_THREADS) {
            const uintptr_t row = (uintptr_t)(box.first + (size_t)y * box.stride);

            for (uintptr_t line = row / LINE_BYTES * LINE_BYTES; line < row + box.bytes;
                 line += LINE_BYTES)
                asm volatile("prefetch.global.L2 [%0];" : : "l"(line));
        }
    }
}

template <class V> DEVICE void paint_part(const fwr_stitch_args &a) {
    const int shift = a.plan.cell_shift, part_shift = fwr_warp_part_shift(&a.plan);
    const int index = blockIdx.x >> part_shift, part = blockIdx.x & ((1 << part_shift) - 1);
    const int lane = threadIdx.x % FWR_WARP_SIZE, row = threadIdx.x / FWR_WARP_SIZE; /* of cells */
    const int x = (part * FWR_WARP_SITES + lane % 2 + lane / 4 * 2) << V::SX;
    const int cell = row * FWR_TILE_COLUMNS + (x >> shift);
    const unsigned layers = __ldg(&a.mesh.tiles[index].cells[cell]);
    const fwr_tile_area area = fwr_tile_area_of(&a.plan, index);
    const int height =
        x < area.width && layers != FWR_TRACED_CELL ? area.height - (row << shift) : 0;
    const painter<V> p = {
        a,
        {index, cell, (float)(x & ((1 << shift) - 1)) + 0.5F, __int_as_float((127 - shift) << 23)},
        area.x + x,
        area.y + (row << shift),
        max(height, 0)};

    static_assert(FWR_WARP_THREADS == FWR_TILE_ROWS * FWR_WARP_SIZE,
                  "a warp paints a row of cells");
    if (BLOCKS_AHEAD && part == 0)
        prefetch_source(a, index + (BLOCKS_AHEAD >> part_shift));
    if (__any_sync(ALL_LANES, height > 0))
        p.paint(height > 0 ? layers : 0, lane / 2 % 2 << V::SY);
}

#define BLOCKS_PER_SM 6

#define WARP_KERNEL(name, blocks, ...)                                     \
    extern "C" __global__ void __launch_bounds__(FWR_WARP_THREADS, blocks) \
        fwr_warp_##name(const __grid_constant__ fwr_stitch_args args) {    \
        paint_part<variant<__VA_ARGS__>>(args);                            \
    }

#define WARP_KERNELS(name, ...)                                    \
    WARP_KERNEL(name##_linear, BLOCKS_PER_SM, __VA_ARGS__, LINEAR) \
    WARP_KERNEL(name##_cubic, 4, __VA_ARGS__, CUBIC)               \
    WARP_KERNEL(name##_general, 4, __VA_ARGS__, GENERAL)

WARP_KERNELS(444, 0, 0, 0)
WARP_KERNELS(422, 1, 0, 0)
WARP_KERNELS(420, 1, 1, 0)
WARP_KERNELS(nv12, 1, 1, 1)
WARP_KERNELS(p010, 1, 1, 2)
