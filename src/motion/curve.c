/* Cubic Hermite interpolation, with the slopes of Fritsch and Butland. */
#include "motion/curve.h"

typedef struct knot {
    double time, value;
} knot;

fwr_status fwr_curve_add(fwr_curve *curve, double time, double value) {
    fwr_bytes_add(&curve->knots, &(knot){time, value}, sizeof(knot));
    return fwr_bytes_status(&curve->knots);
}

/* A weighted harmonic mean of the secants on both sides of a knot. */
static double inner_slope(const knot *k) {
    const double before = k[0].time - k[-1].time, after = k[1].time - k[0].time;
    const double in = (k[0].value - k[-1].value) / before, out = (k[1].value - k[0].value) / after;

    if (!(in * out > 0))
        return 0;
    return 3 * (before + after) / ((before + 2 * after) / in + (2 * before + after) / out);
}

double fwr_curve_at(const fwr_curve *curve, double time) {
    if (fwr_curve_is_empty(curve))
        return 0;

    const knot *const first = (const knot *)curve->knots.data;
    const knot *const last = first + curve->knots.size / sizeof *first - 1;
    if (time <= first->time || time >= last->time)
        return time <= first->time ? first->value : last->value;

    const knot *from = first, *to = last;
    while (to - from > 1) {
        const knot *middle = from + (to - from) / 2;

        *(middle->time <= time ? &from : &to) = middle;
    }

    const double span = to->time - from->time, t = (time - from->time) / span;
    const double leaving = from > first ? inner_slope(from) : 0;
    const double arriving = to < last ? inner_slope(to) : 0;
    return from->value + (to->value - from->value) * t * t * (3 - 2 * t) +
           span * t * (1 - t) * (leaving * (1 - t) - arriving * t);
}

void fwr_curve_free(fwr_curve *curve) {
    fwr_bytes_free(&curve->knots);
}
