/* The warp on the CPU device. */
#ifndef FWR_STAGES_STITCH_WARP_CPU_H
#define FWR_STAGES_STITCH_WARP_CPU_H

#include "stages/stitch/plan/plan.h"

/* Paints one tile of the picture from the mesh, its traced cells included. With `next`, the mesh
 * has the following tile too, whose source is prefetched. */
void fwr_warp_tile(const fwr_stitch_args *args, int tile, bool next);

#endif
