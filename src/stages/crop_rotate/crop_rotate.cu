/* Crop, flip and rotate on CUDA.
 *
 * A block loads the input region of its tile into shared memory, unchanged. Each lane then gathers
 * its four bytes of each output row from there. So all accesses to device memory are aligned and
 * coalesced, whatever the direction, the offset and the size of an element. */
#include "stages/crop_rotate/plan.h"
#include "stages/filter/words.cuh"

constexpr int TILE = FWR_CROP_ROTATE_TILE;
constexpr int THREADS = FWR_WARP * FWR_CROP_ROTATE_WARPS;
constexpr int LOAD = 16; /* bytes */

/* The largest region has a tile's rows and, with partial elements at both ends, two more loads in
 * each. */
constexpr int MAX_LOADS = TILE * (TILE / LOAD + 2);

/* Where a row of the region begins, in bytes. The padding avoids bank conflicts between the rows
 * that a warp reads together, whether they are one or four apart. */
FWR_DEVICE int row_start(int row, int row_loads) {
    return row * (row_loads * LOAD + 4) + row / FWR_WARP * 4;
}

/* The lowest of the `count` positions that start at `first` and go by `step`. */
FWR_DEVICE int lowest(int first, int step, int count) {
    return step > 0 ? first : first - count + 1;
}

extern "C" __global__ void __launch_bounds__(THREADS)
    crop_rotate_tiles(const __grid_constant__ fwr_crop_rotate_args a) {
    __shared__ uint32_t region[MAX_LOADS * LOAD / 4 + TILE + TILE / FWR_WARP];
    const fwr_crop_rotate_plan &plan = a.plan;
    const int index = fwr_plane_of_band(&plan.bands, blockIdx.y);
    const fwr_crop_rotate_plane &plane = plan.plane[index];
    const int size = plane.element_bytes;
    const int left = blockIdx.x * TILE, right = min(left + TILE, plane.width * size);
    const int top = (blockIdx.y - plan.bands.first[index]) * TILE;

    if (left >= right)
        return;

    /* The tile in elements, and then the input region: its first element, and its extent. */
    const int column = left / size, columns = (right - 1) / size - column + 1;
    const int rows = min(TILE, plane.height - top);
    const int x = plane.x + plan.step_x * (plan.transpose ? top : column);
    const int y = plane.y + plan.step_y * (plan.transpose ? column : top);
    const int width = plan.transpose ? rows : columns, height = plan.transpose ? columns : rows;
    const int region_left = lowest(x, plan.step_x, width),
              region_top = lowest(y, plan.step_y, height);
    const int first_load = region_left * size / LOAD;
    const int row_loads = FWR_DIV_UP((region_left + width) * size, LOAD) - first_load;

    constexpr int ITERATIONS = MAX_LOADS / THREADS;
    const int reciprocal = FWR_DIV_UP(1 << 20, row_loads);
    uint32_t loaded[ITERATIONS][4];
    int target[ITERATIONS];

    FWR_UNROLL
    for (int iteration = 0; iteration < ITERATIONS; iteration++) {
        const int n = iteration * THREADS + threadIdx.y * FWR_WARP + threadIdx.x;
        const int row = n * reciprocal >> 20, load = n - row * row_loads;

        target[iteration] = row < height ? (row_start(row, row_loads) + load * LOAD) / 4 : -1;
        if (row < height)
            fwr_load_words(fwr_planes_row(&a.from, index, region_top + row), first_load + load,
                           loaded[iteration]);
    }
    FWR_UNROLL
    for (int i = 0; i < ITERATIONS * 4; i++) {
        if (target[i / 4] >= 0)
            region[target[i / 4] + i % 4] = loaded[i / 4][i % 4];
    }
    __syncthreads();

    const auto across = [&](int steps) {
        return (x + plan.step_x * steps) * size - first_load * LOAD;
    };
    const auto down = [&](int steps) {
        return row_start(y + plan.step_y * steps - region_top, row_loads);
    };
    const int word = left / 4 + threadIdx.x;
    const int size_reciprocal = FWR_DIV_UP(1 << 16, size);
    int offset[4];

    if (4 * word >= right)
        return;
    FWR_UNROLL
    for (int i = 0; i < 4; i++) {
        const int byte = min(4 * word + i, right - 1) - column * size;
        const int element = byte * size_reciprocal >> 16;

        offset[i] = (plan.transpose ? down(element) : across(element)) + byte - element * size;
    }

#pragma unroll 4
    for (int row = threadIdx.y; row < rows; row += FWR_CROP_ROTATE_WARPS) {
        const uint8_t *bytes = (const uint8_t *)region + (plan.transpose ? across(row) : down(row));

        ((uint32_t *)fwr_planes_row(&a.to, index, top + row))[word] =
            bytes[offset[0]] | bytes[offset[1]] << 8 | bytes[offset[2]] << 16 |
            (uint32_t)bytes[offset[3]] << 24;
    }
}
