/* Medians and other quantiles. */
#ifndef FWR_RIG_CALIBRATE_QUANTILE_H
#define FWR_RIG_CALIBRATE_QUANTILE_H

/* Sorts the values, and returns the one that has `fraction` of them before it; 0 if there are none.
 * `fraction` is below 1. */
double fwr_quantile(double *values, int count, double fraction);

#endif
