/* Fills the polygons by scan lines, gives the nodes beside an outline their nearest point on it,
 * and spreads those points to all others in two sweeps. Positions are in nodes. */
#include "rig/mask_field.h"

#include "base/error.h"

#include <stdlib.h>

enum {
    MAX_CELLS = 1024,          /* along the longer side */
    FAR_CELLS = 8 * MAX_CELLS, /* from an outline that is not there */
    SEED_RADIUS = 1
};

typedef struct raster {
    int columns, rows;
    float cell;
    int *crossings; /* of the polygon in hand, before each node */
    bool *inside;
    fwr_xy *offsets; /* to the nearest point of an outline */
} raster;

static bool belongs(const fwr_mask *mask, int lens, bool include) {
    return mask->lens == lens && mask->include == include && mask->point_count >= 3;
}

fwr_lens_masks fwr_mask_field_place(const fwr_rig *rig, int lens, bool include, int *floats) {
    const int width = rig->lenses[lens].width, height = rig->lenses[lens].height;
    const float cell = fmaxf((float)FWR_MAX(width, height) / MAX_CELLS, 1);

    for (int i = 0; i < rig->mask_count; i++) {
        if (belongs(&rig->masks[i], lens, include)) {
            const fwr_lens_masks field = {*floats, (int)ceilf(width / cell) + 1,
                                          (int)ceilf(height / cell) + 1, cell};

            *floats += field.columns * field.rows;
            return field;
        }
    }
    return (fwr_lens_masks){0};
}

typedef struct edge {
    double x, y, dx, dy;
} edge;

/* Hugin's origin for a polygon is the centre of the first pixel. */
static edge edge_of(const raster *r, const fwr_mask *mask, int index) {
    const double *from = mask->points[index], *to = mask->points[(index + 1) % mask->point_count];

    return (edge){(from[0] + 0.5) / r->cell, (from[1] + 0.5) / r->cell, (to[0] - from[0]) / r->cell,
                  (to[1] - from[1]) / r->cell};
}

static int first_node_from(double position, int count) {
    return (int)ceil(FWR_CLAMP(position, 0, count));
}

static void fill(const raster *r, const fwr_mask *mask) {
    int left = r->columns, right = 0, top = r->rows, bottom = 0;

    for (int i = 0; i < mask->point_count; i++) {
        const edge e = edge_of(r, mask, i);
        const int from = first_node_from(e.y, r->rows);
        const int to = first_node_from(edge_of(r, mask, (i + 1) % mask->point_count).y, r->rows);

        for (int y = FWR_MIN(from, to); y < FWR_MAX(from, to); y++) {
            const int x = first_node_from(e.x + (y - e.y) * e.dx / e.dy, r->columns);

            r->crossings[y * (r->columns + 1) + x] += from < to ? 1 : -1;
            left = FWR_MIN(left, x), right = FWR_MAX(right, x);
            top = FWR_MIN(top, y), bottom = FWR_MAX(bottom, y);
        }
    }

    for (int y = top; y <= bottom; y++) {
        for (int x = left, winding = 0; x <= right; x++) {
            winding += r->crossings[y * (r->columns + 1) + x];
            r->crossings[y * (r->columns + 1) + x] = 0;
            if (winding)
                r->inside[y * r->columns + x] = true;
        }
    }
}

static void offer(fwr_xy *best, float x, float y) {
    if (x * x + y * y < best->x * best->x + best->y * best->y)
        *best = (fwr_xy){x, y};
}

/* Where polygons overlap, an edge of one that lies inside another is no outline. */
static void seed_around(const raster *r, edge e, int column, int row) {
    const int left = FWR_MAX(column - SEED_RADIUS, 0), top = FWR_MAX(row - SEED_RADIUS, 0);
    const int width = FWR_MIN(column + SEED_RADIUS + 1, r->columns) - left;
    const int count = width * (FWR_MIN(row + SEED_RADIUS + 1, r->rows) - top);
    bool covered = true;

    for (int i = 0; width > 0 && i < count; i++)
        covered = covered && r->inside[(top + i / width) * r->columns + left + i % width];

    for (int i = 0; !covered && i < count; i++) {
        const int x = left + i % width, y = top + i / width;
        const double along =
            ((x - e.x) * e.dx + (y - e.y) * e.dy) / (e.dx * e.dx + e.dy * e.dy + 1e-12);
        const double t = FWR_CLAMP(along, 0, 1);

        offer(&r->offsets[y * r->columns + x], (float)(e.x + t * e.dx - x),
              (float)(e.y + t * e.dy - y));
    }
}

/* Steps along the edge's longer axis, as far as that is on the raster. */
static void seed(const raster *r, edge e) {
    const bool steep = fabs(e.dy) > fabs(e.dx);
    const double start = steep ? e.y : e.x, length = steep ? e.dy : e.dx;
    const int count = steep ? r->rows : r->columns;
    const int last = first_node_from(fmax(start, start + length), count);

    for (int at = first_node_from(fmin(start, start + length), count); at <= last; at++) {
        const double t = length ? FWR_CLAMP((at - start) / length, 0, 1) : 0;

        seed_around(r, e, (int)lround(FWR_CLAMP(e.x + t * e.dx, -3, r->columns + 2)),
                    (int)lround(FWR_CLAMP(e.y + t * e.dy, -3, r->rows + 2)));
    }
}

/* `down` is 1 or -1. */
static void sweep(const raster *r, int down) {
    for (int y = down > 0 ? 0 : r->rows - 1; y >= 0 && y < r->rows; y += down) {
        fwr_xy *row = r->offsets + y * r->columns;

        for (int x = 0; y - down >= 0 && y - down < r->rows && x < r->columns; x++) {
            const fwr_xy before = row[x - down * r->columns];

            offer(&row[x], before.x, before.y - (float)down);
        }
        for (int x = 1; x < r->columns; x++)
            offer(&row[x], row[x - 1].x - 1, row[x - 1].y);
        for (int x = r->columns - 2; x >= 0; x--)
            offer(&row[x], row[x + 1].x + 1, row[x + 1].y);
    }
}

static void draw(const raster *r, const fwr_rig *rig, int lens, bool include, float *distances) {
    const fwr_mask *end = rig->masks + rig->mask_count;
    /* Between nodes, a corner or a sliver seems farther than it is. */
    const float slack = include ? 0 : (r->cell - 1) / 2;

    for (int i = 0; i < r->columns * r->rows; i++)
        r->offsets[i] = (fwr_xy){FAR_CELLS, FAR_CELLS};
    for (const fwr_mask *mask = rig->masks; mask < end; mask++) {
        if (belongs(mask, lens, include))
            fill(r, mask);
    }
    for (const fwr_mask *mask = rig->masks; mask < end; mask++) {
        for (int i = 0; belongs(mask, lens, include) && i < mask->point_count; i++)
            seed(r, edge_of(r, mask, i));
    }
    sweep(r, 1);
    sweep(r, -1);

    for (int i = 0; i < r->columns * r->rows; i++)
        distances[i] =
            fwr_length(r->offsets[i].x, r->offsets[i].y) * (r->inside[i] ? -r->cell : r->cell) -
            slack;
}

fwr_status fwr_mask_field_draw(const fwr_rig *rig, int lens, bool include,
                               const fwr_lens_masks *field, float *data) {
    if (!field->columns)
        return FWR_OK;

    const size_t nodes = (size_t)(field->columns + 1) * (size_t)field->rows;
    const raster r = {.columns = field->columns,
                      .rows = field->rows,
                      .cell = field->cell,
                      .crossings = calloc(nodes, sizeof(int)),
                      .inside = calloc(nodes, sizeof(bool)),
                      .offsets = calloc(nodes, sizeof(fwr_xy))};
    const bool allocated = r.crossings && r.inside && r.offsets;

    if (allocated)
        draw(&r, rig, lens, include, data + field->first);
    free(r.crossings);
    free(r.inside);
    free(r.offsets);
    return allocated ? FWR_OK : fwr_out_of_memory();
}
