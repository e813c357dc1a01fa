/* Finds a quantile by sorting. */
#include "rig/calibrate/quantile.h"

#include <stdlib.h>

static int compare(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double fwr_quantile(double *values, int count, double fraction) {
    qsort(values, (size_t)count, sizeof *values, compare);
    return count ? values[(int)(count * fraction)] : 0;
}
