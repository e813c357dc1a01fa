/* A row of a tile's cells as the CPU handles it: every array has the eight cells innermost. So
 * loops vectorise alike for any size of cell and any subsampling. */
#ifndef FWR_STAGES_STITCH_PLAN_CELLS_H
#define FWR_STAGES_STITCH_PLAN_CELLS_H

#include "stages/filter/rows.h"
#include "stages/stitch/plan/plan.h"

#define FWR_EACH_CELL(i) FWR_ACROSS (i, FWR_TILE_COLUMNS)

typedef float fwr_per_cell[FWR_TILE_COLUMNS] __attribute__((aligned(32)));

/* A quantity at the corners of the cells, in the order of fwr_cell_corner(). */
typedef struct fwr_corners {
    fwr_per_cell at[4];
} fwr_corners;

/* The most that a grid has, so that what is read on a few of them fits the first-level cache. */
#define FWR_GRID_SAMPLES 64

/* The same samples of each cell, row by row. Positions are shares of a cell's side. */
typedef struct fwr_cell_grid {
    fwr_xy first, step;
    int columns, rows;
} fwr_cell_grid;

/* A quantity along one row of a grid: at its first sample, and from each to the next. */
typedef struct fwr_ramp {
    fwr_per_cell start, step;
} fwr_ramp;

FWR_ROW_INLINE void fwr_ramp_of(const fwr_corners *c, const fwr_cell_grid *grid, int row,
                                fwr_ramp *to) {
    const float down = grid->first.y + (float)row * grid->step.y;

    FWR_EACH_CELL (i) {
        const float left = fwr_lerp(c->at[0][i], c->at[2][i], down);
        const float slope = fwr_lerp(c->at[1][i], c->at[3][i], down) - left;

        to->start[i] = left + grid->first.x * slope;
        to->step[i] = grid->step.x * slope;
    }
}

FWR_ROW_INLINE float fwr_ramp_at(const fwr_ramp *ramp, int column, int cell) {
    return ramp->start[cell] + (float)column * ramp->step[cell];
}

/* Reads of a plane all over a grid. `second` gets V if the plane is U. */
typedef struct fwr_cell_reads {
    const fwr_corners *places; /* x, and y */
    const fwr_cell_grid *grid;
    fwr_per_cell *first, *second;
} fwr_cell_reads;

/* As fwr_read_many_avx2(). */
bool fwr_read_cells_avx2(const fwr_coding *coding, const fwr_source *source, int plane,
                         const fwr_cell_reads *reads);

#endif
