/* Finds a fisheye's image circle. */
#ifndef FWR_RIG_CALIBRATE_IMAGE_CIRCLE_H
#define FWR_RIG_CALIBRATE_IMAGE_CIRCLE_H

#include "rig/calibrate/pyramid.h"
#include "rig/lens.h"

typedef struct fwr_circle {
    double x, y, radius;
} fwr_circle;

/* The circle of the lens's crop; without one, the largest around its centre. */
fwr_circle fwr_lens_circle(const fwr_lens *lens);

/* Crops the lens to whole pixels inside the circle. */
void fwr_lens_set_circle(fwr_lens *lens, fwr_circle circle);

/* Searches for the image circle near the edge of the lens's crop. If there is one, moves the lens's
 * centre to the circle's, unless a factory has put it close to that, crops to the part that the
 * image holds, and returns true. */
bool fwr_find_image_circle(fwr_thread_pool *thread_pool, const fwr_pyramid_set *images,
                           fwr_rig *rig, int lens);

#endif
