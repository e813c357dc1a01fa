/* Where a tile lies in the picture and in the mesh, and how its samples are written. For both
 * devices. */
#ifndef FWR_STAGES_STITCH_WARP_TILE_H
#define FWR_STAGES_STITCH_WARP_TILE_H

#include "stages/stitch/plan/sample.h"

#include <string.h>

/* In pixels of the picture. At the edge of a face, it is smaller than its cells. */
typedef struct fwr_tile_area {
    int face;
    int x, y, width, height;
} fwr_tile_area;

/* `column` and `row` count the face's tiles. */
FWR_INLINE fwr_tile_area fwr_tile_area_at(const fwr_stitch_plan *plan, int face, int column,
                                          int row) {
    const int width = FWR_TILE_COLUMNS << plan->cell_shift,
              height = FWR_TILE_ROWS << plan->cell_shift;
    const int x = column * width, y = row * height;
    const fwr_tile_area area = {
        face, face % 3 * plan->face_width + x, face / 3 * plan->face_height + y,
        FWR_MIN(plan->face_width - x, width), FWR_MIN(plan->face_height - y, height)};

    return area;
}

FWR_INLINE fwr_tile_area fwr_tile_area_of(const fwr_stitch_plan *plan, int tile) {
    const int within = tile % plan->face_tiles;

    return fwr_tile_area_at(plan, tile / plan->face_tiles, within % plan->face_columns,
                            within / plan->face_columns);
}

/* The index of a layer's first vertex and tone. */
FWR_INLINE size_t fwr_layer_start(const fwr_stitch_plan *plan, int tile, int layer) {
    return ((size_t)layer * (size_t)plan->tile_count + (size_t)tile) * FWR_TILE_VERTICES;
}

/* A cell's corners are top left, top right, bottom left and bottom right. */
FWR_INLINE int fwr_cell_corner(int cell, int corner) {
    return cell + cell / FWR_TILE_COLUMNS + corner % 2 + corner / 2 * FWR_VERTEX_COLUMNS;
}

/* With alpha, the warp marks pixels to be traced. For the host. */
static inline bool fwr_tile_may_be_traced(const fwr_stitch_plan *plan, const fwr_tile *tile) {
    return plan->picture.planes > FWR_ALPHA_PLANE ||
           memchr(tile->cells, FWR_TRACED_CELL, FWR_TILE_CELLS);
}

/* That of a pixel in a cell with these corners. */
FWR_INLINE fwr_footprint fwr_cell_footprint(const fwr_stitch_plan *plan, const fwr_xy *p) {
    const float scale = 0.5F / (float)(1 << plan->cell_shift);
    const fwr_footprint pixel = {
        {(p[1].x - p[0].x + p[3].x - p[2].x) * scale, (p[1].y - p[0].y + p[3].y - p[2].y) * scale},
        {(p[2].x - p[0].x + p[3].x - p[1].x) * scale, (p[2].y - p[0].y + p[3].y - p[1].y) * scale}};

    return pixel;
}

/* The rows of a plane that a tile's first layer reads, and the bytes of each. A box that is far
 * larger than a tile has little of use in it, so it is cut short. */
typedef struct fwr_source_box {
    const uint8_t *first;
    int stride, rows, bytes;
} fwr_source_box;

FWR_INLINE fwr_source_box fwr_source_box_of(const fwr_stitch_args *a, int index, int number) {
    const fwr_coding *coding = &a->plan.source;
    const fwr_tile *tile = &a->mesh.tiles[index];
    fwr_source_box box = {NULL, 0, 0, 0};

    if (index >= a->plan.tile_count || !tile->layer_count || number >= coding->planes)
        return box;

    const fwr_source_plane *plane = &fwr_source_of(a, tile->lenses[0])->planes[number];
    const int sx = number ? coding->shift_x : 0, sy = number ? coding->shift_y : 0;
    const int step = coding->bytes << fwr_is_interleaved(coding, number),
              most = 2 * FWR_TILE_COLUMNS << a->plan.cell_shift;
    const int left = FWR_MIN(tile->box[0] >> sx, plane->width - 1),
              top = FWR_MIN(tile->box[1] >> sy, plane->height - 1);

    box.first = plane->data + (ptrdiff_t)top * plane->stride + left * step;
    box.stride = plane->stride;
    box.rows = FWR_MIN(FWR_MIN((tile->box[3] >> sy) + 2, plane->height) - top, most);
    box.bytes = FWR_MIN(FWR_MIN((tile->box[2] >> sx) + 2, plane->width) - left, most) * step;
    return box;
}

FWR_INLINE float fwr_mean_or(float sum, float weight, float otherwise) {
    const float mean = sum / fwr_maxf(weight, 1e-30F);

    return weight > 0 ? mean : otherwise;
}

/* The sample for a level. `rounding` is 0.5, plus any dither. */
FWR_INLINE uint32_t fwr_code_of(const fwr_coding *coding, float level, float rounding) {
    const float code = level * coding->codes_per_level + rounding;

#ifdef __CUDA_ARCH__
    return __float2uint_rz(fminf(code, coding->max_code)) << coding->padding; /* saturates at 0 */
#else
    return (uint32_t)(int)fwr_clampf(code, 0, coding->max_code) << coding->padding;
#endif
}

FWR_INLINE float fwr_rounding_at(const fwr_stitch_plan *plan, int x, int y) {
    return 0.5F + plan->dither * fwr_dither(x, y);
}

#endif
