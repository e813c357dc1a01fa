/* A colour lookup table from RGB to RGB, in host memory. */
#ifndef FWR_STAGES_LUT_TABLE_H
#define FWR_STAGES_LUT_TABLE_H

#include <frameweir/status.h>

enum {
    FWR_LUT_MAX_1D = 65536, /* the limits of the Cube LUT specification */
    FWR_LUT_MAX_3D = 256,
    FWR_LUT_COMPUTED_SIZE = 65 /* of the tables that the library makes itself */
};

typedef struct fwr_lut_table {
    int size;             /* entries along an axis; 0 if there is no table */
    float min[3], max[3]; /* the domain: the inputs of the first entry and the last */
    float *rgb;           /* three values an entry; in a 3D table red changes fastest */
} fwr_lut_table;

/* Starts zeroed. The 1D table, a curve for each channel, applies before the 3D one. */
typedef struct fwr_lut {
    fwr_lut_table curves, cube;
} fwr_lut;

static inline size_t fwr_lut_cube_entries(int size) {
    return (size_t)size * (size_t)size * (size_t)size;
}

/* Allocates a 3D table that changes nothing, for a transform to be applied to. */
fwr_status fwr_lut_identity(int size, fwr_lut_table *cube);

void fwr_lut_free(fwr_lut *lut);

#endif
