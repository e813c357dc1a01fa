/* Fits a rig's lenses to matches. */
#ifndef FWR_RIG_ADJUST_H
#define FWR_RIG_ADJUST_H

#include "rig/match.h"
#include "rig/optics.h"

/* Three of a turn, the field of view, three of distortion and two of the centre. */
#define FWR_LENS_TERMS 9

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

/* Fits with less and less patience for matches that are off: from `widest` pixels down to about
 * the median error, kept between `finest` and `widest`. Sets the matches' errors, and the
 * geometry of the rig's lenses. */
fwr_status fwr_adjust(fwr_adjuster *adjuster, fwr_matches *matches, double widest, double finest,
                      fwr_rig *rig);

/* The median distance between the two sides of control points in a rig, in pixels. */
fwr_status fwr_rig_error(const fwr_rig *rig, const fwr_control_point *points, int count,
                         double *error);

#endif
