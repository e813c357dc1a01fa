/* Dots at infinity, which only chroma shows, and what they tell of a stitched sphere. */
#ifndef TESTS_MOTION_MARKERS_H
#define TESTS_MOTION_MARKERS_H

enum {
    MAX_MARKED_FRAMES = 400
};

/* The level of a chroma plane for a ray of the world. The first plane has a dot in the middle of
 * each face of a cube, and the second has nine on each. */
double marker_level(int plane, const double ray[3]);

/* All in degrees. */
typedef struct steadiness {
    int frames;
    double jitter;  /* RMS: how far the view is from a parabola through the second around it */
    double horizon; /* the worst tilt */
    double bend;    /* the worst distance of a dot from the line between two on its sides */
    double headings[MAX_MARKED_FRAMES];
} steadiness;

/* Of an equirectangular Y4M file in the scratch folder, whose first heading is within 30°. Dots are
 * left out in and near the `hidden` share of the sphere, from below. */
steadiness measure_steadiness(const char *name, double hidden);

#endif
