/* Tabulates a response curve, from series that approximate the model's mean and its basis. */
#include "rig/response.h"

#include <math.h>

enum {
    ORDER = 16,
    LAST = FWR_RESPONSE_POINTS - 1
};

/* For light x and u = sqrt(x), each row is u (1 - u) times a Chebyshev series in 2u - 1. The first
 * is the mean curve less x, and the others are what a weight of 1 adds. They are least-squares fits
 * to the curves that `nona -r hdr` shows on a 16-bit ramp, with all weights 0 and each at -0.2. The
 * largest errors are 0.04, 0.03, 0.07, 0.07, 0.48 and 0.56 levels of 255. */
static const double SERIES[1 + FWR_RESPONSE_TERMS][ORDER] = {
    {0.89545, 0.59380, -0.17453, 0.02603, -0.01256, 0.04023, -0.02590, 0.01819, -0.00831, 0.00902,
     -0.00622, 0.00425, -0.00262, 0.00139, -0.00011, 0.00009},
    {-0.12999, -0.07862, 0.04150, -0.00798, -0.00174, -0.00381, 0.00772, -0.00612, 0.00351,
     -0.00248, 0.00194, -0.00129, 0.00100, -0.00032, 0.00013, 0.00006},
    {-0.04768, 0.29036, 0.05557, -0.10149, 0.01667, 0.01269, -0.00823, -0.00378, 0.00182, 0.00028,
     -0.00199, 0.00079, -0.00077, 0.00004, -0.00013, -0.00014},
    {-0.26507, 0.02692, -0.26229, -0.13327, 0.14730, -0.06151, -0.01500, -0.00630, 0.02251,
     -0.02874, 0.01521, -0.01019, 0.00394, -0.00716, 0.00276, -0.00362},
    {-0.09650, 0.61915, -0.02781, 0.13898, 0.19360, -0.24682, 0.13763, -0.03125, 0.05794, -0.07707,
     0.07816, -0.05222, 0.03071, -0.01730, 0.01476, -0.00059},
    {-0.86889, 0.85010, -1.40505, 0.52720, -0.66613, 0.24562, -0.14958, 0.22738, -0.23930, 0.22559,
     -0.10731, 0.06514, -0.03871, 0.05505, -0.03125, 0.01651}};

static double sample_for(const double *weights, double light) {
    const double u = sqrt(light), t = 2 * u - 1;
    double sum = 0, previous = t, chebyshev = 1;

    for (int degree = 0; degree < ORDER; degree++) {
        const double next = 2 * t * chebyshev - previous;
        double coefficient = SERIES[0][degree];

        for (int term = 0; term < FWR_RESPONSE_TERMS; term++)
            coefficient += weights[term] * SERIES[1 + term][degree];
        sum += coefficient * chebyshev;
        previous = chebyshev;
        chebyshev = next;
    }
    return light + u * (1 - u) * sum;
}

/* Where large weights would make the curve fall, it is held level, as in Hugin. */
void fwr_response_curve(const double weights[FWR_RESPONSE_TERMS], fwr_response_table *curve) {
    double highest = 0;

    for (int i = 0; i < LAST; i++) {
        highest = fmin(fmax(highest, sample_for(weights, (double)i / LAST)), 1);
        curve->points[i] = (float)highest;
    }
    curve->points[0] = 0;
    curve->points[LAST] = 1;
}

void fwr_response_linear(fwr_response_table *curve) {
    for (int i = 0; i <= LAST; i++)
        curve->points[i] = (float)i / LAST;
}

/* The curve at point `index` of `last` + 1 evenly spaced ones. */
static float resampled(const fwr_response_table *curve, int index, int last) {
    const int below = index * LAST / last;
    const float share = (float)(index * LAST % last) / (float)last, *points = curve->points;

    return below == LAST ? 1 : points[below] + share * (points[below + 1] - points[below]);
}

void fwr_response_invert(const fwr_response_table *curve, int bits, fwr_response_table *inverse) {
    const int last = bits == 8 ? 255 : LAST;
    int above = 1;

    inverse->points[0] = 0;
    for (int i = 1; i < LAST; i++) {
        const float sample = (float)i / LAST;

        while (resampled(curve, above, last) < sample)
            above++;

        const float low = resampled(curve, above - 1, last), high = resampled(curve, above, last);
        inverse->points[i] = ((float)above - (high - sample) / (high - low)) / (float)last;
    }
    inverse->points[LAST] = 1;
}
