/* A crop, flip or rotation as plain data, which the CPU and CUDA kernels both follow. */
#ifndef FWR_STAGES_CROP_ROTATE_PLAN_H
#define FWR_STAGES_CROP_ROTATE_PLAN_H

#include "stages/filter/sample.h"

enum {
    FWR_CROP_ROTATE_TILE = 128, /* a CUDA block writes this many rows of this many bytes */
    FWR_CROP_ROTATE_WARPS = 8,
    FWR_CROP_ROTATE_CPU_BAND = 64 /* rows */
};

/* The output's element at (column, row) is the input's at (x + step_x * column, y + step_y * row).
 * When transposed, column and row are swapped in that sum. */
typedef struct fwr_crop_rotate_plane {
    int width, height; /* of the output, in elements */
    int element_bytes;
    int x, y;
} fwr_crop_rotate_plane;

typedef struct fwr_crop_rotate_plan {
    fwr_crop_rotate_plane plane[FWR_FILTER_PLANES];
    fwr_bands bands;
    int step_x, step_y; /* 1 or -1 */
    int transpose;
} fwr_crop_rotate_plan;

/* The kernel's arguments. */
typedef struct fwr_crop_rotate_args {
    fwr_planes from, to;
    fwr_crop_rotate_plan plan;
} fwr_crop_rotate_args;

#endif
