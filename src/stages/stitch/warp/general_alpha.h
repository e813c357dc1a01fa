/* Paints a tile of FWR_YUVA444P16 from lenses in that format. For the host and the CUDA kernels.
 *
 * A lens's alpha is a mask, as in nona. It may change with each frame, so it is not in the warp:
 * where the warp's lenses are not opaque, the ray is projected into every lens. */
#ifndef FWR_STAGES_STITCH_WARP_GENERAL_ALPHA_H
#define FWR_STAGES_STITCH_WARP_GENERAL_ALPHA_H

#include "stages/stitch/warp/general.h"

#define FWR_ALPHA_MAX 65535.0F

/* An alpha this near to 0 or 1 differs from it only by rounding. */
#define FWR_ALPHA_EPSILON 4e-6F

typedef struct fwr_premultiplied {
    fwr_levels levels;
    float alpha; /* 0 to 1 */
} fwr_premultiplied;

FWR_INLINE void fwr_premultiplied_add(fwr_premultiplied *sum, fwr_premultiplied term,
                                      float weight) {
    sum->levels.of[0] += weight * term.levels.of[0];
    sum->levels.of[1] += weight * term.levels.of[1];
    sum->alpha += weight * term.alpha;
}

/* The same colour with another alpha. That of `from` is above 0. */
FWR_INLINE fwr_premultiplied fwr_with_alpha(fwr_premultiplied from, float alpha) {
    const float scale = alpha / from.alpha;
    const fwr_premultiplied to = {{{from.levels.of[0] * scale, from.levels.of[1] * scale}}, alpha};

    return to;
}

FWR_INLINE float fwr_deep_sample(const fwr_general_frame *frame, int plane, int x, int y) {
    return (float)((const uint16_t *)(const void *)(frame->data[plane] +
                                                    (ptrdiff_t)y * frame->stride[plane]))[x];
}

/* Bilinear, with each pixel weighted by its alpha. */
FWR_INLINE fwr_premultiplied fwr_read_premultiplied(const fwr_general_frame *frame, int chroma,
                                                    fwr_xy place) {
    const float x = fwr_minf(fwr_maxf(place.x - 0.5F, 0), (float)(frame->width - 1));
    const float y = fwr_minf(fwr_maxf(place.y - 0.5F, 0), (float)(frame->height - 1));
    const float across = x - (float)(int)x, down = y - (float)(int)y;
    fwr_premultiplied sum = {{{0, 0}}, 0};

    for (int tap = 0; tap < 4; tap++) {
        const int column = FWR_MIN((int)x + tap % 2, frame->width - 1);
        const int row = FWR_MIN((int)y + tap / 2, frame->height - 1);
        const fwr_premultiplied pixel = {{{fwr_deep_sample(frame, chroma, column, row),
                                           fwr_deep_sample(frame, 2 * chroma, column, row)}},
                                         1};

        fwr_premultiplied_add(&sum, pixel,
                              (tap % 2 ? across : 1 - across) * (tap / 2 ? down : 1 - down) *
                                  (fwr_deep_sample(frame, 3, column, row) / FWR_ALPHA_MAX));
    }
    return sum;
}

/* The wider filters are used only where all that they read is opaque. */
FWR_INLINE fwr_premultiplied fwr_read_masked_layer(const fwr_general_args *args,
                                                   const fwr_warp *warp, const fwr_layer *layer,
                                                   fwr_tile tile, int x, int y) {
    const fwr_general_frame *frame = &args->sources[layer->lens];

    if (args->cubic || args->filtered) {
        const fwr_plane_view mask = {
            {frame->data[3], NULL}, {frame->stride[3], 0}, frame->width, frame->height, 2, 1, true};
        const float alpha =
            fwr_read_plane(args, warp, layer, tile, x, y, &mask).of[0] / FWR_ALPHA_MAX;

        if (fabsf(alpha - 1) < 16 * FWR_ALPHA_EPSILON) {
            const fwr_premultiplied opaque = {fwr_read_layer(args, warp, layer, tile, x, y, true),
                                              1};

            return opaque;
        }
    }
    return fwr_read_premultiplied(frame, tile.grid, fwr_layer_place(warp, layer, x, y));
}

/* The mean colour of all lenses that see a sample, with the alpha of the most opaque. */
FWR_INLINE fwr_premultiplied fwr_read_every_lens(const fwr_general_args *args, int chroma, int x,
                                                 int y) {
    const fwr_geometry *geometry = &args->job.geometry;
    const fwr_ray ray = fwr_geometry_ray(geometry, &geometry->grid[chroma], (float)x, (float)y);
    fwr_premultiplied sum = {{{0, 0}}, 0};
    float most = 0;

    for (int i = 0; i < geometry->lens_count; i++) {
        const fwr_lens_model *lens = &geometry->lenses[i];
        fwr_xy point = {0, 0};
        const bool drawn = fwr_lens_project(lens, ray, &point);
        const float margin = fwr_lens_sight(lens, geometry->mask_data, drawn, point).margin;

        if (margin <= 0)
            continue;

        const fwr_premultiplied read = fwr_read_premultiplied(&args->sources[i], chroma, point);
        fwr_premultiplied_add(&sum, read, margin + FWR_ALPHA_EPSILON);
        most = fwr_maxf(most, read.alpha);
    }
    return sum.alpha > 0 && most > FWR_ALPHA_EPSILON ? fwr_with_alpha(sum, most) : sum;
}

FWR_INLINE fwr_premultiplied fwr_composite_sample(const fwr_general_args *args,
                                                  const fwr_warp *warp, const fwr_layer *first,
                                                  fwr_tile tile, int x, int y) {
    fwr_premultiplied below = {{{0, 0}}, 0};
    bool seen = false;

    for (const fwr_layer *layer = first; layer && layer->lens != FWR_NO_LENS;
         layer = fwr_layer_next(warp, layer)) {
        const int share =
            layer->alphas
                ? ((const uint8_t *)fwr_warp_at(warp, layer->alphas))[y * FWR_TILE_WIDTH + x]
                : FWR_OPAQUE;

        if (!share)
            continue;
        fwr_premultiplied_add(&below, below, -(float)share / FWR_OPAQUE);
        fwr_premultiplied_add(&below, fwr_read_masked_layer(args, warp, layer, tile, x, y),
                              (float)share / FWR_OPAQUE);
        seen = true;
    }
    if (seen && below.alpha < 1 - FWR_ALPHA_EPSILON && args->job.geometry.lens_count > 1) {
        const fwr_premultiplied fill = fwr_read_every_lens(args, tile.grid, tile.x + x, tile.y + y);

        if (fill.alpha > below.alpha)
            fwr_premultiplied_add(&below, fill, 1 - below.alpha / fill.alpha);
    }
    return below;
}

FWR_INLINE void fwr_write_deep(const fwr_general_frame *picture, int plane, int x, int y,
                               float level) {
    fwr_write_level(picture->data[plane] + (ptrdiff_t)y * picture->stride[plane] + 2 * x, level,
                    true, 0);
}

/* As fwr_general_paint(). A tile of luma writes alpha too. What is transparent is black. */
FWR_INLINE void fwr_general_paint_alpha(const fwr_general_args *args, const fwr_warp *warp,
                                        const fwr_layer *first, int index) {
    const fwr_tile tile = fwr_tile_of(args->job.geometry.grid, index);
    const float black = 256.0F * (float)(tile.grid ? 128 : args->black);

    for (int sample = FWR_THREAD_INDEX; sample < FWR_TILE_WIDTH * tile.height;
         sample += FWR_BLOCK_SIZE) {
        const int x = sample % FWR_TILE_WIDTH, y = sample / FWR_TILE_WIDTH;

        if (x >= tile.width)
            continue;

        const fwr_premultiplied sum = fwr_composite_sample(args, warp, first, tile, x, y);
        fwr_levels levels = {{black, black}};
        if (sum.alpha > FWR_ALPHA_EPSILON)
            levels = fwr_with_alpha(sum, 1).levels;
        fwr_write_deep(&args->picture, tile.grid, tile.x + x, tile.y + y, levels.of[0]);
        fwr_write_deep(&args->picture, tile.grid ? 2 : 3, tile.x + x, tile.y + y,
                       tile.grid ? levels.of[1] : sum.alpha * FWR_ALPHA_MAX);
    }
}

#endif
