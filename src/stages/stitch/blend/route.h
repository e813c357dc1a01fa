/* Leads a seam through the cells in which its two lenses agree best. For both devices.
 *
 * The route is the cheapest closed path with one cell in each column, by dynamic programming. Costs
 * are quarters of a level. */
#ifndef FWR_STAGES_STITCH_BLEND_ROUTE_H
#define FWR_STAGES_STITCH_BLEND_ROUTE_H

#include "stages/stitch/blend/measure.h"

#define FWR_MAX_TURN 2 /* rows from one column to the next */
#define FWR_TURN_COST 6

/* A cell off the last frame's route costs this much more, and a quarter of its cost again. */
#define FWR_CHANGE_COST 6

#define FWR_IMPASSABLE 255
#define FWR_NO_PATH (1 << 20)

/* Columns to either side of the first that decide where the route starts and ends. */
#define FWR_RUN_UP 48

/* The time constant with which a seam moves to a new route. */
#define FWR_ROUTE_SECONDS 0.08F

/* Columns are taken one after another, so on CUDA one warp does it, with a lane to each row. */
#ifdef __CUDA_ARCH__
#define FWR_OWN_ROWS 1
#define FWR_ROWS_MEET() __syncwarp()
#else
#define FWR_OWN_ROWS FWR_SEAM_ROWS
#define FWR_ROWS_MEET() ((void)0)
#endif

typedef struct fwr_route_work {
    fwr_costs costs;
    uint8_t before[FWR_SEAM_ROWS][FWR_SEAM_COLUMNS + 4]; /* the best row in the column before */
    int totals[2][FWR_SEAM_ROWS + 2 * FWR_MAX_TURN];
    uint8_t rows[FWR_SEAM_COLUMNS];
} fwr_route_work;

/* Once the seam is gauged. */
FWR_INLINE void fwr_route_price(const fwr_blend_plan *plan, int seam, int column, int row) {
    fwr_seam_state *state = &plan->seams[seam];
    const int slot = plan->overlaps.seams[seam].slots[column], slots = plan->overlaps.slot_count;
    /* Other things equal, the middle is sharpest. */
    float cost = fabsf((float)(row - FWR_SEAM_MIDDLE));

    if (row != FWR_SEAM_MIDDLE &&
        (slot == FWR_NO_SLOT || !plan->readings[row * slots + slot].passable)) {
        state->costs.at[row][column] = FWR_IMPASSABLE;
        return;
    }

    /* Detail fades across the rows to either side. */
    for (int i = -1; i <= 1 && slot != FWR_NO_SLOT; i++) {
        const fwr_reading reading =
            plan->readings[FWR_CLAMP(row + i, 0, FWR_SEAM_ROWS - 1) * slots + slot];

        cost += (i ? 1.0F : 2.0F) *
                (fwr_maxf(reading.mismatch, 0) + fwr_gauge_miss(&state->gauge, &reading) / 2);
    }
    if (plan->light->elapsed < FWR_FAR && row != state->rows[column])
        cost += FWR_CHANGE_COST + cost / 4;
    state->costs.at[row][column] = (uint8_t)(int)fwr_minf(cost, FWR_IMPASSABLE - 1);
}

/* Each way in is ranked as one number: its total, and below that the row that it comes from. */
FWR_INLINE void fwr_route_advance(fwr_route_work *work, const int *totals, int *next, int column,
                                  int row) {
    const int cost = work->costs.at[row][column];
    int best = FWR_NO_PATH * 256;

    for (int turn = -FWR_MAX_TURN; turn <= FWR_MAX_TURN; turn++) {
        const int total = totals[row + turn] + FWR_TURN_COST * (turn < 0 ? -turn : turn);
        const int rank = total * 256 + FWR_CLAMP(row + turn, 0, FWR_SEAM_ROWS - 1);

        best = FWR_MIN(rank, best);
    }
    work->before[row][column] = (uint8_t)best;
    next[row] = FWR_MIN((best >> 8) + (cost == FWR_IMPASSABLE ? 32 * cost : cost), FWR_NO_PATH);
}

/* For a block: the cheapest path over an even `count` of columns. It comes from row `end` and ends
 * there, or with -1, wherever is best. */
FWR_INLINE void fwr_route_trace(fwr_route_work *work, int first, int count, int end) {
    for (int i = FWR_THREAD_INDEX; i < FWR_SEAM_ROWS + 2 * FWR_MAX_TURN; i += FWR_BLOCK_SIZE) {
        const int row = i - FWR_MAX_TURN;
        const bool start = end < 0 ? row >= 0 && row < FWR_SEAM_ROWS : row == end;

        work->totals[0][i] = start ? 0 : FWR_NO_PATH;
        work->totals[1][i] = FWR_NO_PATH;
    }
    FWR_BLOCK_SYNC();
    for (int i = 0; i < count && FWR_THREAD_INDEX < FWR_SEAM_ROWS; i += 2) {
        int *even = work->totals[0] + FWR_MAX_TURN, *odd = work->totals[1] + FWR_MAX_TURN;

        for (int k = 0; k < FWR_OWN_ROWS; k++)
            fwr_route_advance(work, even, odd, fwr_column(first + i), FWR_THREAD_INDEX + k);
        FWR_ROWS_MEET();
        for (int k = 0; k < FWR_OWN_ROWS; k++)
            fwr_route_advance(work, odd, even, fwr_column(first + i + 1), FWR_THREAD_INDEX + k);
        FWR_ROWS_MEET();
    }

    if (FWR_THREAD_INDEX == 0) {
        const int *totals = work->totals[0] + FWR_MAX_TURN;
        int row = end < 0 ? FWR_SEAM_MIDDLE : end;

        for (int other = 0; other < FWR_SEAM_ROWS && end < 0; other++)
            row = totals[other] < totals[row] ? other : row;
        for (int i = count - 1; i >= 0; i--) {
            work->rows[fwr_column(first + i)] = (uint8_t)row;
            row = work->before[row][fwr_column(first + i)];
        }
    }
    FWR_BLOCK_SYNC();
}

/* For a block, once every cell is priced. */
FWR_INLINE void fwr_seam_route(const fwr_blend_plan *plan, int seam, fwr_route_work *work) {
    fwr_seam_state *state = &plan->seams[seam];
    const float pace = fwr_pace(plan, FWR_ROUTE_SECONDS);

    for (int i = FWR_THREAD_INDEX; i < FWR_COUNT(work->costs.blocks); i += FWR_BLOCK_SIZE)
        work->costs.blocks[i] = state->costs.blocks[i];
    fwr_route_trace(work, -FWR_RUN_UP, 2 * FWR_RUN_UP, -1);
    fwr_route_trace(work, 1, FWR_SEAM_COLUMNS, work->rows[0]);

    for (int column = FWR_THREAD_INDEX; column < FWR_SEAM_COLUMNS; column += FWR_BLOCK_SIZE) {
        const int rows = work->rows[fwr_column(column - 1)] + 2 * work->rows[column] +
                         work->rows[fwr_column(column + 1)];
        const float lead = ((float)rows / 4 - FWR_SEAM_MIDDLE) * FWR_ROW_LEAD;

        state->rows[column] = work->rows[column];
        state->leads[column] = fwr_between(state->leads[column], lead, pace);
    }
}

#endif
