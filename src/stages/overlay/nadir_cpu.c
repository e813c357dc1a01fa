/* Paints only the tiles near the disc. Each row of one is located on the sprite in one loop, read
 * from it in a second, and blended in a third. */
#include "stages/overlay/nadir_cpu.h"

#include "stages/overlay/composite_row.h"

#include <string.h>

enum {
    TILE_HEIGHT = 16 /* even */
};

typedef int32_t whole_channels __attribute__((vector_size(sizeof(fwr_paint))));
typedef float channels __attribute__((vector_size(sizeof(fwr_paint))));

/* A tile's fwr_nadir_line() for each column, and its face. */
typedef struct tile_columns {
    float x[FWR_RUN_WIDTH], y[FWR_RUN_WIDTH];
    int face;
} tile_columns;

/* The fields of fwr_sprite_point, for a row of a tile. */
typedef struct sprite_points {
    int left[FWR_RUN_WIDTH], top[FWR_RUN_WIDTH];
    float across[FWR_RUN_WIDTH], down[FWR_RUN_WIDTH], cover[FWR_RUN_WIDTH];
} sprite_points;

static void sample_row(void *args, int row, int member) {
    (void)member;
    for (int column = 0; column < FWR_BLUR_CELLS; column++)
        fwr_nadir_sample_cell(args, column, row);
}

static void blur_row(void *args, int row, int member) {
    (void)member;
    for (int column = 0; column < FWR_BLUR_CELLS; column++)
        fwr_nadir_blur_cell(args, column, row);
}

/* The tile lies in one face, and no ray of it is farther from its centre than half its diagonal. */
static bool may_touch_disc(const fwr_nadir_args *args, fwr_block tile) {
    const float width = (float)tile.width, height = (float)tile.height;
    const float reach =
        atanf(args->radius) +
        fwr_length(width * args->geometry.step.x, height * args->geometry.step.y) / 2;
    const fwr_ray centre =
        fwr_geometry_ray(&args->geometry, fwr_nadir_face(args, tile.left, tile.top),
                         (float)tile.left + width / 2, (float)tile.top + height / 2);

    return reach >= FWR_PI || centre.y >= cosf(reach);
}

/* `projection` is a constant, which leaves the loop without a branch. */
FWR_ROW_INLINE void locate_in(fwr_projection projection, const fwr_nadir_args *given,
                              const tile_columns *columns, fwr_xy row,
                              sprite_points *restrict points) {
    fwr_nadir_args args = *given;

    args.geometry.projection = projection;
    for (int i = 0; i < FWR_RUN_WIDTH; i++) {
        const fwr_sprite_point point = fwr_nadir_locate(
            &args, fwr_geometry_crossing(&args.geometry, columns->face,
                                         fwr_xy_of(columns->x[i], columns->y[i]), row));

        points->left[i] = point.left;
        points->top[i] = point.top;
        points->across[i] = point.across;
        points->down[i] = point.down;
        points->cover[i] = point.cover;
    }
}

FWR_ROW_INLINE void locate_row(const fwr_nadir_args *args, const tile_columns *columns, int y,
                               sprite_points *points) {
    const fwr_xy row = fwr_nadir_line(args, 1, y);

    if (args->geometry.projection == FWR_PROJECTION_EQUIRECT)
        locate_in(FWR_PROJECTION_EQUIRECT, args, columns, row, points);
    else if (args->geometry.projection == FWR_PROJECTION_CUBEMAP)
        locate_in(FWR_PROJECTION_CUBEMAP, args, columns, row, points);
    else if (args->geometry.projection == FWR_PROJECTION_STEREOGRAPHIC)
        locate_in(FWR_PROJECTION_STEREOGRAPHIC, args, columns, row, points);
    else
        locate_in(FWR_PROJECTION_RECTILINEAR, args, columns, row, points);
}

FWR_ROW_INLINE channels channels_of(const fwr_texel *texel) {
    const uint16_t *c = texel->c;

    return __builtin_convertvector(((whole_channels){c[0], c[1], c[2], c[3]}), channels);
}

/* fwr_sprite_read_point(), where all four texels exist. */
FWR_ROW_INLINE void read_inside(const fwr_sprite *sprite, fwr_sprite_point at, fwr_paint *paint) {
    const fwr_texel *upper = sprite->texels + (size_t)at.top * sprite->width + at.left;
    const fwr_texel *lower = upper + sprite->width;
    const channels a = channels_of(upper), b = channels_of(upper + 1);
    const channels left = a + (channels_of(lower) - a) * at.down;
    const channels right = b + (channels_of(lower + 1) - b) * at.down;
    const channels mixed = (left + (right - left) * at.across) * (at.cover * (1 / FWR_TEXEL_MAX));

    memcpy(paint, &mixed, sizeof *paint);
}

FWR_ROW_INLINE void read_row(fwr_sprite sprite, const sprite_points *points, int count,
                             fwr_paint *restrict paints) {
    for (int i = 0; i < count; i++) {
        const fwr_sprite_point at = {points->left[i], points->top[i], points->across[i],
                                     points->down[i], points->cover[i]};

        if ((unsigned)at.left < (unsigned)sprite.width - 1 &&
            (unsigned)at.top < (unsigned)sprite.height - 1)
            read_inside(&sprite, at, &paints[i]);
        else
            paints[i] = fwr_sprite_read_point(&sprite, at);
    }
}

FWR_ROW_INLINE void paint_tile(const fwr_nadir_args *args, fwr_block tile) {
    const int side = 1 << args->frame.shift_y, bottom = tile.top + tile.height;
    tile_columns columns = {.face = fwr_nadir_face(args, tile.left, tile.top)};
    sprite_points points;
    fwr_paint_run run;

    for (int i = 0; i < FWR_RUN_WIDTH; i++) {
        const fwr_xy column = fwr_nadir_line(args, 0, tile.left + i);

        columns.x[i] = column.x;
        columns.y[i] = column.y;
    }
    for (int y = tile.top; y < bottom; y += side) {
        run.area = (fwr_block){tile.left, y, tile.width, FWR_MIN(side, bottom - y)};
        for (int j = 0; j < run.area.height; j++) {
            locate_row(args, &columns, y + j, &points);
            read_row(args->sprite, &points, tile.width, run.paints[j]);
        }
        fwr_composite_run(&args->frame, &run);
    }
}

static int face_width(const fwr_nadir_args *args) {
    return args->frame.width / fwr_faces_across(args->geometry.projection);
}

static int face_height(const fwr_nadir_args *args) {
    return args->frame.height / fwr_faces_down(args->geometry.projection);
}

static int tile_rows_in_face(const fwr_nadir_args *args) {
    return FWR_DIV_UP(face_height(args), TILE_HEIGHT);
}

FWR_ROW_INLINE void paint_tiles(void *context, int row, bool avx2) {
    const fwr_nadir_args *args = context;
    const int width = face_width(args), height = face_height(args);
    const int top_in_face = row % tile_rows_in_face(args) * TILE_HEIGHT;
    fwr_block tile = {.top = row / tile_rows_in_face(args) * height + top_in_face,
                      .height = FWR_MIN(TILE_HEIGHT, height - top_in_face)};

    (void)avx2;
    for (; tile.left < args->frame.width; tile.left += tile.width) {
        tile.width = FWR_MIN(FWR_RUN_WIDTH, width - tile.left % width);
        if (may_touch_disc(args, tile))
            paint_tile(args, tile);
    }
}

FWR_SLICE_VARIANTS(paint_tiles)

void fwr_nadir_run_on_cpu(fwr_device *device, fwr_nadir_args *args) {
    fwr_thread_pool *threads = device->thread_pool;

    if (args->cells) {
        fwr_parallel_for(threads, FWR_BLUR_CELLS, sample_row, args);
        fwr_parallel_for(threads, FWR_BLUR_CELLS, blur_row, args);
    }
    fwr_parallel_for(threads, tile_rows_in_face(args) * fwr_faces_down(args->geometry.projection),
                     device->avx2 ? paint_tiles_avx2 : paint_tiles_plain, args);
}
