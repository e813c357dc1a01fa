/* Paints the samples for which the mesh will not do, by tracing each into the lenses: at edges and
 * masks, where a projection bends or wraps, and where a lens is not opaque. For both devices.
 *
 * A lens's alpha is a mask, as in nona, and may change with each frame. The warp marks the pixels
 * for which it has met one with an alpha of zero. */
#ifndef FWR_STAGES_STITCH_WARP_TRACED_H
#define FWR_STAGES_STITCH_WARP_TRACED_H

#include "base/block.h"
#include "stages/stitch/warp/tile.h"
#include "stages/stitch/warp/trace.h"

/* An alpha this near to 0 differs from it only by rounding. */
#define FWR_ALPHA_EPSILON 4e-6F

/* A point of the picture, in pixels. */
typedef struct fwr_target {
    int face;
    fwr_xy at;
    fwr_ray ray;
    bool luma, chroma; /* what is wanted there */
} fwr_target;

typedef struct fwr_pixel {
    fwr_colour yuv;
    float alpha; /* 0 to 1 */
} fwr_pixel;

/* A sum of colours with weights, which include their alphas. */
typedef struct fwr_pixel_sum {
    fwr_colour yuv;
    float weight;
} fwr_pixel_sum;

FWR_INLINE void fwr_pixel_add(fwr_pixel_sum *sum, fwr_colour yuv, float weight) {
    FWR_UNROLLED (c, 3)
        sum->yuv.c[c] += weight * yuv.c[c];
    sum->weight += weight;
}

/* Where an image wraps around, the step is the short way. */
FWR_INLINE fwr_footprint fwr_traced_footprint(const fwr_stitch_args *a, int lens,
                                              const fwr_target *t, fwr_xy point) {
    const float width = 2 * a->plan.rig.lenses[lens].middle.x;
    fwr_xy steps[2] = {{0, 0}, {0, 0}};

    for (int axis = 0; axis < 2 && a->plan.filtered; axis++) {
        const fwr_ray next = fwr_geometry_ray(&a->geometry, t->face, t->at.x + (float)(1 - axis),
                                              t->at.y + (float)axis);
        fwr_xy there;

        if (fwr_project(a, lens, FWR_ANY_CASE, next, &there)) {
            const float x = there.x - point.x;
            const fwr_xy step = {x - width * rintf(x / width), there.y - point.y};

            steps[0] = axis ? steps[0] : step;
            steps[1] = step;
        }
    }

    const fwr_footprint pixel = {steps[0], steps[1]};
    return pixel;
}

/* Bilinear, with each pixel weighted by its alpha. Such frames have 16 bits and no subsampling. */
FWR_INLINE fwr_pixel fwr_read_translucent(const fwr_source *source, fwr_xy point) {
    const fwr_xy first = {floorf(point.x - 0.5F) + 0.5F, floorf(point.y - 0.5F) + 0.5F};
    const float right = point.x - first.x, down = point.y - first.y;
    fwr_pixel_sum sum = {{{0, 0, 0}}, 0};

    for (int tap = 0; tap < 4; tap++) {
        const fwr_xy at = {first.x + (float)(tap & 1), first.y + (float)(tap >> 1)};
        float levels[4];

        FWR_UNROLLED (plane, 4)
            levels[plane] = fwr_read_linear(&source->planes[plane], 2, false, at).x;
        fwr_pixel_add(&sum, fwr_colour_of(levels[0], levels[1], levels[2]),
                      (tap & 1 ? right : 1 - right) * (tap >> 1 ? down : 1 - down) *
                          levels[FWR_ALPHA_PLANE] / FWR_OPAQUE);
    }

    const float scale = 1 / fwr_maxf(sum.weight, 1e-20F);
    const fwr_pixel pixel = {{{sum.yuv.c[0] * scale, sum.yuv.c[1] * scale, sum.yuv.c[2] * scale}},
                             sum.weight};
    return pixel;
}

/* The plan's filters are used only where all that they read is opaque. */
FWR_INLINE fwr_pixel fwr_read_hit(const fwr_stitch_args *a, int lens, const fwr_target *t,
                                  const fwr_hit *hit) {
    const fwr_stitch_plan *plan = &a->plan;
    const fwr_source *source = fwr_source_of(a, lens);
    const fwr_lens_area *areas = plan->rig.lenses[lens].area;
    const fwr_photometry *photometry = plan->lenses[lens].photometry;
    const fwr_footprint footprint = fwr_traced_footprint(a, lens, t, hit->unmoved);
    const fwr_xy point = hit->point;
    const bool mixes = photometry || plan->corrected;
    fwr_pixel pixel = {plan->space.black, 1};

    if (plan->source.planes > FWR_ALPHA_PLANE &&
        !fwr_is_opaque(
            fwr_read_filtered(plan, source, FWR_ALPHA_PLANE, point, footprint, areas).x)) {
        pixel = fwr_read_translucent(source, fwr_area_clamp(areas, point));
    } else {
        if (t->luma || mixes)
            pixel.yuv.c[0] = fwr_read_filtered(plan, source, 0, point, footprint, areas).x;
        if (t->chroma || mixes) {
            const fwr_xy chroma = fwr_read_chroma(plan, source, point, footprint, areas + 1);

            pixel.yuv = fwr_colour_of(pixel.yuv.c[0], chroma.x, chroma.y);
        }
    }

    fwr_site site = {{pixel.yuv.c[0]}, pixel.yuv.c[1], pixel.yuv.c[2]};
    if (photometry)
        fwr_site_apply_photometry(&site, 1, &plan->space, photometry,
                                  fwr_devignetting(photometry, point));
    if (plan->corrected)
        fwr_site_correct(&site, 1, &plan->lens_states[lens].mix, hit->tone);
    pixel.yuv = fwr_colour_of(site.y[0], site.u, site.v);
    return pixel;
}

/* The lenses that see a ray, as a first look at each finds them. */
typedef struct fwr_sighting {
    fwr_hit best;
    int best_lens;
    int near;      /* lenses that see it, or nearly */
    uint64_t seen; /* a bit for each that does */
    float runner_up;
} fwr_sighting;

FWR_INLINE int fwr_lowest_bit(uint64_t bits) {
#ifdef __CUDA_ARCH__
    return __ffsll((long long)bits) - 1;
#else
    return __builtin_ctzll(bits);
#endif
}

FWR_INLINE fwr_sighting fwr_sight_lenses(const fwr_stitch_args *a, uint64_t candidates, fwr_ray ray,
                                         float claim) {
    fwr_sighting s = {{{0, 0}, -FWR_FAR, {0, {{0, 0, 0}}}, {0, 0}, 0, 0}, 0, 0, 0, -FWR_FAR};

    for (; candidates; candidates &= candidates - 1) {
        const int lens = fwr_lowest_bit(candidates);
        const fwr_hit hit = fwr_trace(a, lens, FWR_ANY_CASE, ray, claim);

        s.near += hit.margin > -fwr_lens_rim(&a->plan.rig.lenses[lens]);
        s.seen |= (uint64_t)(hit.score > 0) << lens;
        s.runner_up = fwr_maxf(s.runner_up, fwr_minf(hit.score, s.best.score));
        if (hit.score > s.best.score) {
            s.best = hit;
            s.best_lens = lens;
        }
    }
    return s;
}

/* The result is as opaque as the most opaque lens. Where those that have weight are less so, all
 * that see the ray make up the rest. */
FWR_INLINE fwr_pixel fwr_trace_pixel(const fwr_stitch_args *a, uint64_t candidates,
                                     const fwr_target *t) {
    const fwr_stitch_plan *plan = &a->plan;
    const float claim = fwr_best_claim(&plan->rig, t->ray);
    const fwr_sighting s = fwr_sight_lenses(a, candidates, t->ray, claim);
    const float best = s.best.score;
    const bool alpha = plan->source.planes > FWR_ALPHA_PLANE;
    fwr_pixel_sum weighted = {{{0, 0, 0}}, 0}, any = weighted;
    fwr_pixel result = {plan->space.black, 0};
    float total = 0, most = 0;

    /* Lenses that only just meet, such as the faces of a cube, would leave a crack between the
     * areas that are safe to read. The nearer one is stretched over it. */
    uint64_t left = best > 0 ? s.seen : (uint64_t)(s.near > 1) << s.best_lens;
    if (!alpha && best > 0 && s.runner_up <= fwr_least_score(best, plan->fade))
        left = 1ULL << s.best_lens;

    for (; left; left &= left - 1) {
        const int lens = fwr_lowest_bit(left);
        const fwr_hit hit =
            lens == s.best_lens ? s.best : fwr_trace(a, lens, FWR_ANY_CASE, t->ray, claim);
        const float weight = lens == s.best_lens ? 1 : fwr_lens_weight(hit.score, best, plan->fade);

        if (weight > 0 || alpha) {
            const fwr_pixel pixel = fwr_read_hit(a, lens, t, &hit);

            fwr_pixel_add(&weighted, pixel.yuv, weight * pixel.alpha);
            fwr_pixel_add(&any, pixel.yuv,
                          (fwr_maxf(hit.score, 0) + FWR_ALPHA_EPSILON) * pixel.alpha);
            total += weight;
            most = fwr_maxf(most, pixel.alpha);
        }
    }
    if (most <= FWR_ALPHA_EPSILON)
        return result;

    const float scale = 1 / (total * most),
                rest = fwr_maxf(1 - weighted.weight * scale, 0) / any.weight;
    FWR_UNROLLED (c, 3)
        result.yuv.c[c] = weighted.yuv.c[c] * scale + any.yuv.c[c] * rest;
    result.alpha = most;
    return result;
}

FWR_INLINE void fwr_write_code(const fwr_stitch_args *a, int plane, int index, int y,
                               uint32_t code) {
    uint8_t *at = fwr_planes_row(&a->picture, plane, y) + index * a->plan.picture.bytes;

    at[0] = (uint8_t)code;
    if (a->plan.picture.bytes == 2)
        at[1] = (uint8_t)(code >> 8);
}

/* (x, y) is the pixel; for chroma alone, the first of its site. */
FWR_INLINE void fwr_paint_traced(const fwr_stitch_args *a, uint64_t candidates, int x, int y,
                                 fwr_target t) {
    const fwr_coding *coding = &a->plan.picture;
    const float rounding = fwr_rounding_at(&a->plan, x, y);

    t.at = t.luma
               ? fwr_xy_of((float)x + 0.5F, (float)y + 0.5F)
               : fwr_xy_of((float)x + coding->chroma_origin.x, (float)y + coding->chroma_origin.y);
    t.ray = fwr_geometry_ray(&a->geometry, t.face, t.at.x, t.at.y);

    const fwr_pixel pixel = fwr_trace_pixel(a, candidates, &t);
    const bool interleaved = coding->planes == 2;
    if (t.luma)
        fwr_write_code(a, 0, x, y, fwr_code_of(coding, pixel.yuv.c[0], rounding));
    if (t.luma && coding->planes > FWR_ALPHA_PLANE)
        fwr_write_code(a, FWR_ALPHA_PLANE, x, y,
                       fwr_code_of(coding, pixel.alpha * FWR_OPAQUE, 0.5F));
    FWR_UNROLLED (c, 2) {
        const int site = x >> coding->shift_x;

        if (t.chroma)
            fwr_write_code(a, interleaved ? 1 : 1 + c, interleaved ? 2 * site + c : site,
                           y >> coding->shift_y, fwr_code_of(coding, pixel.yuv.c[1 + c], rounding));
    }
}

FWR_INLINE bool fwr_is_marked(const fwr_stitch_args *a, int x, int y) {
    const uint8_t *alpha = fwr_planes_row(&a->picture, FWR_ALPHA_PLANE, y) + 2 * x;

    return !(alpha[0] | alpha[1]);
}

/* `index` counts the cells of all tiles. */
FWR_INLINE bool fwr_may_be_traced(const fwr_stitch_args *a, int index) {
    const unsigned layers = a->mesh.tiles[index / FWR_TILE_CELLS].cells[index % FWR_TILE_CELLS];

    return layers == FWR_TRACED_CELL || (layers && a->plan.picture.planes > FWR_ALPHA_PLANE);
}

/* For a CUDA block. A cell's samples are its pixels, and then its chroma if that is subsampled. */
FWR_INLINE void fwr_paint_traced_cell(const fwr_stitch_args *a, int index) {
    const fwr_coding *coding = &a->plan.picture;
    const fwr_tile *tile = &a->mesh.tiles[index / FWR_TILE_CELLS];
    const fwr_tile_area area = fwr_tile_area_of(&a->plan, index / FWR_TILE_CELLS);
    const int cell = index % FWR_TILE_CELLS, shift = a->plan.cell_shift;
    const int pixels = 1 << 2 * shift, subsampling = coding->shift_x + coding->shift_y;

    FWR_EACH_THREAD (sample, pixels + (subsampling ? pixels >> subsampling : 0)) {
        const bool luma = sample < pixels;
        const int n = luma ? sample : (sample - pixels) << coding->shift_x;
        const int x = (cell % FWR_TILE_COLUMNS << shift) + (n & ((1 << shift) - 1));
        const int y =
            (cell / FWR_TILE_COLUMNS << shift) + (n >> shift << (luma ? 0 : coding->shift_y));
        const fwr_target t = {
            area.face, {0, 0}, {0, 0, 0}, luma, coding->planes > 1 && (!luma || !subsampling)};

        if (x < area.width && y < area.height &&
            (tile->cells[cell] == FWR_TRACED_CELL || fwr_is_marked(a, area.x + x, area.y + y)))
            fwr_paint_traced(a, tile->candidates, area.x + x, area.y + y, t);
    }
}

#endif
