/* Lays a sprite over each frame, pixel for pixel. */
#ifndef FWR_STAGES_OVERLAY_OVERLAY_H
#define FWR_STAGES_OVERLAY_OVERLAY_H

#include "stages/overlay/composite.h"

typedef struct fwr_overlay_args {
    fwr_composite frame;
    fwr_sprite sprite;
    int x, y;                    /* of the sprite's top left pixel, which may lie outside */
    int first_column, first_row; /* of the blocks that it touches */
    int columns, rows;
} fwr_overlay_args;

/* `column` and `row` count from the first. */
FWR_INLINE void fwr_overlay_block(const fwr_overlay_args *args, int column, int row) {
    const fwr_block block =
        fwr_block_at(&args->frame, args->first_column + column, args->first_row + row);
    fwr_paint paints[4] = {{{0}}};

    for (int pixel = 0; pixel < 4; pixel++) {
        const int i = pixel % 2, j = pixel / 2;

        if (i >= block.width || j >= block.height)
            continue;
        paints[pixel] =
            fwr_sprite_at(&args->sprite, block.left + i - args->x, block.top + j - args->y);
    }
    fwr_composite_block(&args->frame, block, paints);
}

#ifndef __CUDACC__
#include "pipeline/stage.h"

/* Takes the texels of the sprite, which at (x, y) covers some of the frame. */
fwr_status fwr_overlay_create(fwr_device *device, const fwr_video *from, fwr_sprite *sprite, int x,
                              int y, fwr_stage **stage);
#endif

#endif
