/* Paints a band of a tile at a time: some rows of pixels from one row of its cells. Only the stores
 * put samples in the picture's order. */
#include "stages/stitch/warp/cpu.h"

#include "stages/stitch/warp/read.h"
#include "stages/stitch/warp/traced.h"

#include <string.h>

enum {
    CELLS = FWR_TILE_COLUMNS,
    MAX_CELL = 1 << FWR_MAX_CELL_SHIFT,
    DITHER_ROWS = FWR_DITHER_SIDE / 2,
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

/* One layer of the row of cells. */
typedef struct layer {
    fwr_corners corners[QUANTITIES];
    int lens;
} layer;

typedef struct band {
    fwr_per_cell y[FWR_GRID_SAMPLES], u[FWR_GRID_SAMPLES], v[FWR_GRID_SAMPLES];
} band;

/* The constants of a tile, and the band in hand. */
typedef struct painter {
    const fwr_stitch_args *args;
    const fwr_stitch_plan *plan;
    int sx, sy;
    int cell, rows; /* pixels along a cell's side, and down a band */
    int row;        /* the band's first, within its cells */
} painter;

/* The band's pixels, or its chroma sites. `origin` is in pixels from the corner of each. */
FWR_ROW_INLINE fwr_cell_grid grid_at(const painter *p, bool sites, fwr_xy origin) {
    const int sx = sites ? p->sx : 0, sy = sites ? p->sy : 0;
    const float scale = 1 / (float)p->cell;

    return (fwr_cell_grid){{origin.x * scale, ((float)p->row + origin.y) * scale},
                           {(float)(1 << sx) * scale, (float)(1 << sy) * scale},
                           p->cell >> sx,
                           p->rows >> sy};
}

FWR_ROW_INLINE fwr_cell_grid grid_of(const painter *p, bool chroma) {
    return grid_at(p, chroma, chroma ? p->plan->picture.chroma_origin : (fwr_xy){0.5F, 0.5F});
}

/* `alphas` is filled in only if the lens has any. */
FWR_ROW_INLINE void read_layer(const painter *p, const layer *l, band *to, fwr_per_cell *alphas) {
    const fwr_source *source = fwr_source_of(p->args, l->lens);
    const fwr_cell_grid luma = grid_of(p, false), chroma = grid_of(p, true);
    const int planes = p->plan->source.planes;

    fwr_read_cells(p->plan, source, 0, &(fwr_cell_reads){l->corners, &luma, to->y, NULL});
    if (planes > 1)
        fwr_read_cells(p->plan, source, 1, &(fwr_cell_reads){l->corners, &chroma, to->u, to->v});
    for (int n = 0; planes == 1 && n < chroma.columns * chroma.rows; n++) {
        FWR_EACH_CELL (i)
            to->u[n][i] = to->v[n][i] = 128;
    }
    if (planes > FWR_ALPHA_PLANE)
        fwr_read_cells(p->plan, source, FWR_ALPHA_PLANE,
                       &(fwr_cell_reads){l->corners, &luma, alphas, NULL});
}

FWR_ROW_INLINE int pixels_of(const painter *p) {
    return 1 << (p->sx + p->sy);
}

/* Where a band has the nth pixel of a site. */
FWR_ROW_INLINE int pixel_index(const painter *p, int row, int column, int n) {
    return ((row << p->sy) + (n >> p->sx)) * p->cell + (column << p->sx) + (n & p->sx);
}

FWR_ROW_INLINE fwr_site get_site(const painter *p, const band *b, int row, int column, int cell) {
    const int index = row * (p->cell >> p->sx) + column;
    fwr_site site = {{0}, b->u[index][cell], b->v[index][cell]};

    for (int n = 0; n < pixels_of(p); n++)
        site.y[n] = b->y[pixel_index(p, row, column, n)][cell];
    return site;
}

FWR_ROW_INLINE void put_site(const painter *p, band *b, int row, int column, int cell,
                             fwr_site site) {
    const int index = row * (p->cell >> p->sx) + column;

    for (int n = 0; n < pixels_of(p); n++)
        b->y[pixel_index(p, row, column, n)][cell] = site.y[n];
    b->u[index][cell] = site.u;
    b->v[index][cell] = site.v;
}

FWR_ROW_INLINE fwr_cell_grid centres_of(const painter *p) {
    return grid_at(p, true, (fwr_xy){p->sx ? 1 : 0.5F, p->sy ? 1 : 0.5F});
}

FWR_ROW_INLINE void apply_photometry(const painter *p, const layer *l, band *restrict b) {
    const fwr_photometry *photometry = p->plan->lenses[l->lens].photometry;
    const fwr_colour_space space = p->plan->space;
    const fwr_cell_grid grid = centres_of(p);

    for (int row = 0; row < grid.rows; row++) {
        fwr_ramp devignetting;

        fwr_ramp_of(&l->corners[DEVIGNETTING], &grid, row, &devignetting);
#pragma GCC unroll 1
        for (int column = 0; column < grid.columns; column++) {
            FWR_EACH_CELL (i) {
                fwr_site site = get_site(p, b, row, column, i);

                fwr_site_apply_photometry(&site, pixels_of(p), &space, photometry,
                                          fwr_ramp_at(&devignetting, column, i));
                put_site(p, b, row, column, i, site);
            }
        }
    }
}

FWR_ROW_INLINE void correct(const painter *p, const layer *l, band *restrict b) {
    const fwr_mix mix = p->plan->lens_states[l->lens].mix;
    const fwr_cell_grid grid = centres_of(p);

#pragma GCC unroll 1
    for (int row = 0; row < grid.rows; row++) {
        fwr_ramp tones[4];

        for (int k = 0; k < 4; k++)
            fwr_ramp_of(&l->corners[GAIN + k], &grid, row, &tones[k]);
        for (int column = 0; column < grid.columns; column++) {
            FWR_EACH_CELL (i) {
                const fwr_tone tone = {
                    fwr_ramp_at(&tones[0], column, i),
                    {{fwr_ramp_at(&tones[1], column, i), fwr_ramp_at(&tones[2], column, i),
                      fwr_ramp_at(&tones[3], column, i)}}};
                fwr_site site = get_site(p, b, row, column, i);

                fwr_site_correct(&site, pixels_of(p), &mix, tone);
                put_site(p, b, row, column, i, site);
            }
        }
    }
}

/* Leaves in the first band the weighted mean of them all, in luma or in chroma. */
FWR_ROW_INLINE void blend_plane(const painter *p, const layer *layers, int count, bool chroma,
                                band *bands) {
    const float fade = p->plan->fade;
    const fwr_colour black = p->plan->space.black;
    const fwr_cell_grid grid = grid_of(p, chroma);

#pragma GCC unroll 1
    for (int row = 0; row < grid.rows; row++) {
        fwr_ramp scores[FWR_MAX_LAYERS];

        for (int n = 0; n < count; n++)
            fwr_ramp_of(&layers[n].corners[SCORE], &grid, row, &scores[n]);
#pragma GCC unroll 1
        for (int column = 0; column < grid.columns; column++) {
            const int at = row * grid.columns + column;

            FWR_EACH_CELL (i) {
                float best = 0, total = 0, first = 0, second = 0;

                for (int n = 0; n < count; n++)
                    best = fwr_maxf(best, fwr_ramp_at(&scores[n], column, i));
                for (int n = 0; n < count; n++) {
                    const float weight = fwr_lens_weight(fwr_ramp_at(&scores[n], column, i),
                                                         fwr_least_score(best, fade));

                    total += weight;
                    first += weight * (chroma ? bands[n].u : bands[n].y)[at][i];
                    second += chroma ? weight * bands[n].v[at][i] : 0;
                }
                (chroma ? bands->u : bands->y)[at][i] = fwr_mean_or(first, total, black.c[chroma]);
                if (chroma)
                    bands->v[at][i] = fwr_mean_or(second, total, black.c[2]);
            }
        }
    }
}

/* The loops have two layers or four, of which those past `count` get no weight. */
FWR_ROW_INLINE void blend(const painter *p, layer *layers, int count, band *bands) {
    for (int n = count; n < (count <= 2 ? 2 : FWR_MAX_LAYERS); n++) {
        memset(&layers[n].corners[SCORE], 0, sizeof(fwr_corners));
        memset(&bands[n], 0, sizeof *bands);
    }
    if (count <= 2) {
        blend_plane(p, layers, 2, false, bands);
        blend_plane(p, layers, 2, true, bands);
    } else {
        blend_plane(p, layers, FWR_MAX_LAYERS, false, bands);
        blend_plane(p, layers, FWR_MAX_LAYERS, true, bands);
    }
}

/* A row of one plane of a band, or of U and V to be interleaved. */
typedef struct samples {
    fwr_per_cell *first, *second;
    int channels, columns;
    int shift; /* from a column to its site */
} samples;

/* Puts the cells' words in the picture's order. */
FWR_ROW_INLINE void interleave(uint32_t (*words)[CELLS], int count, uint8_t *restrict to) {
    FWR_EACH_CELL (i) {
        for (int n = 0; n < count; n++)
            ((fwr_unaligned_u32 *)to)[i * count + n] = words[n][i];
    }
}

FWR_ROW_INLINE void encode_row(const painter *p, samples from, int bytes, fwr_per_cell *roundings,
                               uint8_t *restrict to) {
    const int codes = from.columns * from.channels, per_word = FWR_MIN(4 / bytes, codes);
    const int count = FWR_MAX(codes / per_word, 1);
    fwr_coding coding = p->plan->picture;
    _Alignas(32) uint32_t words[MAX_CELL / 2][CELLS];

    if (bytes == 1)
        coding.codes_per_level = 1, coding.max_code = 255, coding.padding = 0;
    for (int word = 0; word < count; word++) {
        FWR_EACH_CELL (i) {
            uint32_t packed = 0;

            for (int k = 0; k < per_word; k++) {
                const int column = (word * per_word + k) / from.channels;
                const float level = (k % from.channels ? from.second : from.first)[column][i];

                packed |= fwr_code_of(&coding, level, roundings[column >> from.shift][i])
                          << 8 * bytes * k;
            }
            words[word][i] = packed;
        }
    }
    if (count > 1) {
        interleave(words, count, to);
    } else if (per_word * bytes == 4) {
        memcpy(to, words, sizeof words[0]);
    } else {
        FWR_EACH_CELL (i)
            ((fwr_unaligned_u16 *)to)[i] = (uint16_t)words[0][i];
    }
}

/* Writes the first `width` columns of a row of the tile. */
FWR_ROW_INLINE void store_row(const painter *p, samples from, fwr_per_cell *roundings, int width,
                              uint8_t *to) {
    const int bytes = p->plan->picture.bytes;
    const bool whole = width == CELLS * from.columns;
    uint8_t part[CELLS * MAX_CELL * 2];

    if (bytes == 1)
        encode_row(p, from, 1, roundings, whole ? to : part);
    else
        encode_row(p, from, 2, roundings, whole ? to : part);
    if (!whole)
        memcpy(to, part, (size_t)width * from.channels * bytes);
}

typedef fwr_per_cell dither[DITHER_ROWS][MAX_CELL]; /* roundings, for each site */

/* `top` counts from that of the tile. */
FWR_ROW_INLINE void store_band(const painter *p, fwr_tile_area area, int top, band *b,
                               fwr_per_cell *alphas, dither roundings) {
    const fwr_coding *coding = &p->plan->picture;
    const fwr_planes *picture = &p->args->picture;
    const int rows = FWR_MIN(p->rows, area.height - top), left = area.x * coding->bytes;
    const int sites = p->cell >> p->sx, width = FWR_DIV_UP(area.width, 1 << p->sx);
    const int plane_rows = FWR_DIV_UP(rows, 1 << p->sy);

#pragma GCC unroll 1
    for (int row = 0; row < rows; row++) {
        const int y = area.y + top + row;

        store_row(p, (samples){b->y + row * p->cell, NULL, 1, p->cell, p->sx},
                  roundings[y / 2 % DITHER_ROWS], area.width, fwr_planes_row(picture, 0, y) + left);
    }
    for (int plane = 1; plane < coding->planes; plane++) {
        fwr_per_cell *levels = plane == 1 ? b->u : plane == 2 ? b->v : alphas;

#pragma GCC unroll 1
        for (int row = 0; row < plane_rows; row++) {
            const int y = area.y + top + (row << p->sy);
            uint8_t *to = fwr_planes_row(picture, plane, y >> p->sy);

            if (p->sy && coding->planes == 2)
                store_row(p, (samples){b->u + row * sites, b->v + row * sites, 2, sites, 0},
                          roundings[y / 2 % DITHER_ROWS], width, to + left);
            else
                store_row(p, (samples){levels + row * sites, NULL, 1, sites, 0},
                          roundings[y / 2 % DITHER_ROWS], width, to + (left >> p->sx));
        }
    }
}

typedef float eight __attribute__((vector_size(32), aligned(16), may_alias));
typedef int picks __attribute__((vector_size(32)));

/* Fills in four quantities from the vertices' records of four floats. Left to itself, GCC
 * transposes them with slow permutations. */
FWR_ROW_INLINE void load_corners(const void *records, fwr_corners *restrict to) {
    for (int corner = 0; corner < 4; corner++) {
        const eight *from =
            (const eight *)((const float *)records + 4 * fwr_cell_corner(0, corner));
        eight pairs[4], halves[4];

        for (int i = 0; i < 2; i++) {
            pairs[2 * i] = FWR_SHUFFLE(picks, from[i], from[i + 2], 0, 1, 2, 3, 8, 9, 10, 11);
            pairs[2 * i + 1] = FWR_SHUFFLE(picks, from[i], from[i + 2], 4, 5, 6, 7, 12, 13, 14, 15);
        }
        for (int i = 0; i < 4; i += 2) {
            halves[i] = FWR_SHUFFLE(picks, pairs[i], pairs[i + 1], 0, 8, 1, 9, 4, 12, 5, 13);
            halves[i + 1] = FWR_SHUFFLE(picks, pairs[i], pairs[i + 1], 2, 10, 3, 11, 6, 14, 7, 15);
        }
        for (int i = 0; i < 2; i++) {
            *(eight *)to[2 * i].at[corner] =
                FWR_SHUFFLE(picks, halves[i], halves[i + 2], 0, 1, 8, 9, 4, 5, 12, 13);
            *(eight *)to[2 * i + 1].at[corner] =
                FWR_SHUFFLE(picks, halves[i], halves[i + 2], 2, 3, 10, 11, 6, 7, 14, 15);
        }
    }
}

/* A cell in which the layer does not show gets no weight, and a vertex of one in which it does. */
FWR_ROW_INLINE void load_layer(const fwr_stitch_args *a, int index, int number, int first_cell,
                               layer *to) {
    const fwr_tile *tile = &a->mesh.tiles[index];
    const size_t start =
        fwr_layer_start(&a->plan, index, number) + (size_t)fwr_cell_corner(first_cell, 0);
    int shows[CELLS], shown = 0, all = 1;

    to->lens = tile->lenses[number];
    load_corners(a->mesh.vertices + start, to->corners);
    if (a->plan.corrected)
        load_corners(a->mesh.tones + start, to->corners + GAIN);

    for (int i = 0; i < CELLS; i++) {
        shows[i] = tile->cells[first_cell + i] >> number & 1;
        shown = shows[i] ? i : shown;
        all &= shows[i];
    }
    for (int q = 0; !all && q < (a->plan.corrected ? QUANTITIES : GAIN); q++) {
        const float otherwise = q == SCORE ? -1 : to->corners[q].at[0][shown];

        for (int corner = 0; corner < 4; corner++) {
            FWR_EACH_CELL (i) {
                const float own = to->corners[q].at[corner][i];

                to->corners[q].at[corner][i] = shows[i] ? own : otherwise;
            }
        }
    }
}

/* Marks with a zero the pixels for which some layer that shows is not opaque. */
FWR_ROW_INLINE void merge_alphas(const painter *p, const layer *l, fwr_per_cell *read,
                                 fwr_per_cell *alphas) {
    for (int n = 0; n < p->cell * p->rows; n++) {
        FWR_EACH_CELL (i) {
            const bool marked = (l->corners[SCORE].at[0][i] != -1) & !fwr_is_opaque(read[n][i]);

            alphas[n][i] = marked ? 0 : alphas[n][i];
        }
    }
}

FWR_ROW_INLINE void paint_cells(painter *p, int index, fwr_tile_area area, int cell_row,
                                dither roundings) {
    const uint8_t *cells = p->args->mesh.tiles[index].cells + cell_row * CELLS;
    const int top = cell_row * p->cell;
    const bool alpha = p->plan->source.planes > FWR_ALPHA_PLANE;
    layer layers[FWR_MAX_LAYERS];
    band bands[FWR_MAX_LAYERS];
    fwr_per_cell read[FWR_GRID_SAMPLES], alphas[FWR_GRID_SAMPLES];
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

    for (p->row = 0; p->row < p->cell && top + p->row < area.height; p->row += p->rows) {
        for (int n = 0; alpha && n < p->cell * p->rows; n++) {
            FWR_EACH_CELL (i)
                alphas[n][i] = cells[i] ? FWR_OPAQUE : 0;
        }
        for (int n = 0; n < count; n++) {
            read_layer(p, &layers[n], &bands[n], read);
            if (p->plan->lenses[layers[n].lens].photometry)
                apply_photometry(p, &layers[n], &bands[n]);
            if (p->plan->corrected)
                correct(p, &layers[n], &bands[n]);
            if (alpha)
                merge_alphas(p, &layers[n], read, alphas);
        }
        if (count != 1 || black)
            blend(p, layers, count, bands);
        store_band(p, area, top + p->row, bands, alphas, roundings);
    }
}

/* Prefetches a part of what the next tile reads: one for each row of cells. */
FWR_ROW_INLINE void prefetch_source(const fwr_source_box *boxes, int part) {
    for (int plane = 0; plane < FWR_FILTER_PLANES; plane++) {
        const fwr_source_box box = boxes[plane];

        for (int y = part; y < box.rows; y += FWR_TILE_ROWS) {
            const uintptr_t row = (uintptr_t)(box.first + (ptrdiff_t)y * box.stride);

            for (uintptr_t line = row / LINE_BYTES * LINE_BYTES; line < row + box.bytes;
                 line += LINE_BYTES)
                __builtin_prefetch((const void *)line, 0, 2);
        }
    }
}

/* And what it writes in that row of cells, if it is the next on the right. */
FWR_ROW_INLINE void prefetch_picture(const painter *p, fwr_tile_area area, int cell_row) {
    const fwr_coding *coding = &p->plan->picture;

    for (int plane = 0; plane < coding->planes; plane++) {
        const int sx = plane && coding->planes > 2 ? p->sx : 0, sy = plane ? p->sy : 0;
        const int left = (area.x + area.width) * coding->bytes >> sx;
        const int bytes = area.width * coding->bytes >> sx;
        const int last = area.y + FWR_MIN((cell_row + 1) * p->cell, area.height);

        for (int y = (area.y + cell_row * p->cell) >> sy; y < last >> sy; y++) {
            const uintptr_t row = (uintptr_t)fwr_planes_row(&p->args->picture, plane, y) + left;

            for (int x = 0; x < bytes; x += LINE_BYTES)
                __builtin_prefetch((const void *)(row + x), 1, 2);
        }
    }
}

FWR_ROW_INLINE void paint_with(const fwr_stitch_args *a, int index, bool next, int sx, int sy,
                               int cell_shift) {
    const int cell = 1 << cell_shift;
    const fwr_tile_area area = fwr_tile_area_of(&a->plan, index);
    painter p = {a, &a->plan, sx, sy, cell, FWR_MIN(cell, FWR_GRID_SAMPLES >> cell_shift), 0};
    fwr_source_box boxes[FWR_FILTER_PLANES];
    dither roundings;

    for (int row = 0; row < DITHER_ROWS; row++) {
        for (int site = 0; site < cell >> sx; site++) {
            FWR_EACH_CELL (i)
                roundings[row][site][i] =
                    fwr_rounding_at(&a->plan, area.x + i * cell + (site << sx), 2 * row);
        }
    }
    for (int plane = 0; plane < FWR_FILTER_PLANES; plane++)
        boxes[plane] = next ? fwr_source_box_of(a, index + 1, plane) : (fwr_source_box){0};
    for (int row = 0; row < FWR_TILE_ROWS && row * cell < area.height; row++) {
        prefetch_source(boxes, row);
        prefetch_picture(&p, area, row);
        paint_cells(&p, index, area, row, roundings);
    }
}

/* Each shape of a cell is compiled with constant loops. */
#define PAINTER(name, sx, sy, cell_shift)                                                          \
    __attribute__((flatten)) FWR_TARGET_AVX2 static void name(const fwr_stitch_args *a, int index, \
                                                              bool next) {                         \
        paint_with(a, index, next, sx, sy, cell_shift);                                            \
    }
#define PAINTERS(name, sx, sy)      \
    PAINTER(name##_by_4, sx, sy, 2) \
    PAINTER(name##_by_8, sx, sy, 3) \
    PAINTER(name##_by_16, sx, sy, 4)

PAINTERS(paint_444, 0, 0)
PAINTERS(paint_422, 1, 0)
PAINTERS(paint_420, 1, 1)

static void paint_plain(const fwr_stitch_args *a, int index, bool next) {
    paint_with(a, index, next, a->plan.picture.shift_x, a->plan.picture.shift_y,
               a->plan.cell_shift);
}

static void paint_avx2(const fwr_stitch_args *a, int index, bool next) {
    static void (*const painters[][3])(const fwr_stitch_args *, int,
                                       bool) = {{paint_444_by_4, paint_444_by_8, paint_444_by_16},
                                                {paint_422_by_4, paint_422_by_8, paint_422_by_16},
                                                {paint_420_by_4, paint_420_by_8, paint_420_by_16}};
    const fwr_coding *coding = &a->plan.picture;

    painters[coding->shift_x + coding->shift_y][a->plan.cell_shift - FWR_MIN_CELL_SHIFT](a, index,
                                                                                         next);
}

__attribute__((flatten)) FWR_TARGET_AVX2 static void trace_avx2(const fwr_stitch_args *a,
                                                                int cell) {
    fwr_paint_traced_cell(a, cell);
}

void fwr_warp_tile(const fwr_stitch_args *args, int tile, bool next) {
    (args->plan.avx2 ? paint_avx2 : paint_plain)(args, tile, next);
    if (!fwr_tile_may_be_traced(&args->plan, &args->mesh.tiles[tile]))
        return;
    for (int cell = tile * FWR_TILE_CELLS; cell < (tile + 1) * FWR_TILE_CELLS; cell++) {
        if (fwr_may_be_traced(args, cell))
            (args->plan.avx2 ? trace_avx2 : fwr_paint_traced_cell)(args, cell);
    }
}
