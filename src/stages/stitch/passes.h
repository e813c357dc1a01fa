/* The passes that come before the warp, in their order, for both devices. */
#ifndef FWR_STAGES_STITCH_PASSES_H
#define FWR_STAGES_STITCH_PASSES_H

#include "stages/stitch/analysis/bands.h"
#include "stages/stitch/analysis/cut.h"
#include "stages/stitch/warp/mesh.h"

typedef union fwr_read_work {
    fwr_strip_work strip;
    fwr_highlight_work highlights;
} fwr_read_work;

typedef union fwr_solve_work {
    fwr_gain_work gains;
    fwr_cut_work cut;
} fwr_solve_work;

/* All that reads the lenses' frames: the columns, and then the parts of each lens. */
FWR_INLINE void fwr_pass_read(const fwr_stitch_args *a, int item, fwr_read_work *w) {
    const int columns = a->plan.seams.bin_count * FWR_BIN_COLUMNS;

    if (item < columns)
        fwr_read_column(a, item, &w->strip);
    else
        fwr_count_highlights(a, item - columns, &w->highlights);
}

/* The gains, and then the segments of the cuts. */
FWR_INLINE void fwr_pass_solve(const fwr_stitch_args *a, int item, fwr_solve_work *w) {
    if (item == 0)
        fwr_update_gains(&a->plan, &w->gains);
    else
        fwr_route_cut(&a->plan, item - 1, &w->cut);
}

/* Each has its name, for fwr_pass_NAME(), and the type of an item's scratch memory. */
#define FWR_PASSES(X)          \
    X(read, fwr_read_work)     \
    X(costs, fwr_cost_work)    \
    X(gather, fwr_gather_work) \
    X(select, fwr_select_work) \
    X(align, fwr_align_work)   \
    X(fit, fwr_no_work)        \
    X(solve, fwr_solve_work)   \
    X(residual, fwr_no_work)   \
    X(bands, fwr_band_work)    \
    X(mesh, fwr_mesh_work)

#endif
