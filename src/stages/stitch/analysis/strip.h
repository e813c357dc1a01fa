/* Reads what both lenses show along each seam. For both devices. */
#ifndef FWR_STAGES_STITCH_ANALYSIS_STRIP_H
#define FWR_STAGES_STITCH_ANALYSIS_STRIP_H

#include "stages/stitch/plan/lens.h"
#include "stages/stitch/plan/sample.h"

/* Rays are projected for one row in so many, and interpolated for the others. */
#define FWR_KNOT_ROWS 8
#define FWR_KNOTS (FWR_LENS_ROWS / FWR_KNOT_ROWS + 1)

/* A cell's luma is read at two by two points. */
#define FWR_CELL_TAPS 4

/* Where a cell's luma changes by less than the first of these, in levels, it is averaged over time;
 * from the second on, it is not. */
#define FWR_NOISE_CHANGE 4
#define FWR_REAL_CHANGE 8
#define FWR_STILL_SECONDS 0.15F

/* The lenses' levels are balanced on so many columns, besides the middle one. */
#define FWR_BALANCE_COLUMNS 16

typedef struct fwr_strip_work {
    fwr_xy knots[FWR_ROUND_UP(2 * FWR_KNOTS, 8)]; /* on the two meridians of the taps, in turn */
    float x[FWR_CELL_TAPS * FWR_LENS_ROWS], y[FWR_CELL_TAPS * FWR_LENS_ROWS];
    float taps[FWR_CELL_TAPS * FWR_LENS_ROWS];
    float places[2][FWR_LENS_ROWS]; /* of chroma */
    float levels[4][FWR_LENS_ROWS], changes[FWR_LENS_ROWS];
} fwr_strip_work;

/* Seconds since the last frame. A step back in time starts afresh. */
FWR_INLINE float fwr_elapsed(const fwr_stitch_args *a, const fwr_strip_column *last) {
    const float elapsed = (float)(a->time - last->time);

    if (!last->started || a->plan.independent || elapsed < 0)
        return FWR_FAR;
    return elapsed == 0 ? a->plan.period : elapsed;
}

/* Rows that are read: the room to either side of the middle, in whole vectors. */
typedef struct fwr_row_range {
    int first, count;
} fwr_row_range;

FWR_INLINE void fwr_strip_locate(const fwr_stitch_args *a, int column, int lens, fwr_row_range rows,
                                 fwr_strip_work *w) {
    const fwr_seam *seam = fwr_seam_of_bin(&a->plan, column / FWR_BIN_COLUMNS);
    const float along = ((float)column + 0.5F) / FWR_BIN_COLUMNS - (float)seam->first_bin;
    const float middle = fwr_seam_middle(&a->plan.seams, fwr_seam_span_at(seam, along, 1));
    const fwr_ray meridian = fwr_seam_meridian(seam, along);
    const fwr_ray onwards = fwr_cross(seam->to_strip.row[2], meridian);
    const int knots = rows.count / FWR_KNOT_ROWS + 1;

#ifdef __clang_analyzer__
    /* There are always rows, and the loops below fill them all in. */
    __builtin_memset(w, 0, sizeof *w);
#endif
    FWR_EACH_BATCH (first, 2 * knots) {
        const int count = FWR_MIN(FWR_ROUND_UP(2 * knots, 8), FWR_BATCH);
        fwr_points points;
        fwr_rays rays;

        FWR_ACROSS (i, count) {
            const int from_middle =
                rows.first + (first + i) / 2 * FWR_KNOT_ROWS - FWR_LENS_ROWS / 2;
            const fwr_ray ray =
                fwr_seam_ray(seam, meridian, middle + (float)from_middle * FWR_ROW_ANGLE);

            fwr_set_ray(&rays, i,
                        fwr_add_scaled(ray, onwards,
                                       ((float)((first + i) % 2) - 0.5F) * FWR_COLUMN_ANGLE / 2));
        }
        fwr_project(a, lens, &rays, count, &points);
        FWR_ACROSS (i, count)
            w->knots[first + i] = fwr_get_point(&points, i);
    }
    FWR_WARP_SYNC();
    FWR_LANE_STRIDED (i, FWR_CELL_TAPS * (knots - 1)) {
        const int tap = i % FWR_CELL_TAPS, knot = i / FWR_CELL_TAPS;
        const int at = tap * rows.count + knot * FWR_KNOT_ROWS;
        const float within = tap & 2 ? 0.75F : 0.25F;
        const fwr_xy from = w->knots[2 * knot + tap % 2], to = w->knots[2 * knot + 2 + tap % 2];

        FWR_ACROSS (row, FWR_KNOT_ROWS) {
            const float share = ((float)row + within) * (1.0F / FWR_KNOT_ROWS);

            w->x[at + row] = fwr_lerp(from.x, to.x, share);
            w->y[at + row] = fwr_lerp(from.y, to.y, share);
        }
    }
    FWR_WARP_SYNC();
}

FWR_INLINE float fwr_tap_mean(const float *taps, int count, int row) {
    return (taps[row] + taps[count + row] + taps[2 * count + row] + taps[3 * count + row]) / 4;
}

/* The room that is left by a row which must not be used. */
FWR_INLINE uint32_t fwr_room_before(int row) {
    return (uint32_t)(row < FWR_LENS_ROWS / 2 ? FWR_LENS_ROWS / 2 - 1 - row
                                              : row - FWR_LENS_ROWS / 2);
}

FWR_INLINE uint32_t fwr_strip_room(const fwr_stitch_args *a, int lens, fwr_row_range rows,
                                   fwr_strip_work *w) {
    const fwr_reads reads = {w->x, w->y, w->taps, NULL, FWR_CELL_TAPS * rows.count};
    const bool alpha = a->plan.source.planes > FWR_ALPHA_PLANE;
    uint32_t room = FWR_MAX_ROOM;

    if (alpha)
        fwr_read_many(&a->plan, fwr_source_of(a, lens), FWR_ALPHA_PLANE, &reads);
    FWR_WARP_SYNC();
    FWR_LANE_STRIDED (row, alpha || a->rolling ? rows.count : 0) {
        const fwr_xy point = {w->x[row], w->y[row]};

        if ((alpha && !(fwr_tap_mean(w->taps, rows.count, row) > 0.999F * FWR_OPAQUE)) ||
            fwr_area_margin(&a->plan.rig.lenses[lens].area[0], point) < 0)
            room = FWR_MIN(room, fwr_room_before(rows.first + row));
    }
    FWR_WARP_SYNC();
    return fwr_warp_min(room);
}

/* Fills `w->levels`, from its start, with the rig's photometry applied. */
FWR_INLINE void fwr_strip_sample(const fwr_stitch_args *a, int index, int count,
                                 fwr_strip_work *w) {
    const fwr_stitch_plan *plan = &a->plan;
    const fwr_lens_plan *lens = &plan->lenses[index];
    const fwr_source *source = fwr_source_of(a, index);
    const fwr_lens_area area = plan->rig.lenses[index].area[1];
    const fwr_reads luma = {w->x, w->y, w->taps, NULL, FWR_CELL_TAPS * count};

    fwr_read_many(plan, source, 0, &luma);
    FWR_WARP_SYNC();
    FWR_LANE_STRIDED (row, count) {
        const fwr_xy point = {fwr_tap_mean(w->x, count, row), fwr_tap_mean(w->y, count, row)};
        const fwr_xy place = fwr_chroma_place(&plan->source, fwr_area_clamp(&area, point));

        w->levels[0][row] = fwr_tap_mean(w->taps, count, row);
        w->levels[1][row] = w->levels[2][row] = 128;
        w->levels[3][row] = fwr_rim_at(lens, point);
        w->places[0][row] = place.x;
        w->places[1][row] = place.y;
    }
    FWR_WARP_SYNC();
    if (plan->source.planes > 1) {
        const fwr_reads chroma = {w->places[0], w->places[1], w->levels[1], w->levels[2], count};

        fwr_read_many(plan, source, 1, &chroma);
    }
    FWR_WARP_SYNC();
    FWR_LANE_STRIDED (row, lens->photometry ? count : 0) {
        fwr_site site = {{w->levels[0][row]}, w->levels[1][row], w->levels[2][row]};

        fwr_site_apply_photometry(
            &site, 1, &plan->space, lens->photometry,
            fwr_devignetting(lens->photometry, fwr_xy_of(w->x[row], w->y[row])));
        w->levels[0][row] = site.y[0];
        w->levels[1][row] = site.u;
        w->levels[2][row] = site.v;
    }
    FWR_WARP_SYNC();
}

/* Averages the new levels into the column, and returns 1 if a few rows have really changed. */
FWR_INLINE float fwr_strip_update(const fwr_stitch_plan *plan, fwr_strip_column *to, int side,
                                  fwr_row_range rows, int room, float still_pace,
                                  fwr_strip_work *w) {
    const int first = FWR_LENS_ROWS / 2 - room, skipped = first - rows.first;
    const float *now = w->levels[0] + skipped,
                *before = FWR_BEFORE(plan, to)->levels[side][0] + first;
    float changed = 0;

    FWR_LANE_STRIDED (i, 2 * room)
        w->changes[i + 1] = fabsf(now[i] - before[i]);

    /* The ends are repeated. If they lagged behind a change of exposure, they would be edges. */
    FWR_LANE_STRIDED (end, room > 0 ? 2 : 0) {
        const int i = end * (2 * room - 1);

        w->changes[i + 2 * end] = fabsf(now[i] - before[i]);
    }
    FWR_WARP_SYNC();
    FWR_LANE_STRIDED (i, 2 * room) {
        const float levels = (w->changes[i] + w->changes[i + 1] + w->changes[i + 2]) / 3;
        const float change = fwr_smoothstep(FWR_NOISE_CHANGE, FWR_REAL_CHANGE, levels);
        const float pace = fwr_approach(still_pace, 1, change);

        w->taps[i] = change;
        w->x[i] = pace;
    }
    FWR_LANE_STRIDED (i, 2 * room) {
        float kept[4];

        FWR_UNROLLED (c, 4)
            kept[c] = FWR_BEFORE(plan, to)->levels[side][c][first + i];
        FWR_UNROLLED (c, 4)
            to->levels[side][c][first + i] =
                fwr_approach(kept[c], w->levels[c][skipped + i], w->x[i]);
    }
    FWR_LANE_STRIDED (i, 2 * room)
        changed += w->taps[i];
    FWR_WARP_SYNC();
    return fwr_smoothstep(0.5F, 3, fwr_warp_sum_float(changed));
}

/* An item is a column. */
FWR_INLINE void fwr_read_column(const fwr_stitch_args *a, int column, fwr_strip_work *w) {
    const fwr_stitch_plan *plan = &a->plan;
    const fwr_seam *seam = fwr_seam_of_bin(plan, column / FWR_BIN_COLUMNS);
    const int most = plan->seams.bins[column / FWR_BIN_COLUMNS].room;
    const int half = FWR_ROUND_UP(most, FWR_KNOT_ROWS / 2);
    const fwr_row_range rows = {FWR_LENS_ROWS / 2 - half, 2 * half};
    fwr_strip_column *to = &plan->strips[column];
    const float elapsed = fwr_elapsed(a, FWR_BEFORE(plan, to));
    int room = most;
    float change = 0;

    for (int side = 0; side < 2 && most > 0; side++) {
        const int lens = seam->lens[side];

        fwr_strip_locate(a, column, lens, rows, w);

        const int own = (int)fwr_strip_room(a, lens, rows, w);
        room = FWR_MIN(room, own);
        fwr_strip_sample(a, lens, rows.count, w);
        change = fwr_maxf(change, fwr_strip_update(plan, to, side, rows, room,
                                                   fwr_pace(elapsed, FWR_STILL_SECONDS), w));
    }

    FWR_LANE_STRIDED (i, 2 * 3) {
        const float *levels = to->levels[i / 3][i % 3] + FWR_LENS_ROWS / 2;
        float sum = 0;

        for (int row = -room; row < room; row += 2)
            sum += levels[row] + levels[row + 1];
        to->sums[i / 3].c[i % 3] = sum;
    }
    FWR_WARP_SYNC();
    if (FWR_LANE == 0) {
        to->room = room;
        to->change = change;
        to->time = a->time;
        to->started = true;
    }
    if (FWR_LANE == 0 && column == 0)
        plan->state->elapsed = elapsed;
}

/* What makes two strips comparable before their exposure is known: for each, a gain on Y, U and V
 * and then an offset. */
typedef struct fwr_balance {
    float gains[2];
    fwr_colour offsets[2]; /* these include taking black off */
} fwr_balance;

/* From columns that are `step` apart. */
FWR_INLINE fwr_balance fwr_balance_at(const fwr_stitch_plan *plan, const fwr_seam *seam, int column,
                                      int step) {
    fwr_colour means[2] = {{{0, 0, 0}}, {{0, 0, 0}}};
    float count = 0;
    fwr_balance balance;

    FWR_LANE_STRIDED (i, FWR_BALANCE_COLUMNS + 1) {
        const fwr_strip_column *strip = &plan->strips[fwr_neighbour(
            seam, column, step * (i - FWR_BALANCE_COLUMNS / 2), FWR_BIN_COLUMNS)];

        count += 2 * (float)strip->room;
        FWR_UNROLLED (k, 2 * 3)
            means[k / 3].c[k % 3] += strip->sums[k / 3].c[k % 3];
    }
    count = fwr_maxf(fwr_warp_sum_float(count), 1);
    FWR_UNROLLED (k, 2 * 3)
        means[k / 3].c[k % 3] =
            fwr_warp_sum_float(means[k / 3].c[k % 3]) / count - plan->space.black.c[k % 3];

    balance.gains[0] = sqrtf((fwr_maxf(means[1].c[0], 0) + 16) / (fwr_maxf(means[0].c[0], 0) + 16));
    balance.gains[1] = 1 / balance.gains[0];
    FWR_UNROLLED (c, 3) {
        const float half =
            (means[1].c[c] * balance.gains[1] - means[0].c[c] * balance.gains[0]) / 2;

        balance.offsets[0].c[c] = half - plan->space.black.c[c] * balance.gains[0];
        balance.offsets[1].c[c] = -half - plan->space.black.c[c] * balance.gains[1];
    }
    return balance;
}

FWR_INLINE float fwr_balanced(const fwr_balance *balance, int side, int channel, float level) {
    return level * balance->gains[side] + balance->offsets[side].c[channel];
}

/* The room without its last row, since a lens's rim is often dark, blurred or coloured. */
FWR_INLINE int fwr_trusted_room(int room) {
    return room - (room >= 4);
}

#endif
