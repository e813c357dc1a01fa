/* Paints the picture from the mesh, but for its traced cells.
 *
 * The texture units set the pace. They serve a quad of four lanes at a time, and do so fastest if
 * those read two by two neighbouring samples. So a quad paints a cell, in steps of two by two
 * chroma sites. Its lanes then swap their luma, so that each has one site, since white balance
 * mixes that site's luma and chroma. Rows are gathered in shared memory, and written in wide
 * stores. */
#include "stages/stitch/warp/cell_reader.cuh"
#include "stages/stitch/warp/cell_writer.cuh"
#include "stages/stitch/warp/launches.h"

#include "rig/warp/lens_weight.h"

/* From the tile that is painted to the one whose source is prefetched into L2. */
#define TILES_AHEAD 96
#define LINE_BYTES 128

/* With more, a thread has too few registers for two layers. */
#define WARPS_PER_SM 16

static_assert(FWR_WARP_SIZE == 4 * FWR_TILE_COLUMNS && FWR_TILE_ROWS % FWR_WARP_ROWS == 0,
              "a quad paints a cell, and a warp a row of them");

template <class V> struct painter {
    static constexpr int PIXELS = V::PIXELS;
    typedef layer_reader<V> layer;

    const fwr_stitch_args &a;
    const cell own;
    cell_writer<V> writer;

    /* More than two layers are rare, so those are kept in local memory and not in registers. */
    template <int LAYERS, int STEPS>
    __device__ void blend(const layer *layers, int count, int x, int y, fwr_site *sums,
                          bool *opaque) const {
        constexpr int UNROLLED = LAYERS == 2 ? 2 : 1;
        float least[STEPS][PIXELS + 1] = {}, totals[STEPS][PIXELS + 1] = {};

#pragma unroll UNROLLED
        for (int k = 0; k < count; k++) {
            FWR_UNROLLED (n, STEPS) {
                FWR_UNROLLED (i, PIXELS + 1)
                    least[n][i] =
                        fmaxf(least[n][i], layers[k].score_at(a.plan, V::step_at(x, y, n), i));
            }
        }
        FWR_UNROLLED (n, STEPS) {
            FWR_UNROLLED (i, PIXELS + 1)
                least[n][i] = fwr_least_score(least[n][i], a.plan.fade);
        }

#pragma unroll UNROLLED
        for (int k = 0; k < count; k++) {
            const layer l = LAYERS == 2 ? layers[k] : layers[k].with_uniform_textures();
            fwr_site sites[STEPS];

            l.template read<STEPS>(a.plan, l.shows, x, y, sites, opaque);
            correction<V>(a, own, l).template apply<STEPS>(a.plan, x, y, sites);
            FWR_UNROLLED (n, STEPS) {
                FWR_UNROLLED (i, PIXELS + 1) {
                    const float weight =
                        fwr_lens_weight(l.score_at(a.plan, V::step_at(x, y, n), i), least[n][i]);

                    totals[n][i] += weight;
                    if (i < PIXELS)
                        sums[n].y[i % PIXELS] += weight * sites[n].y[i % PIXELS];
                    else
                        sums[n].u += weight * sites[n].u, sums[n].v += weight * sites[n].v;
                }
            }
        }

        const float *black = a.plan.space.black.c;
        FWR_UNROLLED (n, STEPS) {
            FWR_UNROLLED (i, PIXELS)
                sums[n].y[i] = fwr_mean_or(sums[n].y[i], totals[n][i], black[0]);
            sums[n].u = fwr_mean_or(sums[n].u, totals[n][PIXELS], black[1]);
            sums[n].v = fwr_mean_or(sums[n].v, totals[n][PIXELS], black[2]);
        }
    }

    /* `shown` are the quad's layers, and `any` those of all lanes: LAYERS, or any number if that is
     * FWR_MAX_LAYERS. So many STEPS are read before any is used. */
    template <int LAYERS, int STEPS> __device__ void paint_layers(unsigned shown, unsigned any) {
        constexpr int BATCH = STEPS * V::STEP_WIDTH;
        const int count = LAYERS < FWR_MAX_LAYERS ? LAYERS : __popc(any),
                  side = 1 << a.plan.cell_shift;
        layer layers[LAYERS];

        for (int i = 0; i < count; i++, any &= any - 1)
            layers[i] = layer(a, own, __ffs(any) - 1, shown & any & -any);

        const correction<V> only = LAYERS == 1 ? correction<V>(a, own, layers[0]) : correction<V>();
#pragma unroll 1
        for (int y = 0; y < side; y += V::STEP_HEIGHT) {
#pragma unroll 1
            for (int x = 0; x < (BATCH == 1 << FWR_MAX_CELL_SHIFT ? BATCH : side); x += BATCH) {
                fwr_site sites[STEPS] = {};
                bool opaque[STEPS];

                FWR_UNROLLED (n, STEPS)
                    opaque[n] = shown;
                if (LAYERS == 1) {
                    layers[0].template read<STEPS>(a.plan, V::FILTER != GENERAL || shown, x, y,
                                                   sites, opaque);
                    only.template apply<STEPS>(a.plan, x, y, sites);
                } else {
                    blend<LAYERS, STEPS>(layers, count, x, y, sites, opaque);
                }
                writer.template stage<STEPS>(x, y, sites, opaque);
            }
            writer.flush(y);
        }
    }

    __device__ void paint(unsigned shown, bool painted) {
        constexpr bool LIGHT = V::FILTER == LINEAR || V::FILTER == CORRECTED;
        const unsigned any = fwr_warp_or(shown);
        const bool single = __popc(any) == 1 && __all_sync(ALL_LANES, shown == any || !painted);

        // NOLINTBEGIN(bugprone-branch-clone): they differ in their templates' arguments
        if (single && LIGHT && a.plan.cell_shift == FWR_MAX_CELL_SHIFT)
            paint_layers<1, LIGHT ? (1 << FWR_MAX_CELL_SHIFT) / V::STEP_WIDTH : 1>(shown, any);
        else if (single)
            paint_layers<1, V::FILTER == CUBIC ? 1 : 2>(shown, any);
        else if (__popc(any) == 2)
            paint_layers<2, LIGHT ? 2 : 1>(shown, any);
        else
            paint_layers<FWR_MAX_LAYERS, 1>(shown, any);
        // NOLINTEND(bugprone-branch-clone)
    }
};

DEVICE void prefetch(const void *address) {
    asm volatile("prefetch.global.L2 [%0];" : : "l"(address));
}

DEVICE void prefetch_plane(const fwr_stitch_args &a, int index, int plane) {
    const fwr_source_box box = fwr_source_box_of(&a, index, plane);

    FWR_LANE_STRIDED (y, box.rows) {
        const uint8_t *start = box.first + (size_t)y * box.stride;

#pragma unroll 1
        for (int at = -(int)((uintptr_t)start % LINE_BYTES); at < box.bytes; at += LINE_BYTES)
            prefetch(start + at);
    }
}

/* Asks L2 for what a later tile reads, which hides the latency of DRAM. The warps of the first rows
 * of cells take a plane each. */
template <class V> DEVICE void prefetch_tile(const fwr_stitch_args &a, int index, int row) {
    const int vertex = FWR_LANE * LINE_BYTES / sizeof(fwr_vertex);

    if (row == 1 && index < a.plan.tile_count && vertex < FWR_TILE_VERTICES) {
        prefetch(a.mesh.vertices + fwr_layer_start(&a.plan, index, 0) + vertex);
        prefetch(a.mesh.tiles + min(index + TILES_AHEAD, a.plan.tile_count - 1));
    }
    if (row < V::MAX_PLANES)
        prefetch_plane(a, index, row);
}

/* The grid goes across a face, down it, and over the faces. */
template <class V> DEVICE void paint_cells(const fwr_stitch_args &a) {
    constexpr int PARTS = FWR_TILE_ROWS / FWR_WARP_ROWS;
    __shared__ typename cell_writer<V>::staging staged[FWR_WARP_ROWS];
    const int warp = threadIdx.x / FWR_WARP_SIZE, shift = a.plan.cell_shift;
    const int column = FWR_LANE / 4, row = blockIdx.y % PARTS * FWR_WARP_ROWS + warp;
    const cell own = {(int)((blockIdx.z * gridDim.y + blockIdx.y) / PARTS * gridDim.x + blockIdx.x),
                      row * FWR_TILE_COLUMNS + column};
    const unsigned layers = __ldg(&a.mesh.tiles[own.tile].cells[own.number]);
    fwr_tile_area area = fwr_tile_area_at(&a.plan, blockIdx.z, blockIdx.x, blockIdx.y / PARTS);

    area.x += column << shift, area.width = min(area.width - (column << shift), 1 << shift);
    area.y += row << shift, area.height -= row << shift;
    if (area.width <= 0 || layers == FWR_TRACED_CELL)
        area.height = 0;

    prefetch_tile<V>(a, own.tile + TILES_AHEAD, row);
    if (__any_sync(ALL_LANES, area.height > 0))
        painter<V>{a, own, cell_writer<V>(a, staged[warp], area)}.paint(
            area.height > 0 ? layers : 0, area.height > 0);
}

#define WARP_KERNEL(name, ...)                                                 \
    extern "C" __global__ void __launch_bounds__(FWR_WARP_ROWS *FWR_WARP_SIZE, \
                                                 WARPS_PER_SM / FWR_WARP_ROWS) \
        fwr_warp_##name(const __grid_constant__ fwr_stitch_args args) {        \
        paint_cells<variant<__VA_ARGS__>>(args);                               \
    }

#define WARP_KERNELS(name, ...)                           \
    WARP_KERNEL(name##_linear, __VA_ARGS__, LINEAR)       \
    WARP_KERNEL(name##_corrected, __VA_ARGS__, CORRECTED) \
    WARP_KERNEL(name##_cubic, __VA_ARGS__, CUBIC)         \
    WARP_KERNEL(name##_general, __VA_ARGS__, GENERAL)

WARP_KERNELS(444, 0, 0, 0)
WARP_KERNELS(422, 1, 0, 0)
WARP_KERNELS(420, 1, 1, 0)
WARP_KERNELS(nv12, 1, 1, 1)
WARP_KERNELS(p010, 1, 1, 2)
