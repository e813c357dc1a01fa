/* Leads a seam through the cells in which its two lenses agree best. For both devices.
 *
 * The route is the cheapest closed path with one cell in each column, by dynamic programming. Costs
 * are quarters of a level. */
#ifndef FWR_STAGES_BLEND_ROUTE_H
#define FWR_STAGES_BLEND_ROUTE_H

#include "stages/blend/measure.h"

#define FWR_MAX_TURN 2 /* rows from one column to the next */
#define FWR_TURN_COST 6

/* A cell off the last frame's route costs this much more, and a quarter of its cost again. */
#define FWR_CHANGE_COST 6

#define FWR_IMPASSABLE 255
#define FWR_NO_WAY (1 << 20)

/* Columns to either side of the first that decide where the route starts and ends. */
#define FWR_RUN_UP 48

/* The time constant with which a seam moves to a new route. */
#define FWR_ROUTE_SECONDS 0.08F

/* The padding puts the rows of a column in different banks of CUDA's shared memory. */
typedef struct fwr_route_work {
    uint8_t costs[FWR_SEAM_ROWS][FWR_SEAM_COLUMNS + 4];
    uint8_t before[FWR_SEAM_ROWS][FWR_SEAM_COLUMNS + 4]; /* the best row in the column before */
    int totals[2][FWR_SEAM_ROWS + 2 * FWR_MAX_TURN];
    uint8_t rows[FWR_SEAM_COLUMNS];
} fwr_route_work;

FWR_INLINE void fwr_route_price(const fwr_blend_plan *plan, int seam, int column,
                                fwr_route_work *work) {
    const fwr_seam_state *state = &plan->seams[seam];
    const fwr_gauge gauge = state->gauge;
    const int slot = plan->overlaps.seams[seam].slots[column];
    const int last = plan->light->elapsed < FWR_FAR ? state->rows[column] : -1;
    float misses[FWR_SEAM_ROWS];
    uint32_t passable = 1U << FWR_SEAM_MIDDLE;

    for (int row = 0; row < FWR_SEAM_ROWS; row++) {
        misses[row] = 0;
        if (slot == FWR_NO_SLOT)
            continue;

        const fwr_reading reading = plan->readings[row * plan->overlaps.slot_count + slot];
        misses[row] = fwr_most(reading.mismatch, 0) + fwr_gauge_miss(&gauge, &reading) / 2;
        passable |= (uint32_t)reading.passable << row;
    }

    /* Detail fades across the rows to either side. Other things equal, the middle is sharpest. */
    for (int row = 0; row < FWR_SEAM_ROWS; row++) {
        const float miss = misses[FWR_MAX(row - 1, 0)] + 2 * misses[row] +
                           misses[FWR_MIN(row + 1, FWR_SEAM_ROWS - 1)];
        const float cost = miss + fabsf((float)(row - FWR_SEAM_MIDDLE));
        const float change = last >= 0 && row != last ? FWR_CHANGE_COST + cost / 4 : 0;

        work->costs[row][column] = passable >> row & 1
                                       ? (uint8_t)(int)fwr_least(cost + change, FWR_IMPASSABLE - 1)
                                       : FWR_IMPASSABLE;
    }
}

FWR_INLINE void fwr_route_advance(fwr_route_work *work, const int *totals, int *next, int column,
                                  int row) {
    const int cost = work->costs[row][column];
    int best = totals[row], from = row;

    for (int turn = -FWR_MAX_TURN; turn <= FWR_MAX_TURN; turn++) {
        const int total = totals[row + turn] + FWR_TURN_COST * (turn < 0 ? -turn : turn);

        from = total < best ? row + turn : from;
        best = FWR_MIN(total, best);
    }
    work->before[row][column] = (uint8_t)from;
    next[row] = FWR_MIN(best + (cost == FWR_IMPASSABLE ? 32 * cost : cost), FWR_NO_WAY);
}

/* For a crew: the cheapest path over `count` columns. It comes from row `end` and ends there, or
 * with -1, wherever is best. */
FWR_INLINE void fwr_route_trace(fwr_route_work *work, int first, int count, int end) {
    for (int i = FWR_CREW_MEMBER; i < FWR_SEAM_ROWS + 2 * FWR_MAX_TURN; i += FWR_CREW_SIZE) {
        const int row = i - FWR_MAX_TURN;
        const bool start = end < 0 ? row >= 0 && row < FWR_SEAM_ROWS : row == end;

        work->totals[0][i] = start ? 0 : FWR_NO_WAY;
        work->totals[1][i] = FWR_NO_WAY;
    }
    FWR_CREW_MEET();
    for (int i = 0; i < count; i++) {
        for (int row = FWR_CREW_MEMBER; row < FWR_SEAM_ROWS; row += FWR_CREW_SIZE)
            fwr_route_advance(work, work->totals[i % 2] + FWR_MAX_TURN,
                              work->totals[(i + 1) % 2] + FWR_MAX_TURN, fwr_column(first + i), row);
        FWR_CREW_MEET();
    }

    if (FWR_CREW_MEMBER == 0) {
        const int *totals = work->totals[count % 2] + FWR_MAX_TURN;
        int row = end < 0 ? FWR_SEAM_MIDDLE : end;

        for (int other = 0; other < FWR_SEAM_ROWS && end < 0; other++)
            row = totals[other] < totals[row] ? other : row;
        for (int i = count - 1; i >= 0; i--) {
            work->rows[fwr_column(first + i)] = (uint8_t)row;
            row = work->before[row][fwr_column(first + i)];
        }
    }
    FWR_CREW_MEET();
}

/* For a crew. */
FWR_INLINE void fwr_seam_route(const fwr_blend_plan *plan, int seam, fwr_route_work *work) {
    fwr_seam_state *state = &plan->seams[seam];
    const float pace = fwr_pace(plan, FWR_ROUTE_SECONDS);

    for (int column = FWR_CREW_MEMBER; column < FWR_SEAM_COLUMNS; column += FWR_CREW_SIZE)
        fwr_route_price(plan, seam, column, work);
    fwr_route_trace(work, -FWR_RUN_UP, 2 * FWR_RUN_UP, -1);
    fwr_route_trace(work, 1, FWR_SEAM_COLUMNS, work->rows[0]);

    for (int column = FWR_CREW_MEMBER; column < FWR_SEAM_COLUMNS; column += FWR_CREW_SIZE) {
        const int rows = work->rows[fwr_column(column - 1)] + 2 * work->rows[column] +
                         work->rows[fwr_column(column + 1)];
        const float lead = ((float)rows / 4 - FWR_SEAM_MIDDLE) * FWR_ROW_LEAD;

        state->rows[column] = work->rows[column];
        state->leads[column] = fwr_between(state->leads[column], lead, pace);
    }
}

#endif
