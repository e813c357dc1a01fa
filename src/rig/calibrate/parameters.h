/* The unknowns of a calibration: which terms of which lenses are fitted, and which they share. */
#ifndef FWR_RIG_CALIBRATE_PARAMETERS_H
#define FWR_RIG_CALIBRATE_PARAMETERS_H

#include "rig/calibrate/control_points.h"
#include "rig/lens_inverse.h"

/* Three of a turn, the field of view, three of distortion and two of the centre. */
#define FWR_LENS_TERMS 9

/* Leeways by which a term is moved to find a derivative. */
#define FWR_NUDGE 1e-3

/* Overlaps leave much open: two lenses back to back meet as well when one is wider and the other
 * narrower. So each unknown is also held, weakly, to its first value. */
typedef struct fwr_adjuster {
    int lens_count, unknown_count;
    fwr_lens first[FWR_RIG_MAX_LENSES];
    int unknown[FWR_RIG_MAX_LENSES][FWR_LENS_TERMS];    /* its index; -1 for a term that stays */
    double leeway[FWR_RIG_MAX_LENSES][FWR_LENS_TERMS];  /* how far off a first value is likely */
    double values[FWR_RIG_MAX_LENSES * FWR_LENS_TERMS]; /* in leeways from the first value */
} fwr_adjuster;

/* `centred` tells the lenses whose centre is that of their circle. Lenses that `matches` has no
 * sites for stay as they are, and so does the orientation of the first that it has. */
void fwr_adjuster_init(fwr_adjuster *adjuster, const fwr_rig *rig, const bool *centred,
                       const fwr_matches *matches);

/* False for a lens that stays as it is. */
bool fwr_adjuster_fits(const fwr_adjuster *adjuster, int lens);

/* A lens at these values, with the term `nudged`, unless that is -1, FWR_NUDGE further. */
fwr_optics fwr_adjuster_optics(const fwr_adjuster *adjuster, const double *values, int index,
                               int nudged);

#endif
