/* Checks that matches constrain every lens of a rig. */
#ifndef FWR_RIG_CALIBRATE_CONNECTIVITY_H
#define FWR_RIG_CALIBRATE_CONNECTIVITY_H

#include "rig/calibrate/parameters.h"

/* The first free lens whose matches are too few, too clustered or not connected to the other
 * lenses; -1 if there is none. */
int fwr_find_unconstrained_lens(const fwr_rig *rig, const fwr_bundle_parameters *parameters,
                                const fwr_matches *matches);

#endif
