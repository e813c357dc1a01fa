/* Whether matches are enough to hold a rig together. */
#ifndef FWR_RIG_CALIBRATE_CONNECTIVITY_H
#define FWR_RIG_CALIBRATE_CONNECTIVITY_H

#include "rig/calibrate/parameters.h"

/* The first lens that is being fitted and that the matches do not pin down; -1 if there is none. */
int fwr_find_unconstrained_lens(const fwr_rig *rig, const fwr_bundle_parameters *parameters,
                                const fwr_matches *matches);

#endif
