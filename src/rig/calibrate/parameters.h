/* The unknowns of a calibration: which terms of which lenses are fitted, and which they share. */
#ifndef FWR_RIG_CALIBRATE_PARAMETERS_H
#define FWR_RIG_CALIBRATE_PARAMETERS_H

#include "rig/calibrate/control_points.h"
#include "rig/lens_inverse.h"

/* Three of a turn, the field of view, three of distortion and two of the centre. */
#define FWR_LENS_PARAMETERS 9

/* Leeways by which a term is moved to find a derivative. */
#define FWR_DIFFERENCE_STEP 1e-3

/* Overlaps leave much open: two lenses back to back meet as well when one is wider and the other
 * narrower. So each unknown is also held, weakly, to its first value. */
typedef struct fwr_bundle_parameters {
    int lens_count, unknown_count;
    fwr_lens initial[FWR_RIG_MAX_LENSES];
    int unknown[FWR_RIG_MAX_LENSES][FWR_LENS_PARAMETERS];  /* its index; -1 for a term that stays */
    double sigma[FWR_RIG_MAX_LENSES][FWR_LENS_PARAMETERS]; /* how far off a first value is likely */
    double values[FWR_RIG_MAX_LENSES * FWR_LENS_PARAMETERS]; /* in leeways from the first value */
} fwr_bundle_parameters;

/* `centre_known` tells the lenses whose centre is that of their circle. Lenses that `matches` has
 * no sites for stay as they are, and so does the orientation of the first that it has. */
void fwr_bundle_parameters_init(fwr_bundle_parameters *parameters, const fwr_rig *rig,
                                const bool *centre_known, const fwr_matches *matches);

/* False for a lens that stays as it is. */
bool fwr_bundle_lens_is_free(const fwr_bundle_parameters *parameters, int lens);

/* A lens at these values, with the term `perturbed`, unless that is -1, FWR_DIFFERENCE_STEP
 * further.
 */
fwr_lens_inverse fwr_bundle_lens_at(const fwr_bundle_parameters *parameters, const double *values,
                                    int index, int perturbed);

#endif
