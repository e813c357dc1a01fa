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

#ifndef __CUDACC__
#include "pipeline/stage.h"

/* Takes the texels of the sprite, which at (x, y) covers some of the frame. */
fwr_status fwr_overlay_create(fwr_device *device, const fwr_video *from, fwr_sprite *sprite, int x,
                              int y, fwr_stage **stage);
#endif

#endif
