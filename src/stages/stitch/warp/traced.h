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

/* A sample of the picture. */
typedef struct fwr_target {
    int face;
    int x, y;          /* its pixel; for chroma alone, the first of its site */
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

FWR_INLINE fwr_ray fwr_target_ray(const fwr_stitch_args *a, const fwr_target *t, int right,
                                  int down) {
    const fwr_xy origin = t->luma ? fwr_xy_of(0.5F, 0.5F) : a->plan.picture.chroma_origin;

    return fwr_geometry_ray(&a->geometry, t->face, (float)(t->x + right) + origin.x,
                            (float)(t->y + down) + origin.y);
}

/* Where an image wraps around, the step is the short way. */
FWR_INLINE fwr_footprint fwr_traced_footprint(const fwr_stitch_args *a, int lens,
                                              const fwr_target *t, fwr_xy point) {
    const float width = 2 * a->plan.rig.lenses[lens].middle.x;
    fwr_xy steps[2] = {{0, 0}, {0, 0}};

    for (int axis = 0; axis < 2 && a->plan.filtered; axis++) {
        fwr_points there;
        fwr_rays rays;

        fwr_set_ray(&rays, 0, fwr_target_ray(a, t, 1 - axis, axis));
        fwr_project(a, lens, &rays, 1, &there);
        if (there.drawn[0]) {
            const float x = there.x[0] - point.x;
            const fwr_xy step = {x - width * rintf(x / width), there.y[0] - point.y};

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
    const fwr_footprint dot = {{0, 0}, {0, 0}};
    const fwr_xy point = hit->point;
    const bool mixes = photometry || plan->corrected;
    fwr_pixel pixel = {plan->space.black, 1};

    if (plan->source.planes > FWR_ALPHA_PLANE &&
        !fwr_is_opaque(
            fwr_read_filtered(plan, source, FWR_ALPHA_PLANE, point, footprint, areas).x)) {
        pixel = fwr_read_translucent(source, fwr_area_clamp(areas, point));
    } else {
        /* What is read only to be mixed in has too little effect to be worth filtering. */
        if (t->luma || mixes)
            pixel.yuv.c[0] =
                fwr_read_filtered(plan, source, 0, point, t->luma ? footprint : dot, areas).x;
        if (t->chroma || mixes) {
            const fwr_xy chroma =
                fwr_read_chroma(plan, source, point, t->chroma ? footprint : dot, areas + 1);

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

/* A sample as it is made up: first from a look at each lens, and then from those that show. */
typedef struct fwr_blend_state {
    fwr_hit best;
    uint64_t near; /* a bit for each lens that sees it, or nearly */
    uint64_t seen; /* for each that does; later, for each that is to be read */
    int best_lens;
    float runner_up;

    float total, most; /* of the weights, and of the alphas */
    fwr_pixel_sum weighted, any;
} fwr_blend_state;

FWR_INLINE int fwr_lowest_bit(uint64_t bits) {
#ifdef __CUDA_ARCH__
    return __ffsll((long long)bits) - 1;
#else
    return __builtin_ctzll(bits);
#endif
}

FWR_INLINE void fwr_blend_start(fwr_blend_state *s) {
    const fwr_hit none = {{0, 0}, -FWR_FAR, {0, {{0, 0, 0}}}, {0, 0}, 0, 0};
    const fwr_blend_state empty = {
        none, 0, 0, 0, -FWR_FAR, 0, 0, {{{0, 0, 0}}, 0}, {{{0, 0, 0}}, 0}};

    *s = empty;
}

FWR_INLINE void fwr_blend_consider(const fwr_stitch_plan *plan, int lens, fwr_hit hit,
                                   fwr_blend_state *s) {
    s->near |= (uint64_t)(hit.margin > -fwr_lens_rim(&plan->rig.lenses[lens])) << lens;
    s->seen |= (uint64_t)(hit.score > 0) << lens;
    s->runner_up = fwr_maxf(s->runner_up, fwr_minf(hit.score, s->best.score));
    if (hit.score > s->best.score) {
        s->best = hit;
        s->best_lens = lens;
    }
}

/* Lenses that only just meet, such as the faces of a cube, would leave a crack between the areas
 * that are safe to read. It is interpolated from their edges, by inverse distance. */
FWR_INLINE void fwr_blend_choose(const fwr_stitch_plan *plan, fwr_blend_state *s) {
    if (s->best.score <= 0)
        s->seen = s->near & (s->near - 1) ? s->near : 0;
    else if (plan->source.planes <= FWR_ALPHA_PLANE &&
             s->runner_up <= fwr_least_score(s->best.score, plan->fade))
        s->seen = 1ULL << s->best_lens;
}

FWR_INLINE void fwr_blend_add(const fwr_stitch_args *a, int lens, const fwr_target *t, fwr_hit hit,
                              fwr_blend_state *s) {
    const float least = fwr_least_score(s->best.score, a->plan.fade);
    const float weight = lens == s->best_lens ? 1
                         : s->best.score > 0
                             ? fwr_lens_weight(hit.score, least) /
                                   fwr_maxf(fwr_lens_weight(s->best.score, least), 1e-30F)
                             : s->best.score / fwr_minf(hit.score, -1e-20F);

    if (weight > 0 || a->plan.source.planes > FWR_ALPHA_PLANE) {
        const fwr_pixel pixel = fwr_read_hit(a, lens, t, &hit);

        fwr_pixel_add(&s->weighted, pixel.yuv, weight * pixel.alpha);
        fwr_pixel_add(&s->any, pixel.yuv,
                      (fwr_maxf(hit.score, 0) + FWR_ALPHA_EPSILON) * pixel.alpha);
        s->total += weight;
        s->most = fwr_maxf(s->most, pixel.alpha);
    }
}

/* The result is as opaque as the most opaque lens. Where those that have weight are less so, all
 * that see the ray make up the rest. */
FWR_INLINE fwr_pixel fwr_blend_result(const fwr_stitch_plan *plan, const fwr_blend_state *s) {
    fwr_pixel result = {plan->space.black, 0};

    if (s->most <= FWR_ALPHA_EPSILON)
        return result;

    const float scale = 1 / (s->total * s->most);
    const float rest = fwr_maxf(1 - s->weighted.weight * scale, 0) / s->any.weight;
    FWR_UNROLLED (c, 3)
        result.yuv.c[c] = s->weighted.yuv.c[c] * scale + s->any.yuv.c[c] * rest;
    result.alpha = s->most;
    return result;
}

FWR_INLINE void fwr_write_code(const fwr_stitch_args *a, int plane, int index, int y,
                               uint32_t code) {
    uint8_t *at = fwr_planes_row(&a->picture, plane, y) + index * a->plan.picture.bytes;

    at[0] = (uint8_t)code;
    if (a->plan.picture.bytes == 2)
        at[1] = (uint8_t)(code >> 8);
}

FWR_INLINE void fwr_write_sample(const fwr_stitch_args *a, fwr_target t, fwr_pixel pixel) {
    const fwr_coding *coding = &a->plan.picture;
    const int x = t.x, y = t.y;
    const float rounding = fwr_rounding_at(&a->plan, x, y);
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

/* `candidates` has a bit for each lens that may see some of the targets. */
FWR_INLINE void fwr_paint_traced(const fwr_stitch_args *a, uint64_t candidates,
                                 const fwr_target *targets, int count) {
    const int padded = FWR_MIN(FWR_ROUND_UP(count, 8), FWR_BATCH);
    uint64_t shown = 0, beside_best = 0;
    fwr_blend_state states[FWR_BATCH];
    fwr_per_ray claims;
    fwr_rays rays;
    fwr_hits hits;

    FWR_UNROLLED (i, padded) {
        fwr_set_ray(&rays, i,
                    i < count ? fwr_target_ray(a, &targets[i], 0, 0) : fwr_get_ray(&rays, 0));
        claims[i] = fwr_best_claim(&a->plan.rig, fwr_get_ray(&rays, i));
        fwr_blend_start(&states[i]);
    }
    for (; candidates; candidates &= candidates - 1) {
        const int lens = fwr_lowest_bit(candidates);

        fwr_trace(a, lens, &rays, claims, padded, &hits);
        FWR_UNROLLED (i, count)
            fwr_blend_consider(&a->plan, lens, fwr_get_hit(&a->plan, &hits, i), &states[i]);
    }
    FWR_UNROLLED (i, count) {
        fwr_blend_choose(&a->plan, &states[i]);
        shown |= states[i].seen;
        beside_best |= states[i].seen & ~(1ULL << states[i].best_lens);
    }

    for (; shown; shown &= shown - 1) {
        const int lens = fwr_lowest_bit(shown);

        if (beside_best >> lens & 1)
            fwr_trace(a, lens, &rays, claims, padded, &hits);
        FWR_UNROLLED (i, count) {
            fwr_blend_state *s = &states[i];

            if (s->seen >> lens & 1)
                fwr_blend_add(a, lens, &targets[i],
                              lens == s->best_lens ? s->best : fwr_get_hit(&a->plan, &hits, i), s);
        }
    }
    FWR_UNROLLED (i, count)
        fwr_write_sample(a, targets[i], fwr_blend_result(&a->plan, &states[i]));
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
    const int samples = pixels + (subsampling ? pixels >> subsampling : 0);
    fwr_target targets[FWR_BATCH];
    int count = 0;

    FWR_EACH_THREAD (sample, samples) {
        const bool luma = sample < pixels;
        const int n = luma ? sample : (sample - pixels) << coding->shift_x;
        const int x = (cell % FWR_TILE_COLUMNS << shift) + (n & ((1 << shift) - 1));
        const int y =
            (cell / FWR_TILE_COLUMNS << shift) + (n >> shift << (luma ? 0 : coding->shift_y));
        const fwr_target t = {area.face, area.x + x, area.y + y, luma,
                              coding->planes > 1 && (!luma || !subsampling)};

        if (x < area.width && y < area.height &&
            (tile->cells[cell] == FWR_TRACED_CELL || fwr_is_marked(a, t.x, t.y)))
            targets[count++] = t;
        if (count == FWR_BATCH || (FWR_BATCH > 1 && count && sample == samples - 1)) {
            fwr_paint_traced(a, tile->candidates, targets, FWR_BATCH > 1 ? count : 1);
            count = 0;
        }
    }
}

#endif
