/* Crop, flip and rotate on the CPU. */
#include "stages/crop_rotate/cpu.h"

#include "stages/filter/rows.h"

#include <string.h>

enum {
    VECTOR = 16 /* bytes */
};

typedef uint8_t bytes __attribute__((vector_size(VECTOR)));

/* A band of the output, and the input element of its first one. */
typedef struct band {
    uint8_t *to;
    const uint8_t *from;
    ptrdiff_t to_stride;
    ptrdiff_t from_stride; /* negative if the input is read upwards */
    int step_x;
    int width, rows;
} band;

FWR_ROW_INLINE void reverse_row(int size, const uint8_t *restrict last, int count,
                                uint8_t *restrict to) {
    for (int i = 0; i < count; i++) {
        if (size == 2)
            ((fwr_unaligned_u16 *)to)[i] = ((const fwr_unaligned_u16 *)last)[-i];
        else if (size == 4)
            ((fwr_unaligned_u32 *)to)[i] = ((const fwr_unaligned_u32 *)last)[-i];
        else
            memcpy(to + i * size, last - i * size, (size_t)size);
    }
}

/* Interleaves the elements of the low halves of two vectors, and those of the high halves. */
FWR_ROW_INLINE void zip(int size, bytes a, bytes b, bytes *low, bytes *high) {
    if (size == 1) {
        *low = FWR_SHUFFLE(bytes, a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
        *high =
            FWR_SHUFFLE(bytes, a, b, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31);
    } else if (size == 2) {
        *low = FWR_SHUFFLE(bytes, a, b, 0, 1, 16, 17, 2, 3, 18, 19, 4, 5, 20, 21, 6, 7, 22, 23);
        *high =
            FWR_SHUFFLE(bytes, a, b, 8, 9, 24, 25, 10, 11, 26, 27, 12, 13, 28, 29, 14, 15, 30, 31);
    } else {
        *low = FWR_SHUFFLE(bytes, a, b, 0, 1, 2, 3, 16, 17, 18, 19, 4, 5, 6, 7, 20, 21, 22, 23);
        *high =
            FWR_SHUFFLE(bytes, a, b, 8, 9, 10, 11, 24, 25, 26, 27, 12, 13, 14, 15, 28, 29, 30, 31);
    }
}

/* Writes the square at (x, y) whose side fills a vector. Zipping the upper rows with the lower
 * ones transposes it in log2(side) rounds. */
FWR_ROW_INLINE void transpose_square(int size, const band *b, int x, int y) {
    const int side = VECTOR / size;
    const int leftmost = b->step_x > 0 ? y : y + side - 1;
    bytes rows[VECTOR], zipped[VECTOR];

    for (int i = 0; i < side; i++)
        memcpy(&rows[i], b->from + (x + i) * b->from_stride + leftmost * b->step_x * size, VECTOR);
#pragma GCC unroll 4
    for (int round = 1; round < side; round *= 2) {
        for (int i = 0; i < side / 2; i++)
            zip(size, rows[i], rows[i + side / 2], &zipped[2 * i], &zipped[2 * i + 1]);
        for (int i = 0; i < side; i++)
            rows[i] = zipped[i];
    }
    for (int i = 0; i < side; i++)
        memcpy(b->to + (leftmost + i * b->step_x) * b->to_stride + x * size, &rows[i], VECTOR);
}

FWR_ROW_INLINE void transpose_band(int size, const band *b) {
    const bool squares = size <= 4 && VECTOR % size == 0;
    const int side = squares ? VECTOR / size : VECTOR;

    for (int x = 0; x < b->width; x += side) {
        const int end = FWR_MIN(x + side, b->width);
        int y = 0;

        for (; squares && end == x + side && y + side <= b->rows; y += side)
            transpose_square(size, b, x, y);
        for (; y < b->rows; y++) {
            for (int i = x; i < end; i++)
                memcpy(b->to + y * b->to_stride + i * size,
                       b->from + i * b->from_stride + y * b->step_x * size, (size_t)size);
        }
    }
}

FWR_ROW_INLINE void copy_elements(int size, bool transpose, band b) {
    if (transpose) {
        transpose_band(size, &b);
        return;
    }
    for (int y = 0; y < b.rows; y++) {
        if (b.step_x > 0)
            memcpy(b.to + y * b.to_stride, b.from + y * b.from_stride,
                   (size_t)b.width * (size_t)size);
        else
            reverse_row(size, b.from + y * b.from_stride, b.width, b.to + y * b.to_stride);
    }
}

FWR_ROW_INLINE void transform_band(const fwr_crop_rotate_args *args, int number, bool avx2) {
    const fwr_crop_rotate_plan *plan = &args->plan;
    const int index = fwr_plane_of_band(&plan->bands, number);
    const fwr_crop_rotate_plane *plane = &plan->plane[index];
    const int top = (number - plan->bands.first[index]) * FWR_CROP_ROTATE_CPU_BAND;
    const int x = plane->x + (plan->transpose ? plan->step_x * top : 0);
    const int y = plane->y + (plan->transpose ? 0 : plan->step_y * top);
    const band b = {.to = fwr_planes_row(&args->to, index, top),
                    .from = fwr_planes_row(&args->from, index, y) + x * plane->element_bytes,
                    .to_stride = args->to.stride[index],
                    .from_stride = args->from.stride[index] * plan->step_y,
                    .step_x = plan->step_x,
                    .width = plane->width,
                    .rows = FWR_MIN(FWR_CROP_ROTATE_CPU_BAND, plane->height - top)};

    (void)avx2;
    if (plane->element_bytes == 1)
        copy_elements(1, plan->transpose, b);
    else if (plane->element_bytes == 2)
        copy_elements(2, plan->transpose, b);
    else if (plane->element_bytes == 3)
        copy_elements(3, plan->transpose, b);
    else if (plane->element_bytes == 4)
        copy_elements(4, plan->transpose, b);
    else if (plane->element_bytes == 6)
        copy_elements(6, plan->transpose, b);
    else
        copy_elements(8, plan->transpose, b);
}

FWR_SLICE_VARIANTS(transform_band)

void fwr_crop_rotate_on_cpu(const fwr_device *device, fwr_crop_rotate_args *args) {
    fwr_parallel_for(device->thread_pool, args->plan.bands.count,
                     device->avx2 ? transform_band_avx2 : transform_band_plain, args);
}
