/* Synthetic images for calibration: a scene with texture in every direction, rendered through a
 * known rig. */
#ifndef TESTS_CALIBRATE_SYNTHETIC_H
#define TESTS_CALIBRATE_SYNTHETIC_H

#include "rig/model.h"
#include "support/test.h"

typedef struct synthetic_options {
    int seed;        /* selects the scene */
    double parallax; /* degrees by which the second lens sees the lowest part displaced */
    double rim;      /* pixels at the edge of each circle that are blue */
    double housing;  /* pixels there that show plain grey instead of the scene */
    double only;     /* if not 0, all is blank but within these degrees of the right */
    bool blank;      /* nothing but the sensor's noise */
} synthetic_options;

/* From -1 to 1, with about `frequency` features in a radian. */
double synthetic_noise(const double ray[3], double frequency, int seed);

/* The caller destroys it. `lenses` are its image lines. */
fwr_rig *synthetic_rig(const char *lenses);

/* An I420 image, for the caller to free, of `count` lenses that share it. Beyond a lens's crop it
 * is black, and each lens is darker than the one before. */
fwr_image synthetic_image(const fwr_rig *rig, int first, int count, synthetic_options options);

/* Writes the image as a Y4M clip in the scratch folder. */
void synthetic_write_clip(const char *name, const fwr_image *image, int frames);

/* The median distance, in pixels, between the projections by `truth` and by `rig` of the rays in
 * the overlaps. */
double synthetic_rig_error(const fwr_rig *truth, const fwr_rig *rig);

#endif
