/* Directions and their spherical harmonics, by definition. It shares no code with the library. */
#ifndef TESTS_AMBISONICS_HARMONICS_H
#define TESTS_AMBISONICS_HARMONICS_H

#include <frameweir/stitch.h>

/* A unit vector, on the axes of ambisonics. */
typedef struct direction {
    double ahead, left, up;
} direction;

/* Degrees to the right and up, as in a panorama. */
direction direction_at(double longitude, double latitude);

double degrees_between(direction a, direction b);

/* Where a camera that is turned by `view` sees what lies in that direction. */
direction seen_from(fwr_view view, direction source);

/* The gain with which AmbiX encodes a sound from there in the component of that number. */
double harmonic(int acn, direction source);

#endif
