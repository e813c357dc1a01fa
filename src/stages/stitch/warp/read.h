/* Reads a lens all over a row of cells, on the CPU, by the plan's filter. */
#ifndef FWR_STAGES_STITCH_WARP_READ_H
#define FWR_STAGES_STITCH_WARP_READ_H

#include "stages/stitch/plan/cells.h"

/* As fwr_read_filtered() at each sample of the grid, and for plane 1 in both U and V. The reads'
 * `places` are points of the image. */
void fwr_read_cells(const fwr_stitch_plan *plan, const fwr_source *source, int plane,
                    const fwr_cell_reads *reads);

#endif
