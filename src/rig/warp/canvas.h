/* The panorama's canvas: the equirectangular output that a rig's p line describes. */
#ifndef FWR_RIG_WARP_CANVAS_H
#define FWR_RIG_WARP_CANVAS_H

#include "rig/warp/geometry.h"

/* The window of the rig's panorama, at the size in `params`; zero is the default for either side. A
 * size of 2:1 gives the whole sphere if the panorama has another aspect ratio; any other size
 * stretches it. `rig` is fitted to the inputs. Logs a notice where the result may surprise the
 * user. */
fwr_status fwr_panorama_window(const fwr_rig *rig, const fwr_stitch_params *params,
                               const fwr_log *log, fwr_window *window);

fwr_window fwr_whole_sphere(int width, int height);

#endif
