/* The shape of the warp's launch: a block paints a part of a tile, with a warp for each row of
 * cells. */
#ifndef FWR_STAGES_STITCH_WARP_LAUNCH_H
#define FWR_STAGES_STITCH_WARP_LAUNCH_H

#include "stages/stitch/plan/plan.h"

#define FWR_WARP_THREADS 128

/* The width of a part, in chroma sites: those of a tile with the smallest cells. */
#define FWR_WARP_SITES (FWR_TILE_COLUMNS << FWR_MIN_CELL_SHIFT >> 1)

/* A tile has 1 << this parts. */
FWR_INLINE int fwr_warp_part_shift(const fwr_stitch_plan *plan) {
    return plan->cell_shift - FWR_MIN_CELL_SHIFT + 1 - plan->picture.shift_x;
}

#endif
