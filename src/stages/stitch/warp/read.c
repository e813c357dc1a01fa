/* Every filter is a sum of bilinear reads, each of which moves the cells' corners. */
#include "stages/stitch/warp/read.h"

#include "stages/stitch/warp/tile.h"

#include <string.h>

/* A plane of a lens, and the samples that are wanted of it. */
typedef struct target {
    const fwr_stitch_plan *plan;
    const fwr_source *source;
    const fwr_cell_grid *grid;
    int plane, channels, samples;
} target;

typedef fwr_per_cell levels[FWR_GRID_SAMPLES];

typedef struct comb_read {
    fwr_per_cell moves[2], weights;
} comb_read;

/* The filter along one axis, for each cell. Past its
 * own count of reads, a cell repeats its last one with no weight. */
typedef struct combs {
    comb_read reads[FWR_MAX_READS];
    int counts[FWR_TILE_COLUMNS], most;
} combs;

__attribute__((noinline)) static void read_plain(const target *t, const fwr_cell_reads *r) {
    for (int row = 0, n = 0; row < t->grid->rows; row++) {
        fwr_ramp x, y;

        fwr_ramp_of(&r->places[0], t->grid, row, &x);
        fwr_ramp_of(&r->places[1], t->grid, row, &y);
        for (int column = 0; column < t->grid->columns; column++, n++) {
            for (int i = 0; i < FWR_TILE_COLUMNS; i++) {
                const fwr_xy read = fwr_read_channels(
                    &t->plan->source, t->source, t->plane,
                    (fwr_xy){fwr_ramp_at(&x, column, i), fwr_ramp_at(&y, column, i)});

                r->first[n][i] = read.x;
                if (t->channels == 2)
                    r->second[n][i] = read.y;
            }
        }
    }
}

FWR_ROW_INLINE void read_linear(const target *t, const fwr_corners *places, fwr_per_cell *first,
                                fwr_per_cell *second) {
    const fwr_cell_reads reads = {places, t->grid, first, second};

#if FWR_HAVE_AVX2
    if (t->plan->avx2 && fwr_read_cells_avx2(&t->plan->source, t->source, t->plane, &reads))
        return;
#endif
    read_plain(t, &reads);
}

/* As fwr_read_cubic() in the cells for which `cubic` is 1, and as fwr_read_linear() for 0. */
FWR_ROW_INLINE void read_cubic(const target *t, const fwr_corners *places, const float *cubic,
                               fwr_per_cell *first, fwr_per_cell *second) {
    levels middle[2], sides[2][2];

    read_linear(t, places, middle[0], middle[1]);
    for (int axis = 0; axis < 2; axis++) {
        fwr_corners moved[] = {places[0], places[1]};

        for (int side = 0; side < 2; side++) {
            for (int corner = 0; corner < 4; corner++) {
                FWR_EACH_CELL (i)
                    moved[axis].at[corner][i] = places[axis].at[corner][i] + (side ? 1.0F : -1.0F);
            }
            read_linear(t, moved, sides[side][0], sides[side][1]);
        }
        for (int k = 0; k < t->channels * t->grid->rows; k++) {
            const int c = k >= t->grid->rows, row = k - c * t->grid->rows;
            fwr_per_cell *to = c ? second : first, *sum = axis ? to : middle[c];
            fwr_ramp place;

            fwr_ramp_of(&places[axis], t->grid, row, &place);
            for (int column = 0, n = row * t->grid->columns; column < t->grid->columns;
                 column++, n++) {
                FWR_EACH_CELL (i)
                    to[n][i] =
                        sum[n][i] + cubic[i] * fwr_cubic_term(fwr_ramp_at(&place, column, i),
                                                              sides[0][c][n][i], middle[c][n][i],
                                                              sides[1][c][n][i]);
            }
        }
    }
}

/* (x, y) is each cell's step. */
FWR_ROW_INLINE void tabulate_combs(const float *x, const float *y, combs *to) {
    fwr_per_cell pitches[2];
    int most = 1;

    FWR_EACH_CELL (i) {
        const fwr_xy step = {x[i], y[i]};
        const fwr_comb comb = fwr_comb_of(step, FWR_CLAMP(fwr_comb_count(step), 1, FWR_MAX_READS));

        to->counts[i] = comb.count;
        pitches[0][i] = comb.pitch.x, pitches[1][i] = comb.pitch.y;
        most = FWR_MAX(most, comb.count);
    }
    to->most = most;
    for (int n = 0; n < most; n++) {
        FWR_EACH_CELL (i) {
            const int count = to->counts[i], read = FWR_MIN(n, count - 1);
            const float offset = fwr_comb_offset(count, read);

            to->reads[n].moves[0][i] = offset * pitches[0][i];
            to->reads[n].moves[1][i] = offset * pitches[1][i];
            to->reads[n].weights[i] = (float)(n == read) * fwr_comb_weight(count, read);
        }
    }
}

FWR_ROW_INLINE void find_combs(const target *t, const fwr_corners *points, combs *axes) {
    fwr_per_cell steps[2][2];

    FWR_EACH_CELL (i) {
        const fwr_xy corners[] = {{points[0].at[0][i], points[1].at[0][i]},
                                  {points[0].at[1][i], points[1].at[1][i]},
                                  {points[0].at[2][i], points[1].at[2][i]},
                                  {points[0].at[3][i], points[1].at[3][i]}};
        const fwr_footprint own =
            fwr_plane_footprint(t->plan, t->plane, fwr_cell_footprint(t->plan, corners));

        steps[0][0][i] = own.across.x, steps[0][1][i] = own.across.y;
        steps[1][0][i] = own.down.x, steps[1][1][i] = own.down.y;
    }
    for (int axis = 0; axis < 2; axis++)
        tabulate_combs(steps[axis][0], steps[axis][1], &axes[axis]);
}

FWR_ROW_INLINE void read_combed(const target *t, const combs *axes, const fwr_corners *places,
                                fwr_per_cell *first, fwr_per_cell *second) {
    fwr_per_cell cubic;
    levels read[2];
    bool any_cubic = false;

    for (int i = 0; t->plan->cubic && i < FWR_TILE_COLUMNS; i++) {
        cubic[i] = axes[0].counts[i] * axes[1].counts[i] <= FWR_MAX_CUBIC_READS;
        any_cubic |= cubic[i] != 0;
    }
    for (int c = 0; c < t->channels; c++)
        memset(c ? second : first, 0, (size_t)t->samples * sizeof *first);

    for (int n = 0; n < axes[0].most * axes[1].most; n++) {
        const comb_read *across = &axes[0].reads[n % axes[0].most];
        const comb_read *down = &axes[1].reads[n / axes[0].most];
        fwr_corners moved[2];
        fwr_per_cell weights;

        FWR_EACH_CELL (i) {
            weights[i] = across->weights[i] * down->weights[i];
            for (int k = 0; k < 2 * 4; k++)
                moved[k / 4].at[k % 4][i] =
                    places[k / 4].at[k % 4][i] + (across->moves[k / 4][i] + down->moves[k / 4][i]);
        }
        if (any_cubic)
            read_cubic(t, moved, cubic, read[0], read[1]);
        else
            read_linear(t, moved, read[0], read[1]);
        for (int c = 0; c < t->channels; c++) {
            fwr_per_cell *to = c ? second : first;

            for (int k = 0; k < t->samples; k++) {
                FWR_EACH_CELL (i)
                    to[k][i] += weights[i] * read[c][k][i];
            }
        }
    }
}

FWR_ROW_INLINE void read_cells(const target *t, const fwr_cell_reads *r) {
    const fwr_stitch_plan *plan = t->plan;
    const fwr_corners *places = r->places;
    fwr_corners chroma[2];
    combs axes[2];

    for (int corner = 0; t->plane == 1 && corner < 4; corner++) {
        FWR_EACH_CELL (i) {
            const fwr_xy place = fwr_chroma_place(
                &plan->source, (fwr_xy){r->places[0].at[corner][i], r->places[1].at[corner][i]});

            chroma[0].at[corner][i] = place.x, chroma[1].at[corner][i] = place.y;
        }
        places = chroma;
    }
    if (plan->filtered)
        find_combs(t, r->places, axes);

    if (plan->filtered && axes[0].most * axes[1].most > 1)
        read_combed(t, axes, places, r->first, r->second);
    else if (plan->cubic)
        read_cubic(t, places, (const fwr_per_cell){1, 1, 1, 1, 1, 1, 1, 1}, r->first, r->second);
    else
        read_linear(t, places, r->first, r->second);
}

static void read_cells_plain(const target *t, const fwr_cell_reads *reads) {
    read_cells(t, reads);
}

__attribute__((flatten)) FWR_TARGET_AVX2 static void read_cells_avx2(const target *t,
                                                                     const fwr_cell_reads *reads) {
    read_cells(t, reads);
}

void fwr_read_cells(const fwr_stitch_plan *plan, const fwr_source *source, int plane,
                    const fwr_cell_reads *reads) {
    const fwr_cell_grid *grid = reads->grid;
    const target t = {plan, source, grid, plane, 1 + (plane == 1), grid->columns * grid->rows};

    (plan->avx2 ? read_cells_avx2 : read_cells_plain)(&t, reads);
}
