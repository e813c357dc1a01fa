/* Chooses the picture that a rig is stitched into. */
#ifndef FWR_RIG_WARP_CANVAS_H
#define FWR_RIG_WARP_CANVAS_H

#include "rig/warp/geometry.h"

/* The window of the rig's panorama, at `width` by `height`; zero is the default for either. A size
 * of 2:1 gives the whole sphere if the rig's panorama has another shape, and any other stretches.
 * `rig` is fitted to the footage. Says in the log what the user may not expect. */
fwr_status fwr_panorama_window(const fwr_rig *rig, int width, int height, const fwr_log *log,
                               fwr_window *window);

#endif
