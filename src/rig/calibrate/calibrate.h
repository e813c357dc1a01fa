/* Calibrates a rig from its images. */
#ifndef FWR_RIG_CALIBRATE_CALIBRATE_H
#define FWR_RIG_CALIBRATE_CALIBRATE_H

#include "rig/calibrate/pyramid.h"

#include <frameweir/calibrate.h>

/* Changes `rig`, which starts as a copy of `initial`; both have the sizes of `images`. The result
 * is the same for a thread pool of any size. */
fwr_status fwr_calibrate(fwr_thread_pool *thread_pool, const fwr_pyramid_set *images,
                         const fwr_rig *initial, const fwr_log *log, fwr_rig *rig,
                         fwr_calibration *result);

#endif
