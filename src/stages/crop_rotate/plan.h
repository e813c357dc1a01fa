/* A move as plain data, which the CPU and CUDA kernels both follow. */
#ifndef FWR_STAGES_CROP_ROTATE_PLAN_H
#define FWR_STAGES_CROP_ROTATE_PLAN_H

#include "stages/filter/sample.h"

enum {
    FWR_MOVE_TILE = 128, /* a CUDA block writes this many rows of this many bytes */
    FWR_MOVE_WARPS = 8,
    FWR_MOVE_CPU_BAND = 64 /* rows */
};

/* The output's element at (column, row) is the input's at (x + step_x * column, y + step_y * row).
 * When transposed, column and row change places in that sum. */
typedef struct fwr_move_plane {
    int width, height; /* of the output, in elements */
    int element_bytes;
    int x, y;
} fwr_move_plane;

typedef struct fwr_move_plan {
    fwr_move_plane plane[FWR_FILTER_PLANES];
    fwr_bands bands;
    int step_x, step_y; /* 1 or -1 */
    int transpose;
} fwr_move_plan;

/* What a kernel is given. */
typedef struct fwr_move_args {
    fwr_planes from, to;
    fwr_move_plan plan;
} fwr_move_args;

#ifndef __CUDACC__
#include "device/device.h"

void fwr_move_on_cpu(const fwr_device *device, fwr_move_args *args);
#endif

#endif
