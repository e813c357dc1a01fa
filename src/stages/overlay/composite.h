/* The arithmetic of laying colours over a frame of any format, in C and in CUDA. It works on the
 * samples as they are coded, and changes only those that something covers. */
#ifndef FWR_STAGES_OVERLAY_COMPOSITE_H
#define FWR_STAGES_OVERLAY_COMPOSITE_H

#include "stages/convert/sample_layout.h"

#define FWR_TEXEL_MAX 65535.0F

enum {
    FWR_COPY_RUN = 16 /* bytes that a CUDA thread copies */
};

/* The frame's own three channels, as shares of their highest code and multiplied by alpha; then
 * alpha. All are from 0 to 1. */
typedef struct __attribute__((aligned(16))) fwr_paint {
    float c[4];
} fwr_paint;

/* The same, from 0 to FWR_TEXEL_MAX. */
typedef struct __attribute__((aligned(8))) fwr_texel {
    uint16_t c[4];
} fwr_texel;

typedef struct fwr_sprite {
    fwr_texel *texels; /* row by row */
    int width, height;
} fwr_sprite;

/* `to` is a copy of `from` before anything is painted on it. */
typedef struct fwr_composite {
    fwr_planes from, to;
    int row_bytes[FWR_FILTER_PLANES], rows[FWR_FILTER_PLANES];
    fwr_sample_layout layout;
    int width, height;
    int shift_x, shift_y; /* of chroma */
    int unused;
} fwr_composite;

/* The pixels that share a chroma sample. */
typedef struct fwr_block {
    int left, top, width, height;
} fwr_block;

FWR_INLINE fwr_block fwr_block_at(const fwr_composite *frame, int column, int row) {
    const int left = column << frame->shift_x, top = row << frame->shift_y;
    const fwr_block block = {left, top, FWR_MIN(1 << frame->shift_x, frame->width - left),
                             FWR_MIN(1 << frame->shift_y, frame->height - top)};

    return block;
}

FWR_INLINE void fwr_paint_add(fwr_paint *sum, fwr_paint paint, float weight) {
    for (int c = 0; c < 4; c++)
        sum->c[c] += weight * paint.c[c];
}

FWR_INLINE fwr_texel fwr_texel_of(fwr_paint paint) {
    fwr_texel texel;

    for (int c = 0; c < 4; c++) // NOLINTNEXTLINE(bugprone-incorrect-roundings): not negative
        texel.c[c] = (uint16_t)(fwr_clamp_to(paint.c[c], 1) * FWR_TEXEL_MAX + 0.5F);
    return texel;
}

/* Transparent outside the sprite. */
FWR_INLINE fwr_paint fwr_sprite_at(const fwr_sprite *sprite, int x, int y) {
    fwr_paint paint = {{0, 0, 0, 0}};

    if (x >= 0 && y >= 0 && x < sprite->width && y < sprite->height) {
        const fwr_texel texel = sprite->texels[(size_t)y * sprite->width + x];

        for (int c = 0; c < 4; c++)
            paint.c[c] = (float)texel.c[c] * (1 / FWR_TEXEL_MAX);
    }
    return paint;
}

/* Lays a paint over each pixel of a block; they are in rows of two. The block's chroma becomes the
 * mean of its pixels'. Loops over a block have fixed bounds, so that its paints stay in registers.
 */
FWR_INLINE void fwr_composite_block(const fwr_composite *frame, fwr_block block,
                                    const fwr_paint paints[4]) {
    const fwr_sample_layout *layout = &frame->layout;
    fwr_paint laid = {{0, 0, 0, 0}};
    float kept = 0;

    for (int pixel = 0; pixel < 4; pixel++) {
        const int i = pixel % 2, j = pixel / 2;

        if (i >= block.width || j >= block.height)
            continue;

        const fwr_paint paint = paints[pixel];
        const int x = block.left + i, y = block.top + j;
        const float below = fwr_channel_read(&frame->from, layout, FWR_ALPHA, x, y);
        const float shows = below / layout->max * (1 - paint.c[FWR_ALPHA]);
        const float alpha = paint.c[FWR_ALPHA] + shows;

        fwr_paint_add(&laid, paint, 1);
        kept += shows;
        if (paint.c[FWR_ALPHA] > 0) {
            const float old = fwr_channel_read(&frame->from, layout, 0, x, y);

            fwr_channel_write(&frame->to, layout, 0, x, y,
                              (paint.c[0] * layout->max + old * shows) / alpha);
            fwr_channel_write(&frame->to, layout, FWR_ALPHA, x, y, alpha * layout->max);
        }
    }

    const int column = block.left >> frame->shift_x, row = block.top >> frame->shift_y;
    for (int c = 1; c < 3 && laid.c[FWR_ALPHA] > 0; c++) {
        const float old = fwr_channel_read(&frame->from, layout, c, column, row);

        fwr_channel_write(&frame->to, layout, c, column, row,
                          (laid.c[c] * layout->max + old * kept) / (laid.c[FWR_ALPHA] + kept));
    }
}

#endif
