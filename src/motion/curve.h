/* A value that passes smoothly through its knots: a monotone cubic spline, which never overshoots
 * and stands still between equal knots. It is at rest at both ends, and constant beyond them. */
#ifndef FWR_MOTION_CURVE_H
#define FWR_MOTION_CURVE_H

#include "base/bytes.h"

/* Starts zeroed. */
typedef struct fwr_curve {
    fwr_bytes knots;
} fwr_curve;

/* Times must rise. */
fwr_status fwr_curve_add(fwr_curve *curve, double time, double value);

static inline bool fwr_curve_is_empty(const fwr_curve *curve) {
    return !curve->knots.size;
}

/* Zero if it is empty. */
double fwr_curve_at(const fwr_curve *curve, double time);

void fwr_curve_free(fwr_curve *curve);

#endif
