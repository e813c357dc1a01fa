/* Whether a rig's lenses fill a view. */
#ifndef FWR_RIG_WARP_COVERAGE_H
#define FWR_RIG_WARP_COVERAGE_H

#include "rig/warp/geometry.h"

/* Whether no lens sees some part of the window, at those angles. It looks at a grid of up to 256 by
 * 256 pixels that includes the edges, so it may miss a gap that is smaller than that grid's cells.
 */
fwr_status fwr_find_gaps(const fwr_rig *rig, const fwr_window *window, const fwr_view *view,
                         bool *found);

#endif
