/* The parameters of a bundle adjustment: which ones of which lenses are free, and which are
 * shared. */
#ifndef FWR_RIG_CALIBRATE_PARAMETERS_H
#define FWR_RIG_CALIBRATE_PARAMETERS_H

#include "rig/calibrate/control_points.h"
#include "rig/lens_inverse.h"

/* Three of rotation, the field of view, three of radial distortion and two of the centre shift. */
#define FWR_LENS_PARAMETERS 9

/* The step of a forward difference, in units of the parameter's sigma. */
#define FWR_DIFFERENCE_STEP 1e-3

/* The overlaps leave the problem underdetermined: two lenses back to back fit equally well when one
 * is wider and the other narrower. So each unknown also has a weak prior at its initial value. */
typedef struct fwr_bundle_parameters {
    int lens_count, unknown_count;
    fwr_lens initial[FWR_RIG_MAX_LENSES];
    int unknown[FWR_RIG_MAX_LENSES][FWR_LENS_PARAMETERS];  /* its index; -1 for a fixed parameter */
    double sigma[FWR_RIG_MAX_LENSES][FWR_LENS_PARAMETERS]; /* the standard deviation of the prior */
    double values[FWR_RIG_MAX_LENSES * FWR_LENS_PARAMETERS]; /* in sigmas from the initial value */
} fwr_bundle_parameters;

/* `centre_known` marks the lenses whose centre comes from their image circle. Lenses without
 * candidates in `matches` are fixed, and so is the orientation of the first lens that has some. */
void fwr_bundle_parameters_init(fwr_bundle_parameters *parameters, const fwr_rig *rig,
                                const bool *centre_known, const fwr_matches *matches);

/* False for a fixed lens. */
bool fwr_bundle_lens_is_free(const fwr_bundle_parameters *parameters, int lens);

/* A lens at these values. FWR_DIFFERENCE_STEP is added to the parameter `perturbed`, unless that is
 * -1. */
fwr_lens_inverse fwr_bundle_lens_at(const fwr_bundle_parameters *parameters, const double *values,
                                    int index, int perturbed);

#endif
