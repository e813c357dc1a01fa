/* Measures the rim of a fisheye's image circle, where the image darkens, takes on a colour or shows
 * the housing. */
#ifndef FWR_RIG_CALIBRATE_RIM_H
#define FWR_RIG_CALIBRATE_RIM_H

#include "rig/calibrate/pyramid.h"
#include "rig/model.h"

/* Pixels to subtract from the radius of a circular lens's crop. `model` is that of `rig`, whose
 * lenses are aligned already. Leaves some of every overlap, even if the other lens is cropped
 * too. */
double fwr_rim_width(fwr_thread_pool *thread_pool, const fwr_pyramid_set *images,
                     const fwr_rig *rig, const fwr_rig_model *model, int lens);

#endif
