/* Overlays on CUDA. The frame is copied, and a thread then paints each chroma sample and the pixels
 * that share it. */
#include "stages/overlay/nadir.h"
#include "stages/overlay/overlay.h"

static __device__ int2 thread_position() {
    return make_int2(blockIdx.x * blockDim.x + threadIdx.x, blockIdx.y * blockDim.y + threadIdx.y);
}

/* A pool's rows are aligned, and their padding may be read and written. */
extern "C" __global__ void copy_frame(const __grid_constant__ fwr_composite frame) {
    static_assert(sizeof(uint4) == FWR_COPY_RUN, "a thread copies one vector");
    const int2 at = thread_position();

    for (int plane = 0; plane < FWR_FILTER_PLANES; plane++) {
        if (at.x * FWR_COPY_RUN < frame.row_bytes[plane] && at.y < frame.rows[plane])
            ((uint4 *)fwr_planes_row(&frame.to, plane, at.y))[at.x] =
                ((const uint4 *)fwr_planes_row(&frame.from, plane, at.y))[at.x];
    }
}

extern "C" __global__ void overlay(const __grid_constant__ fwr_overlay_args args) {
    const int2 at = thread_position();
    const fwr_block block =
        fwr_block_at(&args.frame, args.first_column + at.x, args.first_row + at.y);
    fwr_paint paints[4] = {{{0}}};

    if (at.x >= args.columns || at.y >= args.rows)
        return;
    for (int pixel = 0; pixel < 4; pixel++) {
        const int i = pixel % 2, j = pixel / 2;

        if (i < block.width && j < block.height)
            paints[pixel] =
                fwr_sprite_at(&args.sprite, block.left + i - args.x, block.top + j - args.y);
    }
    fwr_composite_block(&args.frame, block, paints);
}

extern "C" __global__ void nadir_sample(const __grid_constant__ fwr_nadir_args args) {
    const int2 at = thread_position();

    if (at.x < FWR_BLUR_CELLS && at.y < FWR_BLUR_CELLS)
        fwr_nadir_sample_cell(&args, at.x, at.y);
}

extern "C" __global__ void nadir_blur(const __grid_constant__ fwr_nadir_args args) {
    const int2 at = thread_position();

    if (at.x < FWR_BLUR_CELLS && at.y < FWR_BLUR_CELLS)
        fwr_nadir_blur_cell(&args, at.x, at.y);
}

extern "C" __global__ void nadir_paint(const __grid_constant__ fwr_nadir_args args) {
    const int2 at = thread_position();
    const fwr_block block = fwr_block_at(&args.frame, at.x, at.y);
    fwr_xy columns[2], rows[2];
    fwr_paint paints[4] = {{{0}}};
    bool covered = false;

    if (block.width <= 0 || block.height <= 0)
        return;
    for (int i = 0; i < 2; i++) {
        columns[i] = fwr_nadir_line(&args, 0, block.left + i);
        rows[i] = fwr_nadir_line(&args, 1, block.top + i);
    }

    const int face = fwr_nadir_face(&args, block.left, block.top);
    for (int pixel = 0; pixel < 4; pixel++) {
        const int i = pixel % 2, j = pixel / 2;

        if (i >= block.width || j >= block.height)
            continue;

        const fwr_ray ray = fwr_geometry_crossing(&args.geometry, face, columns[i], rows[j]);
        paints[pixel] = fwr_sprite_read_point(&args.sprite, fwr_nadir_locate(&args, ray));
        covered |= paints[pixel].c[FWR_ALPHA] > 0;
    }
    if (covered)
        fwr_composite_block(&args.frame, block, paints);
}
