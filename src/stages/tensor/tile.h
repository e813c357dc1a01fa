/* One tile of a tensor, as a CUDA block computes it. It is plain C too, so that it is tested
 * without a GPU.
 *
 * A thread first walks down one column of the frame, and adds each pixel to all the tile's rows. It
 * then takes one column of the tile, and adds up the sums under it. */
#ifndef FWR_STAGES_TENSOR_TILE_H
#define FWR_STAGES_TENSOR_TILE_H

#include "base/block.h"
#include "stages/tensor/arithmetic.h"

enum {
    FWR_TENSOR_THREADS = 256,    /* of a block, and the frame's columns in a chunk */
    FWR_TENSOR_CHUNK_ROWS = 128, /* the frame's rows in a chunk */
    FWR_TENSOR_ROWS = 4,         /* of a tile */
    FWR_TENSOR_TOTAL = 3,        /* the fourth channel of a sum, which adds up its weights */
    FWR_TENSOR_SUMS = 4 * FWR_TENSOR_ROWS
};

/* What all columns have in common in one row of the frame. */
typedef struct __attribute__((aligned(16))) fwr_tile_row {
    float weight[FWR_TENSOR_ROWS];
    fwr_chroma_taps chroma;
} fwr_tile_row;

/* A block's shared memory. */
typedef struct fwr_tensor_tile {
    fwr_tile_row rows[FWR_TENSOR_CHUNK_ROWS];
    float columns[FWR_TENSOR_SUMS][FWR_TENSOR_THREADS];
    float sums[FWR_TENSOR_SUMS][FWR_TENSOR_THREADS];
} fwr_tensor_tile;

/* The kernel's arguments. */
typedef struct fwr_tensor_args {
    fwr_tensor_plan plan;
    int tile_width, reserved;
} fwr_tensor_args;

FWR_INLINE float fwr_tile_sample(const fwr_tensor_plan *plan, int bytes, int c, int x, int y) {
    return fwr_code_load(fwr_sample_address(&plan->from, &plan->layout.channel[c], x, y), bytes,
                         plan->layout.shift);
}

FWR_INLINE float fwr_tile_chroma(const fwr_tensor_plan *plan, int bytes, int c, fwr_chroma_taps x,
                                 fwr_chroma_taps y) {
    const float left = fwr_lerp(fwr_tile_sample(plan, bytes, c, x.before, y.before),
                                fwr_tile_sample(plan, bytes, c, x.before, y.after), y.share);
    const float right = fwr_lerp(fwr_tile_sample(plan, bytes, c, x.after, y.before),
                                 fwr_tile_sample(plan, bytes, c, x.after, y.after), y.share);

    return fwr_lerp(left, right, x.share);
}

FWR_INLINE fwr_tile_row fwr_tile_row_at(const fwr_tensor_plan *plan, int top, int y) {
    fwr_tile_row row;

    for (int r = 0; r < FWR_TENSOR_ROWS; r++)
        row.weight[r] =
            fwr_tensor_weight(&plan->y, plan->bicubic, fwr_tensor_center(&plan->y, top + r), y);
    row.chroma = fwr_tensor_chroma_taps(&plan->y, y);
    return row;
}

/* The vertical pass for the frame's column `x`, which is the chunk's `i`th. */
FWR_INLINE void fwr_tile_filter_column(const fwr_tensor_plan *plan, int bytes, bool subsampled,
                                       fwr_interval rows, int x, int i, fwr_tensor_tile *tile) {
    const fwr_chroma_taps across = fwr_tensor_chroma_taps(&plan->x, x);
    float sums[FWR_TENSOR_SUMS] = {0};

    for (int y = rows.first; y < rows.end; y++) {
        const fwr_tile_row row = tile->rows[y - rows.first];
        float samples[3], pixel[4];

        for (int c = 0; c < 3; c++)
            samples[c] = c && subsampled ? fwr_tile_chroma(plan, bytes, c, across, row.chroma)
                                         : fwr_tile_sample(plan, bytes, c, x, y);
        for (int c = 0; c < 3; c++)
            pixel[c] =
                fwr_tensor_channel(bytes == 4, plan->matrix[c], samples[0], samples[1], samples[2]);
        pixel[FWR_TENSOR_TOTAL] = 1;

        /* An infinite float must not reach the rows in which it has no weight. */
        for (int k = 0; k < FWR_TENSOR_SUMS; k++) {
            if (bytes != 4 || row.weight[k / 4] != 0)
                sums[k] += row.weight[k / 4] * pixel[k % 4];
        }
    }
    for (int k = 0; k < FWR_TENSOR_SUMS; k++)
        tile->columns[k][i] = sums[k];
}

FWR_INLINE void fwr_tile_filter_vertical(const fwr_tensor_plan *plan, fwr_interval rows, int x,
                                         int i, fwr_tensor_tile *tile) {
    const int bytes = plan->layout.bytes;

    if (!plan->x.chroma_shift)
        fwr_tile_filter_column(plan, bytes, false, rows, x, i, tile);
    else if (bytes == 1)
        fwr_tile_filter_column(plan, 1, true, rows, x, i, tile);
    else
        fwr_tile_filter_column(plan, 2, true, rows, x, i, tile);
}

/* Adds a chunk to the tensor's column `x`, which is the tile's `i`th. */
FWR_INLINE void fwr_tile_filter_horizontal(const fwr_tensor_plan *plan, fwr_interval chunk, int x,
                                           int i, fwr_tensor_tile *tile) {
    const fwr_interval taps =
        fwr_intersect(fwr_tensor_window(&plan->x, x, x), chunk.first, chunk.end);
    const float center = fwr_tensor_center(&plan->x, x);
    float sums[FWR_TENSOR_SUMS] = {0};

    for (int tap = taps.first; tap < taps.end; tap++) {
        const float weight = fwr_tensor_weight(&plan->x, plan->bicubic, center, tap);

        for (int k = 0; k < FWR_TENSOR_SUMS; k++)
            sums[k] += weight * tile->columns[k][tap - chunk.first];
    }
    for (int k = 0; k < FWR_TENSOR_SUMS; k++)
        tile->sums[k][i] += sums[k];
}

/* Adds the frame's `columns` by `rows` to the tensor's columns `xs`, in a tile that starts at
 * `left`. */
FWR_INLINE void fwr_tile_add_chunk(const fwr_tensor_plan *plan, fwr_interval columns,
                                   fwr_interval rows, int left, fwr_interval xs,
                                   fwr_tensor_tile *tile) {
    FWR_EACH_THREAD (i, columns.end - columns.first) {
        fwr_tile_filter_vertical(plan, rows, columns.first + i, i, tile);
    }
    FWR_BLOCK_SYNC();
    FWR_EACH_THREAD (i, xs.end - left) {
        if (left + i >= xs.first)
            fwr_tile_filter_horizontal(plan, columns, left + i, i, tile);
    }
    FWR_BLOCK_SYNC();
}

FWR_INLINE void fwr_tile_write_column(const fwr_tensor_plan *plan, int top, int x, int i,
                                      const fwr_tensor_tile *tile) {
    const bool shown = x >= plan->x.first && x < plan->x.end;

    for (int y = top; y < FWR_MIN(top + FWR_TENSOR_ROWS, plan->y.count); y++) {
        uint8_t *to = plan->to + y * plan->y.step + x * plan->x.step;
        const float total = tile->sums[4 * (y - top) + FWR_TENSOR_TOTAL][i];
        const float inverse = total != 0 ? 1 / total : 0;

        for (int c = 0; c < 3; c++) {
            const float sum = tile->sums[4 * (y - top) + c][i];
            const float value = shown && y >= plan->y.first && y < plan->y.end
                                    ? fwr_tensor_limit(plan->layout.bytes == 4, sum * inverse)
                                    : plan->fill[c];

            fwr_tensor_store(plan->element_bytes, to + c * plan->channel_step,
                             value * plan->gain[c] + plan->bias[c]);
        }
    }
}

FWR_INLINE void fwr_tensor_write_tile(const fwr_tensor_args *args, int column, int row,
                                      fwr_tensor_tile *tile) {
    const fwr_tensor_plan *plan = &args->plan;
    const int left = column * args->tile_width, top = row * FWR_TENSOR_ROWS;
    const int width = FWR_MIN(args->tile_width, plan->x.count - left);
    const fwr_interval xs = fwr_tensor_shown(&plan->x, left, width);
    const fwr_interval ys = fwr_tensor_shown(&plan->y, top, FWR_TENSOR_ROWS);

    FWR_EACH_THREAD (i, width) {
        for (int k = 0; k < FWR_TENSOR_SUMS; k++)
            tile->sums[k][i] = 0;
    }
    if (xs.first < xs.end && ys.first < ys.end) {
        const fwr_interval across = fwr_tensor_window(&plan->x, xs.first, xs.end - 1);
        const fwr_interval down = fwr_tensor_window(&plan->y, ys.first, ys.end - 1);

        for (int y = down.first; y < down.end; y += FWR_TENSOR_CHUNK_ROWS) {
            const fwr_interval rows = fwr_intersect(down, y, y + FWR_TENSOR_CHUNK_ROWS);

            FWR_EACH_THREAD (i, rows.end - y) {
                tile->rows[i] = fwr_tile_row_at(plan, top, y + i);
            }
            FWR_BLOCK_SYNC();
            for (int x = across.first; x < across.end; x += FWR_TENSOR_THREADS)
                fwr_tile_add_chunk(plan, fwr_intersect(across, x, x + FWR_TENSOR_THREADS), rows,
                                   left, xs, tile);
        }
    }
    FWR_EACH_THREAD (i, width) {
        fwr_tile_write_column(plan, top, left + i, i, tile);
    }
}

#endif
