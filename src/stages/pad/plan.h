/* Padding as plain data, which the CPU and CUDA kernels both follow. */
#ifndef FWR_STAGES_PAD_PLAN_H
#define FWR_STAGES_PAD_PLAN_H

#include "stages/filter/sample.h"

enum {
    FWR_PAD_PERIOD = 24 /* bytes; a multiple of every format's element */
};

/* Columns count bytes. All is zero for a plane that the format lacks. */
typedef struct fwr_pad_plane {
    int columns, rows;            /* of the output */
    int left, right, top, bottom; /* of the picture in it */
    uint8_t border[FWR_PAD_PERIOD];
} fwr_pad_plane;

/* The kernel's arguments. */
typedef struct fwr_pad_args {
    fwr_planes from, to;
    fwr_pad_plane plane[FWR_FILTER_PLANES];
} fwr_pad_args;

FWR_INLINE uint8_t fwr_pad_byte(const fwr_pad_args *args, int index, int x, int y) {
    const fwr_pad_plane *plane = &args->plane[index];

    if (x < plane->left || x >= plane->right || y < plane->top || y >= plane->bottom)
        return plane->border[x % FWR_PAD_PERIOD];
    return fwr_planes_row(&args->from, index, y - plane->top)[x - plane->left];
}

#endif
