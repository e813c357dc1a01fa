/* Paints a row of a tile's cells at a time, one row of chroma sites after another.
 *
 * Every array has the row's eight cells innermost. So the loops vectorise alike for any size of
 * cell and any subsampling, and only the stores put samples in the picture's order. */
#include "stages/stitch/warp/cpu.h"

#include "stages/filter/rows.h"
#include "stages/stitch/warp/traced.h"

#include <string.h>

enum {
    CELLS = FWR_TILE_COLUMNS,
    MAX_SITES = CELLS << FWR_MAX_CELL_SHIFT, /* in a row */
    MAX_LUMA = 2 * MAX_SITES,
    LINE_BYTES = 64
};

/* What is interpolated between vertices. */
enum {
    X,
    Y,
    SCORE,
    DEVIGNETTING,
    GAIN,
    OFFSET,
    QUANTITIES = OFFSET + 3
};

/* The filters of a plane along one axis, for each cell. Past its own count of reads, a cell repeats
 * its last one with no weight. */
typedef struct combs {
    int most; /* reads */
    int counts[CELLS];
    float pitches[2][CELLS];
} combs;

/* One layer of the row of cells. */
typedef struct layer {
    int lens;
    float corners[QUANTITIES][4][CELLS];
    combs filters[2][2]; /* for luma and for chroma: across, and down */
} layer;

/* A row of sites. Luma has all their first pixels, then all their second ones, and so on. */
typedef struct site_row {
    _Alignas(32) float y[MAX_LUMA];
    float u[MAX_SITES], v[MAX_SITES];
} site_row;

/* The constants of a tile, and the row in hand. */
typedef struct painter {
    const fwr_stitch_args *args;
    const fwr_stitch_plan *plan;
    int sx, sy;
    int per_cell, sites; /* along a row */
    float scale;         /* cells to a pixel */
    int row;             /* the first of the sites' pixels, within their cells */
} painter;

/* A quantity at the same point of each site, in pixels from its corner. */
FWR_ROW_INLINE void interpolate(const painter *p, const layer *l, int quantity, fwr_xy at,
                                float *restrict to) {
    const float(*c)[CELLS] = l->corners[quantity];
    const float down = ((float)p->row + at.y) * p->scale, step = p->scale * (float)(1 << p->sx);
    float left[CELLS], slope[CELLS];

    for (int i = 0; i < CELLS; i++) {
        left[i] = fwr_lerp(c[0][i], c[2][i], down);
        slope[i] = fwr_lerp(c[1][i], c[3][i], down) - left[i];
    }

    float right = at.x * p->scale;
    for (int site = 0; site < p->per_cell; site++, to += CELLS) {
#pragma GCC unroll 1
        for (int i = 0; i < CELLS; i++)
            to[i] = left[i] + right * slope[i];
        right += step;
    }
}

FWR_ROW_INLINE int pixels_of(const painter *p) {
    return 1 << (p->sx + p->sy);
}

/* A quantity at each luma or chroma sample. Returns their count. */
FWR_ROW_INLINE int interpolate_plane(const painter *p, const layer *l, int quantity, bool chroma,
                                     float *to) {
    if (chroma) {
        interpolate(p, l, quantity, p->plan->picture.chroma_origin, to);
        return p->sites;
    }
    for (int i = 0; i < pixels_of(p); i++)
        interpolate(p, l, quantity, (fwr_xy){(float)(i & p->sx) + 0.5F, (float)(i >> p->sx) + 0.5F},
                    to + i * p->sites);
    return pixels_of(p) * p->sites;
}

/* As fwr_read_cubic() in the cells for which `cubic` is 1, and as fwr_read_linear() for 0. */
FWR_ROW_INLINE void read_cubic(const fwr_stitch_args *a, const fwr_source *source, int plane,
                               const float *cubic, const fwr_reads *r) {
    const int channels = 1 + fwr_is_interleaved(&a->plan.source, plane);
    float middle[2][MAX_LUMA], sides[2][2][MAX_LUMA], moved[MAX_LUMA];

    fwr_read_many(&a->plan, source, plane,
                  &(fwr_reads){r->x, r->y, middle[0], middle[1], r->count});
    for (int axis = 0; axis < 2; axis++) {
        const float *place = axis ? r->y : r->x;

        for (int side = 0; side < 2; side++) {
            for (int i = 0; i < r->count; i++)
                moved[i] = place[i] + (side ? 1.0F : -1.0F);
            fwr_read_many(&a->plan, source, plane,
                          &(fwr_reads){axis ? r->x : moved, axis ? moved : r->y, sides[side][0],
                                       sides[side][1], r->count});
        }
        for (int c = 0; c < channels; c++) {
            float *to = c ? r->second : r->first;
            const float *sum = axis ? to : middle[c];

            for (int at = 0; at < r->count; at += CELLS) {
                FWR_INDEPENDENT_ITERATIONS
                for (int i = at; i < at + CELLS; i++)
                    to[i] = sum[i] + cubic[i - at] * fwr_cubic_term(place[i], sides[0][c][i],
                                                                    middle[c][i], sides[1][c][i]);
            }
        }
    }
}

/* How far each cell's nth read along an axis is from the middle, and its weight. */
typedef struct taps {
    float x[CELLS], y[CELLS], weights[CELLS];
} taps;

FWR_ROW_INLINE taps taps_of(const combs *c, int n) {
    taps t;

#pragma GCC unroll 1
    for (int i = 0; i < CELLS; i++) {
        const int count = c->counts[i], read = FWR_MIN(n, count - 1);
        const float offset = fwr_comb_offset(count, read), weight = fwr_comb_weight(count, read);

        t.x[i] = offset * c->pitches[0][i], t.y[i] = offset * c->pitches[1][i];
        t.weights[i] = n == read ? weight : 0;
    }
    return t;
}

/* As fwr_read_filtered(), at places of the plane. */
FWR_ROW_INLINE void read_wide(const fwr_stitch_args *a, const layer *l, int plane,
                              const fwr_reads *r) {
    const fwr_source *source = fwr_source_of(a, l->lens);
    const combs *across = l->filters[fwr_is_chroma(plane)], *down = across + 1;
    const int total = across->most * down->most;
    const int channels = 1 + fwr_is_interleaved(&a->plan.source, plane);
    float x[MAX_LUMA], y[MAX_LUMA], levels[2][MAX_LUMA], cubic[CELLS];
    const fwr_reads each = {x, y, levels[0], levels[1], r->count};
    bool any_cubic = false;

    for (int i = 0; a->plan.cubic && i < CELLS; i++) {
        cubic[i] = total == 1 || across->counts[i] * down->counts[i] <= FWR_MAX_CUBIC_READS;
        any_cubic |= cubic[i] != 0;
    }
    if (total == 1) {
        read_cubic(a, source, plane, cubic, r);
        return;
    }
    for (int n = 0; n < total; n++) {
        const taps u = taps_of(across, n % across->most), v = taps_of(down, n / across->most);

        for (int at = 0; at < r->count; at += CELLS) {
#pragma GCC unroll 1
            for (int i = 0; i < CELLS; i++) {
                x[at + i] = r->x[at + i] + (u.x[i] + v.x[i]);
                y[at + i] = r->y[at + i] + (u.y[i] + v.y[i]);
            }
        }
        if (any_cubic)
            read_cubic(a, source, plane, cubic, &each);
        else
            fwr_read_many(&a->plan, source, plane, &each);
        for (int c = 0; c < channels; c++) {
            float *to = c ? r->second : r->first;

            if (n == 0)
                memset(to, 0, (size_t)r->count * sizeof *to);
            for (int at = 0; at < r->count; at += CELLS) {
#pragma GCC unroll 1
                for (int i = 0; i < CELLS; i++)
                    to[at + i] += u.weights[i] * v.weights[i] * levels[c][at + i];
            }
        }
    }
}

static void read_wide_plain(const fwr_stitch_args *a, const layer *l, int plane,
                            const fwr_reads *r) {
    read_wide(a, l, plane, r);
}

FWR_TARGET_AVX2 static void read_wide_avx2(const fwr_stitch_args *a, const layer *l, int plane,
                                           const fwr_reads *r) {
    read_wide(a, l, plane, r);
}

FWR_ROW_INLINE void read_filtered(const painter *p, const layer *l, int plane, const fwr_reads *r) {
    const combs *filters = l->filters[fwr_is_chroma(plane)];

    if (p->plan->cubic || filters[0].most * filters[1].most > 1)
        (p->plan->avx2 ? read_wide_avx2 : read_wide_plain)(p->args, l, plane, r);
    else
        fwr_read_many(p->plan, fwr_source_of(p->args, l->lens), plane, r);
}

/* `alphas` is filled in only if the lens has any. */
FWR_ROW_INLINE void read_layer(const painter *p, const layer *l, site_row *to, float *alphas) {
    const fwr_coding *coding = &p->plan->source;
    _Alignas(32) float x[MAX_LUMA], y[MAX_LUMA];

    interpolate_plane(p, l, X, false, x);

    const int count = interpolate_plane(p, l, Y, false, y);
    read_filtered(p, l, 0, &(fwr_reads){x, y, to->y, NULL, count});
    if (coding->planes > FWR_ALPHA_PLANE)
        read_filtered(p, l, FWR_ALPHA_PLANE, &(fwr_reads){x, y, alphas, NULL, count});

    interpolate_plane(p, l, X, true, x);
    interpolate_plane(p, l, Y, true, y);
    for (int i = 0; i < p->sites; i++) {
        const fwr_xy place = fwr_chroma_place(coding, (fwr_xy){x[i], y[i]});

        x[i] = place.x, y[i] = place.y;
    }
    for (int i = 0; coding->planes == 1 && i < p->sites; i++)
        to->u[i] = to->v[i] = 128;
    for (int plane = 1; plane < FWR_MIN(coding->planes, 3); plane++)
        read_filtered(p, l, plane, &(fwr_reads){x, y, plane == 1 ? to->u : to->v, to->v, p->sites});
}

FWR_ROW_INLINE fwr_site get_site(const painter *p, const site_row *row, int index) {
    fwr_site site = {{0}, row->u[index], row->v[index]};

    for (int i = 0; i < pixels_of(p); i++)
        site.y[i] = row->y[i * p->sites + index];
    return site;
}

FWR_ROW_INLINE void put_site(const painter *p, site_row *row, int index, fwr_site site) {
    for (int i = 0; i < pixels_of(p); i++)
        row->y[i * p->sites + index] = site.y[i];
    row->u[index] = site.u;
    row->v[index] = site.v;
}

FWR_ROW_INLINE void correct_layer(const painter *p, const layer *l, site_row *restrict row) {
    const fwr_photometry *photometry = p->plan->lenses[l->lens].photometry;
    const fwr_xy centre = {p->sx ? 1 : 0.5F, p->sy ? 1 : 0.5F};
    _Alignas(32) float values[4][MAX_SITES];

    if (photometry) {
        const fwr_colour_space space = p->plan->space;

        interpolate(p, l, DEVIGNETTING, centre, values[0]);
        FWR_INDEPENDENT_ITERATIONS
        for (int i = 0; i < p->sites; i++) {
            fwr_site site = get_site(p, row, i);

            fwr_site_apply_photometry(&site, pixels_of(p), &space, photometry, values[0][i]);
            put_site(p, row, i, site);
        }
    }
    if (!p->plan->corrected)
        return;

    const fwr_mix mix = p->plan->lens_states[l->lens].mix;
    for (int i = 0; i < 4; i++)
        interpolate(p, l, GAIN + i, centre, values[i]);
    FWR_INDEPENDENT_ITERATIONS
    for (int i = 0; i < p->sites; i++) {
        fwr_site site = get_site(p, row, i);

        fwr_site_correct(&site, pixels_of(p), &mix,
                         (fwr_tone){values[0][i], {{values[1][i], values[2][i], values[3][i]}}});
        put_site(p, row, i, site);
    }
}

/* The weighted mean of one plane of some layers. */
FWR_ROW_INLINE void blend_plane(const painter *p, const layer *layers, int count, bool chroma,
                                const site_row *rows, site_row *to) {
    const float fade = p->plan->fade, *black = p->plan->space.black.c;
    const int samples = chroma ? p->sites : pixels_of(p) * p->sites;
    float scores[FWR_MAX_LAYERS][MAX_LUMA], best[MAX_LUMA], totals[MAX_LUMA], sums[2][MAX_LUMA];

    for (int i = 0; i < samples; i++)
        best[i] = totals[i] = sums[0][i] = sums[1][i] = 0;
    for (int n = 0; n < count; n++) {
        interpolate_plane(p, &layers[n], SCORE, chroma, scores[n]);
        for (int i = 0; i < samples; i++)
            best[i] = fwr_maxf(best[i], scores[n][i]);
    }
    for (int n = 0; n < count; n++) {
        for (int i = 0; i < samples; i++) {
            const float weight = fwr_lens_weight(scores[n][i], best[i], fade);

            totals[i] += weight;
            sums[0][i] += weight * (chroma ? rows[n].u : rows[n].y)[i];
            if (chroma)
                sums[1][i] += weight * rows[n].v[i];
        }
    }
    for (int i = 0; i < samples; i++) {
        (chroma ? to->u : to->y)[i] = fwr_mean_or(sums[0][i], totals[i], black[chroma]);
        if (chroma)
            to->v[i] = fwr_mean_or(sums[1][i], totals[i], black[2]);
    }
}

/* Puts elements of `size` bytes in the picture's order, a word at a time where a cell has one. */
FWR_ROW_INLINE void scatter(const painter *p, const uint32_t *elements, int size, uint8_t *to) {
    const int together = FWR_MIN(4 / size, p->per_cell);

    for (int site = 0; site < p->per_cell; site += together) {
        uint32_t words[CELLS];

#pragma GCC unroll 1
        for (int i = 0; i < CELLS; i++) {
            words[i] = 0;
            for (int k = 0; k < together; k++)
                words[i] |= elements[(site + k) * CELLS + i] << 8 * size * k;
        }
        for (int i = 0; i < CELLS; i++)
            memcpy(to + (i * p->per_cell + site) * size, &words[i], (size_t)(together * size));
    }
}

/* Writes `count` samples of a row, of which each site has one, or with `second` two. */
FWR_ROW_INLINE void store_row(const painter *p, const float *first, const float *second,
                              const float *roundings, int count, uint8_t *to) {
    const fwr_coding coding = p->plan->picture;
    const int size = coding.bytes * (second ? 2 : 1), shift = 8 * coding.bytes;
    const bool whole = count * coding.bytes == p->sites * size;
    uint32_t elements[MAX_SITES];
    uint8_t part[4 * MAX_SITES];

    for (int i = 0; i < p->sites; i++)
        elements[i] = fwr_code_of(&coding, first[i], roundings[i]) |
                      (second ? fwr_code_of(&coding, second[i], roundings[i]) << shift : 0);
    if (size == 1)
        scatter(p, elements, 1, whole ? to : part);
    else if (size == 2)
        scatter(p, elements, 2, whole ? to : part);
    else
        scatter(p, elements, 4, whole ? to : part);
    if (!whole)
        memcpy(to, part, (size_t)(count * coding.bytes));
}

/* `y` counts from the top of the tile. */
FWR_ROW_INLINE void store_sites(const painter *p, fwr_tile_area area, int y, const site_row *row,
                                const float *alphas, const float *roundings) {
    const fwr_coding *coding = &p->plan->picture;
    const fwr_planes *picture = &p->args->picture;
    const int sites = FWR_DIV_UP(area.width, 1 << p->sx), left = area.x * coding->bytes;

    for (int j = 0; j < 1 << p->sy && y + j < area.height; j++) {
        const float *first = row->y + (j << p->sx) * p->sites;

        store_row(p, first, p->sx ? first + p->sites : NULL, roundings, area.width,
                  fwr_planes_row(picture, 0, area.y + y + j) + left);
    }

    const int line = (area.y + y) >> p->sy;
    if (coding->planes == 2)
        store_row(p, row->u, row->v, roundings, 2 * sites, fwr_planes_row(picture, 1, line) + left);
    for (int plane = 1; coding->planes > 2 && plane < coding->planes; plane++)
        store_row(p,
                  plane == 1   ? row->u
                  : plane == 2 ? row->v
                               : alphas,
                  NULL, roundings, sites, fwr_planes_row(picture, plane, line) + (left >> p->sx));
}

static void plan_filters(const fwr_stitch_plan *plan, layer *l) {
    fwr_footprint pixels[CELLS];

    for (int i = 0; i < CELLS; i++) {
        fwr_xy points[4];

        for (int corner = 0; corner < 4; corner++)
            points[corner] = (fwr_xy){l->corners[X][corner][i], l->corners[Y][corner][i]};
        pixels[i] = fwr_cell_footprint(plan, points);
    }
    for (int k = 0; k < 2 * 2; k++) {
        const int plane = k / 2, axis = k % 2;
        combs *to = &l->filters[plane][axis];

        for (int i = 0; i < CELLS; i++) {
            const fwr_footprint own = fwr_plane_footprint(plan, plane, pixels[i]);
            const fwr_xy step = axis ? own.down : own.across;
            const fwr_comb comb = fwr_comb_of(step, fwr_comb_count(step));

            to->most = FWR_MAX(to->most, comb.count);
            to->counts[i] = comb.count;
            to->pitches[0][i] = comb.pitch.x, to->pitches[1][i] = comb.pitch.y;
        }
    }
}

/* A cell in which the layer does not show gets no weight, and a vertex of one in which it does. */
FWR_ROW_INLINE void load_layer(const fwr_stitch_args *a, int index, int number, int first_cell,
                               layer *to) {
    const fwr_tile *tile = &a->mesh.tiles[index];
    const size_t start =
        fwr_layer_start(&a->plan, index, number) + (size_t)fwr_cell_corner(first_cell, 0);
    const int quantities = a->plan.corrected ? QUANTITIES : GAIN;
    float values[QUANTITIES][2 * FWR_VERTEX_COLUMNS];
    int shows[CELLS], shown = 0;

    for (int i = 0; i < CELLS; i++) {
        shows[i] = tile->cells[first_cell + i] >> number & 1;
        shown = shows[i] ? i : shown;
    }
    for (int i = 0; i < 2 * FWR_VERTEX_COLUMNS; i++) {
        const fwr_vertex vertex = a->mesh.vertices[start + i];

        values[X][i] = vertex.point.x, values[Y][i] = vertex.point.y;
        values[SCORE][i] = vertex.score, values[DEVIGNETTING][i] = vertex.devignetting;
    }
    for (int i = 0; a->plan.corrected && i < 2 * FWR_VERTEX_COLUMNS; i++) {
        values[GAIN][i] = a->mesh.tones[start + i].gain;
        for (int c = 0; c < 3; c++)
            values[OFFSET + c][i] = a->mesh.tones[start + i].offset.c[c];
    }

    to->lens = tile->lenses[number];
    for (int q = 0; q < quantities; q++) {
        const float otherwise = q == SCORE ? -1 : values[q][shown];

        for (int corner = 0; corner < 4; corner++) {
#pragma GCC unroll 1
            for (int i = 0; i < CELLS; i++) {
                const float own = values[q][fwr_cell_corner(0, corner) + i];

                to->corners[q][corner][i] = shows[i] ? own : otherwise;
            }
        }
    }
    for (int k = 0; k < 2 * 2; k++)
        to->filters[k / 2][k % 2].most = 1;
    if (a->plan.filtered)
        plan_filters(&a->plan, to);
}

/* Marks with a zero the pixels for which some layer that shows is not opaque. */
FWR_ROW_INLINE void merge_alphas(const painter *p, const layer *l, const float *read,
                                 float *alphas) {
    for (int i = 0; i < p->sites; i++) {
        if (l->corners[SCORE][0][i % CELLS] != -1 && !fwr_is_opaque(read[i]))
            alphas[i] = 0;
    }
}

/* Those of the four rows of the dither's pattern. */
typedef float dither_rows[4][MAX_SITES];

FWR_ROW_INLINE void paint_cells(painter *p, int index, fwr_tile_area area, int cell_row,
                                dither_rows roundings) {
    const uint8_t *cells = p->args->mesh.tiles[index].cells + cell_row * CELLS;
    const int top = cell_row << p->plan->cell_shift;
    const bool alpha = p->plan->source.planes > FWR_ALPHA_PLANE;
    layer layers[FWR_MAX_LAYERS];
    site_row rows[FWR_MAX_LAYERS], blended;
    float read[MAX_SITES], alphas[MAX_SITES];
    unsigned any = 0;
    bool black = false;
    int count = 0;

    for (int i = 0; i < CELLS; i++) {
        any |= cells[i];
        black |= !cells[i];
    }
    for (int number = 0; number < FWR_MAX_LAYERS; number++) {
        if (any >> number & 1)
            load_layer(p->args, index, number, cell_row * CELLS, &layers[count++]);
    }

    const bool blends = count != 1 || black;
    for (p->row = 0; p->row < p->per_cell << p->sx && top + p->row < area.height;
         p->row += 1 << p->sy) {
        for (int i = 0; alpha && i < p->sites; i++)
            alphas[i] = cells[i % CELLS] ? FWR_OPAQUE : 0;
        for (int n = 0; n < count; n++) {
            read_layer(p, &layers[n], &rows[n], read);
            correct_layer(p, &layers[n], &rows[n]);
            if (alpha)
                merge_alphas(p, &layers[n], read, alphas);
        }
        if (blends) {
            blend_plane(p, layers, count, false, rows, &blended);
            blend_plane(p, layers, count, true, rows, &blended);
        }
        store_sites(p, area, top + p->row, blends ? &blended : rows, alphas,
                    roundings[(area.y + top + p->row) / 2 % 4]);
    }
}

/* Prefetches a part of what the next tile reads: one for each row of cells. */
FWR_ROW_INLINE void prefetch_source(const fwr_stitch_args *a, int index, int part) {
    for (int plane = 0; plane < FWR_FILTER_PLANES; plane++) {
        const fwr_source_box box = fwr_source_box_of(a, index, plane);

        for (int y = part; y < box.rows; y += FWR_TILE_ROWS) {
            const uintptr_t row = (uintptr_t)(box.first + (ptrdiff_t)y * box.stride);

            for (uintptr_t line = row / LINE_BYTES * LINE_BYTES; line < row + box.bytes;
                 line += LINE_BYTES)
                __builtin_prefetch((const void *)line, 0, 2);
        }
    }
}

FWR_ROW_INLINE void paint_with(const fwr_stitch_args *a, int index, int sx, int sy,
                               int cell_shift) {
    const int cell = 1 << cell_shift;
    const fwr_tile_area area = fwr_tile_area_of(&a->plan, index);
    painter p = {a, &a->plan, sx, sy, cell >> sx, CELLS * (cell >> sx), 1.0F / (float)cell, 0};
    dither_rows roundings;

    for (int row = 0; row < 4; row++) {
        for (int i = 0; i < p.sites; i++)
            roundings[row][i] = fwr_rounding_at(
                &a->plan, area.x + (i % CELLS << cell_shift) + (i / CELLS << sx), 2 * row);
    }
    for (int row = 0; row < FWR_TILE_ROWS && row * cell < area.height; row++) {
        prefetch_source(a, index + 1, row);
        paint_cells(&p, index, area, row, roundings);
    }
}

/* The usual shapes of a cell are compiled with constant loops. */
#define PAINTER(name, sx, sy, cell_shift)                                                \
    __attribute__((noinline)) FWR_TARGET_AVX2 static void name(const fwr_stitch_args *a, \
                                                               int index) {              \
        paint_with(a, index, sx, sy, cell_shift);                                        \
    }

PAINTER(paint_420_by_4, 1, 1, 2)
PAINTER(paint_420_by_8, 1, 1, 3)
PAINTER(paint_420_by_16, 1, 1, 4)
PAINTER(paint_422, 1, 0, a->plan.cell_shift)
PAINTER(paint_444, 0, 0, a->plan.cell_shift)

static void paint_plain(const fwr_stitch_args *a, int index) {
    if (a->plan.picture.shift_y)
        paint_with(a, index, 1, 1, a->plan.cell_shift);
    else if (a->plan.picture.shift_x)
        paint_with(a, index, 1, 0, a->plan.cell_shift);
    else
        paint_with(a, index, 0, 0, a->plan.cell_shift);
}

static void paint_avx2(const fwr_stitch_args *a, int index) {
    const int shift = a->plan.cell_shift;

    if (a->plan.picture.shift_y)
        (shift == 2 ? paint_420_by_4 : shift == 3 ? paint_420_by_8 : paint_420_by_16)(a, index);
    else
        (a->plan.picture.shift_x ? paint_422 : paint_444)(a, index);
}

__attribute__((flatten)) FWR_TARGET_AVX2 static void trace_avx2(const fwr_stitch_args *a,
                                                                int cell) {
    fwr_paint_traced_cell(a, cell);
}

void fwr_warp_tile(const fwr_stitch_args *args, int tile) {
    (args->plan.avx2 ? paint_avx2 : paint_plain)(args, tile);
    for (int cell = tile * FWR_TILE_CELLS; cell < (tile + 1) * FWR_TILE_CELLS; cell++) {
        if (fwr_may_be_traced(args, cell))
            (args->plan.avx2 ? trace_avx2 : fwr_paint_traced_cell)(args, cell);
    }
}
