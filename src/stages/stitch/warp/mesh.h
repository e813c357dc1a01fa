/* Builds the mesh: traces each tile's vertices into its lenses, and finds for each cell which of
 * them show, and whether interpolating between its corners will do. For both devices. */
#ifndef FWR_STAGES_STITCH_WARP_MESH_H
#define FWR_STAGES_STITCH_WARP_MESH_H

#include "stages/stitch/warp/tile.h"
#include "stages/stitch/warp/trace.h"

/* Pixels of a lens by which interpolation may miss the lens model. */
#define FWR_MESH_TOLERANCE 0.15F

/* Radians. Vertices that are farther apart say nothing of what is between them. */
#define FWR_MAX_CELL_ANGLE 0.3F

/* Bits of what a lens is to a cell. */
enum {
    FWR_CELL_VISIBLE = 1, /* it may see some of it */
    FWR_CELL_REGULAR = 2  /* it may be read all over it, at interpolated points */
};

/* Loops run over whole vectors. A cell has the index of its first corner, so there is a gap after
 * each row of them. What the gaps and the ends hold is never used. */
#define FWR_PADDED_VERTICES 64
#define FWR_PADDED_CELLS 56
#define FWR_BEND_REACH (2 * FWR_VERTEX_COLUMNS)

/* Each quantity has its own array, for the host's vectors. */
typedef float fwr_per_vertex[FWR_PADDED_CELLS + 16];

typedef struct fwr_mesh_work {
    float lines[2][FWR_VERTEX_COLUMNS + FWR_TILE_ROWS + 1]; /* the columns, and then the rows */
    fwr_per_vertex rays[3], claims;
    float insides[FWR_RIG_MAX_LENSES]; /* radians by which the tile may be in each one's view */

    /* Of the lens in hand. */
    fwr_per_vertex points[2], margins, clearances, errors;
    float unmoved[2][FWR_BEND_REACH + FWR_PADDED_VERTICES + FWR_BEND_REACH];
    fwr_tone tones[FWR_PADDED_VERTICES];

    /* Of the layers so far, and of that lens. */
    fwr_per_vertex scores[FWR_MAX_LAYERS + 1];
    int kinds[FWR_MAX_LAYERS + 1][FWR_PADDED_CELLS];
    int shows[FWR_PADDED_CELLS];
} fwr_mesh_work;

FWR_INLINE fwr_ray fwr_vertex_ray(const fwr_mesh_work *w, int vertex) {
    const fwr_ray ray = {w->rays[0][vertex], w->rays[1][vertex], w->rays[2][vertex]};

    return ray;
}

FWR_INLINE float fwr_angle_between(fwr_ray a, fwr_ray b) {
    const fwr_ray cross = fwr_cross(a, b);

    return fwr_atan2(sqrtf(fwr_dot(cross, cross)), fwr_dot(a, b));
}

FWR_INLINE float fwr_cell_angle(const fwr_stitch_args *a) {
    return fwr_maxf(a->geometry.step.x, a->geometry.step.y) * (float)(1 << a->plan.cell_shift);
}

/* With a constant projection, the loop vectorises. */
FWR_INLINE void fwr_mesh_cross_lines(fwr_geometry geometry, fwr_projection projection, int face,
                                     fwr_mesh_work *w) {
    geometry.projection = projection;
    FWR_LANE_UNROLLED (i, FWR_PADDED_VERTICES) {
        const int column = i % FWR_VERTEX_COLUMNS;
        const int row = FWR_VERTEX_COLUMNS + FWR_MIN(i / FWR_VERTEX_COLUMNS, FWR_TILE_ROWS);
        const fwr_ray ray = fwr_geometry_crossing(
            &geometry, face, fwr_xy_of(w->lines[0][column], w->lines[1][column]),
            fwr_xy_of(w->lines[0][row], w->lines[1][row]));

        w->rays[0][i] = ray.x, w->rays[1][i] = ray.y, w->rays[2][i] = ray.z;
        w->claims[i] = -FWR_FAR;
    }
}

/* Finds the vertices' rays, and the lenses that may see them. */
FWR_INLINE void fwr_mesh_aim(const fwr_stitch_args *a, int tile, fwr_mesh_work *w) {
    const fwr_stitch_plan *plan = &a->plan;
    const fwr_tile_area area = fwr_tile_area_of(plan, tile);
    float least_cosine = 1;

    FWR_LANE_STRIDED (i, FWR_COUNT(w->lines[0])) {
        const bool row = i >= FWR_VERTEX_COLUMNS;
        const int pixels = row ? area.y + ((i - FWR_VERTEX_COLUMNS) << plan->cell_shift)
                               : area.x + (i << plan->cell_shift);
        const fwr_xy line = fwr_geometry_line(&a->geometry, row, (float)pixels);

        w->lines[0][i] = line.x, w->lines[1][i] = line.y;
    }
    FWR_WARP_SYNC();
    if (FWR_BATCH > 1 && a->geometry.projection == FWR_PROJECTION_EQUIRECT)
        fwr_mesh_cross_lines(a->geometry, FWR_PROJECTION_EQUIRECT, 0, w);
    else
        fwr_mesh_cross_lines(a->geometry, a->geometry.projection, area.face, w);
    FWR_LANE_STRIDED (i, plan->rig.mask_floats ? FWR_PADDED_VERTICES : 0)
        w->claims[i] = fwr_best_claim(&plan->rig, fwr_vertex_ray(w, i));
    FWR_WARP_SYNC();

    /* No ray of the tile is farther from a vertex than a cell's side. */
    const fwr_ray centre = fwr_vertex_ray(w, FWR_TILE_VERTICES / 2);
    FWR_LANE_UNROLLED (i, FWR_PADDED_VERTICES)
        least_cosine = fwr_minf(least_cosine, fwr_dot(centre, fwr_vertex_ray(w, i)));

    const float cosine = -fwr_warp_max_float(-least_cosine);
    const float radius =
        fwr_atan2(sqrtf(fwr_maxf(1 - cosine * cosine, 0)), cosine) + fwr_cell_angle(a) + a->turn;
    FWR_LANE_STRIDED (i, plan->rig.lens_count) {
        const fwr_lens_model *lens = &plan->rig.lenses[i];

        w->insides[i] =
            lens->cull_angle + radius - fwr_angle_between(centre, lens->from_rig.row[2]);
    }
    FWR_WARP_SYNC();
}

/* The lens that the tile is deepest inside of, but for those in `taken`; -1 if there is none. */
FWR_INLINE int fwr_mesh_next_lens(const fwr_mesh_work *w, int count, uint64_t taken) {
    float deepest = 0;
    int best = -1;

    for (int i = 0; i < count; i++) {
        if (!(taken >> i & 1) && w->insides[i] > deepest) {
            deepest = w->insides[i];
            best = i;
        }
    }
    return best;
}

FWR_INLINE void fwr_mesh_trace(const fwr_stitch_args *a, int layer, int lens,
                               fwr_mesh_work *FWR_RESTRICT w) {
    FWR_EACH_BATCH (first, FWR_PADDED_VERTICES) {
        fwr_rays rays;
        fwr_hits hits;

        FWR_ACROSS (i, FWR_BATCH)
            fwr_set_ray(&rays, i, fwr_vertex_ray(w, first + i));
        fwr_trace(a, lens, &rays, w->claims + first, FWR_BATCH, &hits);
        FWR_ACROSS (i, FWR_BATCH) {
            const int at = first + i;

            w->points[0][at] = hits.x[i], w->points[1][at] = hits.y[i];
            w->unmoved[0][FWR_BEND_REACH + at] = hits.unmoved.x[i];
            w->unmoved[1][FWR_BEND_REACH + at] = hits.unmoved.y[i];
            w->margins[at] = hits.margins[i];
            w->clearances[at] = hits.clearances[i];
            w->scores[layer][at] = hits.scores[i];
        }
        if (a->plan.corrected) {
            FWR_ACROSS (i, FWR_BATCH)
                w->tones[first + i] = hits.tones[i];
        }
    }
    FWR_WARP_SYNC();
}

/* The second difference at a vertex, along a line of vertices that are `step` apart. One at an end
 * of the line takes its neighbour's. */
FWR_INLINE float fwr_mesh_bend(const float *p, int step, bool first, bool last) {
    const float before = p[-2 * step] - 2 * p[-step] + p[0], own = p[-step] - 2 * p[0] + p[step];
    const float after = p[0] - 2 * p[step] + p[2 * step];

    return first ? after : last ? before : own;
}

/* The square of what interpolation misses by near each vertex, at the middle of a side or of a
 * cell. */
FWR_INLINE void fwr_mesh_find_errors(fwr_mesh_work *w) {
    FWR_LANE_UNROLLED (i, FWR_PADDED_VERTICES) {
        const int row = i / FWR_VERTEX_COLUMNS, column = i % FWR_VERTEX_COLUMNS;
        float along[2], down[2];

        FWR_UNROLLED (axis, 2) {
            const float *p = w->unmoved[axis] + FWR_BEND_REACH + i;

            along[axis] = fwr_mesh_bend(p, 1, column == 0, column == FWR_TILE_COLUMNS);
            down[axis] = fwr_mesh_bend(p, FWR_VERTEX_COLUMNS, row == 0, row == FWR_TILE_ROWS);
        }

        const float xx = along[0] * along[0] + along[1] * along[1];
        const float yy = down[0] * down[0] + down[1] * down[1];
        const float xy = along[0] * down[0] + along[1] * down[1];
        w->errors[i] = fwr_maxf(fwr_maxf(xx, yy), xx + yy + 2 * xy) / 64;
    }
    FWR_WARP_SYNC();
}

/* A crop is convex, so what is between corners that are inside it is inside too. A mask is not.
 * Around one that includes, scores are far from linear. */
FWR_INLINE void fwr_mesh_find_kinds(const fwr_stitch_args *a, int layer, const fwr_lens_model *lens,
                                    fwr_mesh_work *FWR_RESTRICT w) {
    const float side = fwr_cell_angle(a), rims = 2 * fwr_lens_rim(lens),
                pixels = (float)(1 << a->plan.cell_shift);
    const float needed = (lens->excluded.columns ? 0.5F : 0) + (a->plan.filtered ? 2 / pixels : 0);

    FWR_LANE_UNROLLED (cell, FWR_PADDED_CELLS) {
        float margin = -FWR_FAR, clearance = FWR_FAR, size = 0;
        int smooth = 1, contested = 0;

        FWR_UNROLLED (i, 4) {
            const int vertex = cell + fwr_cell_corner(0, i);

            margin = fwr_maxf(margin, w->margins[vertex]);
            clearance = fwr_minf(clearance, w->clearances[vertex]);
            smooth &= w->errors[vertex] < FWR_MESH_TOLERANCE * FWR_MESH_TOLERANCE;
            contested |=
                (w->claims[vertex] > -FWR_INCLUDE_MASK_FADE - side) & (w->claims[vertex] < side);
        }
        FWR_UNROLLED (axis, 2) {
            const float *p = w->points[axis] + cell;

            size += fwr_maxf(fabsf(p[FWR_VERTEX_COLUMNS + 1] - p[0]),
                             fabsf(p[FWR_VERTEX_COLUMNS] - p[1]));
        }

        const int hidden = (margin <= -FWR_FAR) | (margin < (smooth ? -size : -4 * size) - rims);
        w->kinds[layer][cell] =
            (hidden ? 0 : FWR_CELL_VISIBLE) |
            ((smooth & !contested & (clearance > needed * size)) ? FWR_CELL_REGULAR : 0);
    }
}

/* Sets `shows` to whether a layer has any weight in each cell, among the first `count`. */
FWR_INLINE void fwr_mesh_find_shown(float fade, int layer, int count, fwr_mesh_work *w) {
    FWR_LANE_UNROLLED (cell, FWR_PADDED_CELLS)
        w->shows[cell] = w->kinds[layer][cell] & FWR_CELL_VISIBLE;

    for (int other = 0; other < count; other++) {
        if (other == layer)
            continue;
        FWR_LANE_UNROLLED (cell, FWR_PADDED_CELLS) {
            int behind = 1, small = 1;

            /* Each condition is linear, so it holds all over the cell if it does at the corners. */
            FWR_UNROLLED (i, 4) {
                const float own = w->scores[layer][cell + fwr_cell_corner(0, i)];
                const float theirs = w->scores[other][cell + fwr_cell_corner(0, i)];

                behind &= (theirs > 0) & (own < theirs - fade);
                small &= (theirs > 0) & (own < theirs * FWR_LEAST_SCORE);
            }
            w->shows[cell] &= !((behind | small) & (w->kinds[other][cell] / FWR_CELL_REGULAR));
        }
    }
    FWR_WARP_SYNC();
}

/* Traces a lens into a layer, and returns whether it shows beside those before. */
FWR_INLINE bool fwr_mesh_try_lens(const fwr_stitch_args *a, int layer, int lens, fwr_mesh_work *w) {
    uint32_t shows = 0;

    fwr_mesh_trace(a, layer, lens, w);
    fwr_mesh_find_errors(w);
    fwr_mesh_find_kinds(a, layer, &a->plan.rig.lenses[lens], w);
    fwr_mesh_find_shown(a->plan.fade, layer, layer, w);
    FWR_LANE_STRIDED (cell, FWR_TILE_CELLS)
        shows |= (uint32_t)w->shows[fwr_cell_corner(cell, 0)];
    return fwr_warp_or(shows);
}

/* Writes the lens in hand into a layer of a tile. */
FWR_INLINE void fwr_mesh_keep(const fwr_stitch_args *a, int tile, int layer, int lens,
                              const fwr_mesh_work *w) {
    const fwr_photometry *photometry = a->plan.lenses[lens].photometry;
    fwr_vertex *FWR_RESTRICT vertices = a->mesh.vertices + fwr_layer_start(&a->plan, tile, layer);
    fwr_tone *FWR_RESTRICT tones = a->mesh.tones + fwr_layer_start(&a->plan, tile, layer);

    FWR_LANE_UNROLLED (i, FWR_TILE_VERTICES) {
        const fwr_vertex vertex = {{w->points[0][i], w->points[1][i]}, w->scores[layer][i], 1};

        vertices[i] = vertex;
    }
    FWR_LANE_STRIDED (i, photometry ? FWR_TILE_VERTICES : 0)
        vertices[i].devignetting = fwr_devignetting(photometry, vertices[i].point);
    FWR_LANE_STRIDED (i, a->plan.corrected ? FWR_TILE_VERTICES : 0)
        tones[i] = w->tones[i];
    if (FWR_LANE == 0)
        a->mesh.tiles[tile].lenses[layer] = (uint8_t)lens;

    /* The corners and the middles of the sides bound the box well enough for prefetching. */
    FWR_LANE_STRIDED (axis, layer ? 0 : 2) {
        float least = FWR_FAR, most = -FWR_FAR;

        FWR_UNROLLED (i, 9) {
            const float at = w->points[axis][i / 3 * (FWR_TILE_ROWS / 2) * FWR_VERTEX_COLUMNS +
                                             i % 3 * (FWR_TILE_COLUMNS / 2)];

            least = fwr_minf(least, at), most = fwr_maxf(most, at);
        }
        a->mesh.tiles[tile].box[axis] = (uint16_t)fwr_clampf(least, 0, FWR_MAX_SIDE);
        a->mesh.tiles[tile].box[2 + axis] = (uint16_t)fwr_clampf(most, 0, FWR_MAX_SIDE);
    }
}

/* An item is a tile. */
FWR_INLINE void fwr_pass_mesh(const fwr_stitch_args *a, int index, fwr_mesh_work *w) {
    fwr_tile *tile = &a->mesh.tiles[index];
    unsigned layers[FWR_DIV_UP(FWR_TILE_CELLS, FWR_LANE_COUNT)] = {0};
    uint64_t candidates = 0;
    bool all_traced = fwr_cell_angle(a) > FWR_MAX_CELL_ANGLE;
    int count = 0;

    fwr_mesh_aim(a, index, w);
    for (int lens; (lens = fwr_mesh_next_lens(w, a->plan.rig.lens_count, candidates)) >= 0;) {
        candidates |= 1ULL << lens;
        FWR_WARP_SYNC();
        if (all_traced || !fwr_mesh_try_lens(a, count, lens, w))
            continue;
        all_traced = count == FWR_MAX_LAYERS;
        if (!all_traced)
            fwr_mesh_keep(a, index, count++, lens, w);
    }

    for (int layer = 0; layer < count; layer++) {
        FWR_WARP_SYNC();
        fwr_mesh_find_shown(a->plan.fade, layer, count, w);
        FWR_LANE_UNROLLED (cell, FWR_TILE_CELLS) {
            const int at = fwr_cell_corner(cell, 0);
            const unsigned bit =
                w->kinds[layer][at] & FWR_CELL_REGULAR ? 1U << layer : FWR_TRACED_CELL;

            layers[(unsigned)cell / FWR_LANE_COUNT] |= w->shows[at] ? bit : 0;
        }
    }
    FWR_LANE_UNROLLED (cell, FWR_TILE_CELLS) {
        const unsigned own = layers[(unsigned)cell / FWR_LANE_COUNT];

        tile->cells[cell] = (uint8_t)(all_traced || own & FWR_TRACED_CELL ? FWR_TRACED_CELL : own);
    }
    if (FWR_LANE == 0) {
        tile->layer_count = (uint8_t)count;
        tile->candidates = candidates;
    }
}

#endif
