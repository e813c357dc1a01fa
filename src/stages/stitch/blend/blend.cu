/* The blend stage's kernels, in the order of a frame. Their arithmetic is shared with the CPU. */
#include "stages/stitch/blend/graft.h"
#include "stages/stitch/blend/launches.h"
#include "stages/stitch/blend/light.h"
#include "stages/stitch/blend/route.h"

#define KERNEL(threads) extern "C" __global__ void __launch_bounds__(threads)

KERNEL(FWR_CELL_THREADS) fwr_blend_read(const __grid_constant__ fwr_blend_args job) {
    const int cell = (int)(blockIdx.x * blockDim.x + threadIdx.x);

    if (cell == 0)
        fwr_blend_tick(&job);
    if (cell < job.plan.overlaps.slot_count * FWR_SEAM_ROWS)
        fwr_cell_read(&job, cell);
}

/* A block for each seam, and then three for each lens, since both leave most of the GPU idle. */
KERNEL(FWR_SEAM_COLUMNS) fwr_blend_gauge(const __grid_constant__ fwr_blend_args job) {
    __shared__ fwr_headroom_work work;
    const int channel = (int)blockIdx.x - job.plan.overlaps.seam_count;

    if (channel < 0)
        fwr_seam_gauge(&job.plan, (int)blockIdx.x, &work.totals);
    else
        fwr_lens_headroom(&job, channel / 3, channel % 3, &work);
}

KERNEL(FWR_SEAM_COLUMNS) fwr_blend_price(const __grid_constant__ fwr_blend_plan plan) {
    fwr_route_price(&plan, (int)blockIdx.x, (int)threadIdx.x, (int)blockIdx.y);
}

KERNEL(FWR_SEAM_COLUMNS) fwr_blend_route(const __grid_constant__ fwr_blend_plan plan) {
    __shared__ fwr_route_work work;

    fwr_seam_route(&plan, (int)blockIdx.x, &work);
}

KERNEL(FWR_RIG_MAX_LENSES) fwr_blend_light(const __grid_constant__ fwr_blend_plan plan) {
    __shared__ fwr_light_work work;

    fwr_light_update(&plan, &work);
}

KERNEL(FWR_SEAM_COLUMNS) fwr_blend_bands(const __grid_constant__ fwr_blend_plan plan) {
    __shared__ fwr_bands_work work;

    fwr_seam_bands(&plan, (int)blockIdx.x, &work);
}

KERNEL(FWR_NODE_THREADS) fwr_blend_nodes(const __grid_constant__ fwr_blend_plan plan) {
    const int node = (int)(blockIdx.x * blockDim.x + threadIdx.x);

    if (node < plan.overlaps.node_count)
        fwr_node_tone(&plan, node);
}

/* Samples that are loaded and stored at once. Rows are padded, so they may reach past the image. */
template <typename sample, int count> struct alignas(count * sizeof(sample)) run {
    sample at[count];
};

template <typename row>
static __device__ __forceinline__ row &run_at(const fwr_yuv_planes &planes, int plane, int x,
                                              int y) {
    return ((row *)(planes.data[plane] + (size_t)y * planes.stride[plane]))[x / FWR_TONE_WIDTH];
}

/* `planes` is 1 for grey and 2 where chroma is interleaved. */
template <typename sample, int planes, int shift_x, int shift_y>
static __device__ __forceinline__ void tone(const fwr_blend_args &job) {
    constexpr int bytes = sizeof(sample), sites = FWR_TONE_WIDTH >> shift_x;
    constexpr int step = planes == 2 ? 2 : 1, chroma_rows = 2 >> shift_y;
    using luma_run = run<sample, FWR_TONE_WIDTH>;
    using chroma_run = run<sample, sites * step>;

    const fwr_blend_plan &plan = job.plan;
    const fwr_mesh mesh = plan.overlaps.meshes[blockIdx.z];
    const int x = mesh.left + (int)(blockIdx.x * blockDim.x + threadIdx.x) * FWR_TONE_WIDTH;
    const int y = mesh.top + (int)(blockIdx.y * blockDim.y + threadIdx.y) * 2;

    if (x >= mesh.right || y >= mesh.bottom)
        return;

    /* The last row of an odd height stands in for the one below it. */
    const int rows[2] = {y, min(y + 1, mesh.height - 1)};
    const fwr_yuv_planes &from = job.sources[blockIdx.z];
    luma_run luma[2], toned[2];
    chroma_run chroma[chroma_rows][2];

    for (int r = 0; r < 2; r++)
        luma[r] = run_at<luma_run>(from, 0, x, rows[r]);
    if (x + FWR_TONE_WIDTH > mesh.width) {
        /* So does the last column, or the padding would count towards its chroma. */
#pragma unroll
        for (int i = 2; i < 2 * FWR_TONE_WIDTH; i++) {
            if (x + i / 2 >= mesh.width)
                luma[i % 2].at[i / 2] = luma[i % 2].at[i / 2 - 1];
        }
    }
    for (int r = 0; r < chroma_rows; r++) {
        for (int plane = 1; plane < planes; plane++)
            chroma[r][plane - 1] = run_at<chroma_run>(from, plane, x, rows[r] >> shift_y);
    }

    const fwr_mix mix = plan.light->mixes[blockIdx.z];
    const fwr_yuv_planes to = plan.corrected[blockIdx.z];
    const int column = (x - mesh.left) >> mesh.shift;
    const float down = fwr_in_nodes(&mesh, (float)(y + 1 - mesh.top));
    const float across = fwr_in_nodes(&mesh, (float)(x + 1 - mesh.left)) - (float)column;
    const fwr_tone left = fwr_tone_on_column(plan.tones, &mesh, column, down);
    const fwr_tone right = fwr_tone_on_column(plan.tones, &mesh, column + 1, down);
    const fwr_tone tones[2] = {fwr_tone_between(left, right, across),
                               fwr_tone_between(left, right, across + fwr_in_nodes(&mesh, 2))};
    const float black = plan.coding.black;

#pragma unroll
    for (int i = 0; i < chroma_rows * sites; i++) {
        const int r = i / sites, site = i % sites;
        const fwr_tone &tone = tones[(site << shift_x) / 2];
        sample *uv[2] = {&chroma[r][0].at[site * step],
                         &chroma[r][planes == 3].at[site * step + step - 1]};
        fwr_colour yuv = {{0, 0, 0}};
        const float dither = fwr_dither(x + (site << shift_x), y, bytes);
        float sum = 0;

        for (int c = 1; c < 3 && planes > 1; c++)
            yuv.c[c] = fwr_level_of(*uv[c - 1], bytes) - 128;
#pragma unroll
        for (int k = 0; k < 1 << (shift_x + shift_y); k++) {
            const int row = r + (k >> shift_x), at = (site << shift_x) + (k & shift_x);

            yuv.c[0] = fwr_level_of(luma[row].at[at], bytes) - black;
            sum += yuv.c[0];
            toned[row].at[at] = (sample)fwr_sample_for(
                black + fwr_toned(mix.row[0], yuv, tone.gain, tone.offset.c[0] + dither,
                                  fwr_ceiling(&plan.coding, 0)),
                bytes);
        }
        yuv.c[0] = sum / (1 << (shift_x + shift_y));
        for (int c = 1; c < 3 && planes > 1; c++)
            *uv[c - 1] = (sample)fwr_sample_for(128 + fwr_toned(mix.row[c], yuv, tone.gain,
                                                                tone.offset.c[c] + dither,
                                                                fwr_ceiling(&plan.coding, c)),
                                                bytes);
    }

    for (int r = 0; r < 2; r++)
        run_at<luma_run>(to, 0, x, rows[r]) = toned[r];
    for (int r = 0; r < chroma_rows; r++) {
        for (int plane = 1; plane < planes; plane++)
            run_at<chroma_run>(to, plane, x, rows[r] >> shift_y) = chroma[r][plane - 1];
    }
}

#define TONE_KERNEL(name, ...)                         \
    KERNEL(FWR_TONE_THREADS_X *FWR_TONE_THREADS_Y)     \
    name(const __grid_constant__ fwr_blend_args job) { \
        tone<__VA_ARGS__>(job);                        \
    }

TONE_KERNEL(fwr_tone_nv12, uint8_t, 2, 1, 1)
TONE_KERNEL(fwr_tone_p010, uint16_t, 2, 1, 1)
TONE_KERNEL(fwr_tone_i420, uint8_t, 3, 1, 1)
TONE_KERNEL(fwr_tone_i422, uint8_t, 3, 1, 0)
TONE_KERNEL(fwr_tone_i444, uint8_t, 3, 0, 0)
TONE_KERNEL(fwr_tone_grey, uint8_t, 1, 0, 0)
TONE_KERNEL(fwr_tone_yuv420p16, uint16_t, 3, 1, 1)
TONE_KERNEL(fwr_tone_yuv422p16, uint16_t, 3, 1, 0)
TONE_KERNEL(fwr_tone_yuv444p16, uint16_t, 3, 0, 0)
TONE_KERNEL(fwr_tone_grey16, uint16_t, 1, 0, 0)

KERNEL(FWR_GRAFT_THREADS) fwr_blend_graft(const __grid_constant__ fwr_blend_args job) {
    __shared__ fwr_graft_work work;

    fwr_graft(&job, (int)blockIdx.x, &work);
}
