/* Evaluates SN3D spherical harmonics from the associated Legendre functions. */
#include "ambisonics/harmonics.h"

#include <math.h>
#include <stdlib.h>

static const double degree = M_PI / 180;

direction direction_at(double longitude, double latitude) {
    const double radius = cos(latitude * degree);

    return (direction){radius * cos(longitude * degree), -radius * sin(longitude * degree),
                       sin(latitude * degree)};
}

double degrees_between(direction a, direction b) {
    return acos(fmin(a.ahead * b.ahead + a.left * b.left + a.up * b.up, 1)) / degree;
}

static void turn(double *from, double *towards, double degrees) {
    const double a = *from, b = *towards;

    *from = a * cos(degrees * degree) - b * sin(degrees * degree);
    *towards = a * sin(degrees * degree) + b * cos(degrees * degree);
}

/* The scene moves against the camera: to the left, then down, then anticlockwise. */
direction seen_from(fwr_view view, direction source) {
    turn(&source.ahead, &source.left, view.yaw);
    turn(&source.up, &source.ahead, view.pitch);
    turn(&source.up, &source.left, view.roll);
    return source;
}

/* Without the Condon-Shortley phase. */
static double legendre(int n, int m, double x) {
    double lower = 0, value = 1;

    for (int i = 1; i <= m; i++)
        value *= (2 * i - 1) * sqrt(fmax(1 - x * x, 0));
    for (int i = m + 1; i <= n; i++) {
        const double higher = ((2 * i - 1) * x * value - (i + m - 1) * lower) / (i - m);

        lower = value;
        value = higher;
    }
    return value;
}

double harmonic(int acn, direction source) {
    const int n = (int)sqrt(acn), m = acn - n * (n + 1), size = abs(m);
    const double azimuth = atan2(source.left, source.ahead);
    double weight = m ? 2 : 1;

    for (int i = n - size + 1; i <= n + size; i++)
        weight /= i;
    return sqrt(weight) * legendre(n, size, source.up) *
           (m < 0 ? sin(size * azimuth) : cos(size * azimuth));
}
