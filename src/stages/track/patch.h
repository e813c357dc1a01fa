/* Finds a patch of the earlier frame in this one: by an exhaustive search in the last level, and
 * then by Lucas-Kanade steps with an affine warp. For both devices; a CUDA warp takes one patch. */
#ifndef FWR_STAGES_TRACK_PATCH_H
#define FWR_STAGES_TRACK_PATCH_H

#include "base/cholesky.h"
#include "stages/track/plan.h"

#include <stdlib.h>

/* Pixels of the first level: the standard deviation of the best patch's position, and of the worst
 * that is kept. */
#define FWR_PATCH_NOISE_FLOOR 0.02F
#define FWR_PATCH_MAX_NOISE 0.3F

/* Levels, RMS. A patch with less contrast may show only the fixed pattern of a dark sensor. */
#define FWR_PATCH_MIN_CONTRAST 2.0F

enum {
    FWR_PATCH_PIXELS = FWR_PATCH_SIDE * FWR_PATCH_SIDE,
    FWR_SEARCH_PLACES = 2 * FWR_SEARCH_REACH + 1,
    FWR_SEARCH_WINDOW = FWR_SEARCH_SIDE + 2 * FWR_SEARCH_REACH,
    FWR_PATCH_UNKNOWNS = 7, /* a shift, a matrix and a change of brightness */
    FWR_PATCH_STEPS = 8,
};

typedef struct fwr_patch_work {
    float values[FWR_PATCH_PIXELS], errors[FWR_PATCH_PIXELS];
    float slopes[FWR_PATCH_UNKNOWNS][FWR_PATCH_PIXELS];
    uint8_t window[FWR_SEARCH_WINDOW][FWR_SEARCH_WINDOW];
    uint8_t block[FWR_SEARCH_SIDE][FWR_SEARCH_SIDE];
} fwr_patch_work;

/* Where a patch's centre and its two axes are in this frame, in pixels of some level. */
typedef struct fwr_patch_warp {
    fwr_xy centre, right, down;
} fwr_patch_warp;

typedef struct fwr_track_image {
    const uint8_t *pixels;
    int width, height;
} fwr_track_image;

FWR_INLINE fwr_track_image fwr_track_image_of(const fwr_track_args *a, int picture, int frame,
                                              int level) {
    const fwr_track_level *l = &a->pictures[picture].levels[level];
    const fwr_track_image image = {a->pyramids[frame] + l->offset, l->width, l->height};

    return image;
}

FWR_INLINE uint8_t fwr_track_pixel(fwr_track_image image, int x, int y) {
    return image
        .pixels[FWR_CLAMP(y, 0, image.height - 1) * image.width + FWR_CLAMP(x, 0, image.width - 1)];
}

FWR_INLINE float fwr_track_sample(fwr_track_image image, float x, float y) {
    const fwr_interval column = fwr_interval_at(x - 0.5F, image.width);
    const fwr_interval row = fwr_interval_at(y - 0.5F, image.height);
    const uint8_t *above = image.pixels + row.first * image.width + column.first;
    const uint8_t *below = above + image.width;

    return fwr_lerp(fwr_lerp(above[0], above[1], column.share),
                    fwr_lerp(below[0], below[1], column.share), row.share);
}

/* The shift with the least absolute difference. Of equal ones, it takes the shortest. */
FWR_INLINE fwr_xy fwr_patch_search(fwr_track_image before, fwr_track_image now, int x, int y,
                                   fwr_patch_work *w) {
    uint32_t best = UINT32_MAX;

    FWR_LANE_LOOP (i, FWR_SEARCH_SIDE * FWR_SEARCH_SIDE)
        w->block[i / FWR_SEARCH_SIDE][i % FWR_SEARCH_SIDE] =
            fwr_track_pixel(before, x - FWR_SEARCH_SIDE / 2 + i % FWR_SEARCH_SIDE,
                            y - FWR_SEARCH_SIDE / 2 + i / FWR_SEARCH_SIDE);
    for (int row = 0; row < FWR_SEARCH_WINDOW; row++) {
        FWR_LANE_LOOP (i, FWR_SEARCH_WINDOW)
            w->window[row][i] = fwr_track_pixel(now, x - FWR_SEARCH_WINDOW / 2 + i,
                                                y - FWR_SEARCH_WINDOW / 2 + row);
    }
    FWR_WARP_SYNC();

    FWR_LANE_LOOP (place, FWR_SEARCH_PLACES * FWR_SEARCH_PLACES) {
        const int left = place % FWR_SEARCH_PLACES, top = place / FWR_SEARCH_PLACES;
        int cost = abs(left - FWR_SEARCH_REACH) + abs(top - FWR_SEARCH_REACH);

        for (int row = 0; row < FWR_SEARCH_SIDE; row++) {
            FWR_ACROSS (i, FWR_SEARCH_SIDE)
                cost += abs(w->window[top + row][left + i] - w->block[row][i]);
        }
        best = FWR_MIN(best, (uint32_t)cost << 10 | (uint32_t)place);
    }

    const int place = (int)(fwr_warp_min(best) & 1023), top = place / FWR_SEARCH_PLACES;
    return fwr_xy_of((float)(place % FWR_SEARCH_PLACES - FWR_SEARCH_REACH),
                     (float)(top - FWR_SEARCH_REACH));
}

/* From a patch's centre to that of one of its pixels. */
FWR_INLINE fwr_xy fwr_patch_offset(int pixel) {
    const int row = pixel / FWR_PATCH_SIDE;

    return fwr_xy_of((float)(pixel % FWR_PATCH_SIDE) - (FWR_PATCH_SIDE - 1) / 2.0F,
                     (float)row - (FWR_PATCH_SIDE - 1) / 2.0F);
}

FWR_INLINE float fwr_patch_dot(const float *a, const float *b) {
    float sum = 0;

    FWR_LANE_LOOP (i, FWR_PATCH_PIXELS)
        sum += a[i] * b[i];
    return fwr_warp_sum_float(sum);
}

/* Takes the patch around a corner of pixels, and factors its normal equations; false if it is
 * blank. The plan keeps it and a pixel around it inside the image. A lane only ever reads its own
 * pixels of `w`. */
FWR_INLINE bool fwr_patch_take(fwr_track_image image, int x, int y, fwr_patch_work *w,
                               float *factor) {
    const uint8_t *corner =
        image.pixels + (y - FWR_PATCH_SIDE / 2) * image.width + x - FWR_PATCH_SIDE / 2;

    FWR_LANE_LOOP (i, FWR_PATCH_PIXELS) {
        const uint8_t *p = corner + i / FWR_PATCH_SIDE * image.width + i % FWR_PATCH_SIDE;

        w->values[i] = p[0];
        w->slopes[0][i] = (float)(p[1] - p[-1]) / 2;
        w->slopes[1][i] = (float)(p[image.width] - p[-image.width]) / 2;
    }
    FWR_LANE_LOOP (i, FWR_PATCH_PIXELS) {
        const fwr_xy offset = fwr_patch_offset(i);

        w->slopes[2][i] = w->slopes[0][i] * offset.x;
        w->slopes[3][i] = w->slopes[1][i] * offset.x;
        w->slopes[4][i] = w->slopes[0][i] * offset.y;
        w->slopes[5][i] = w->slopes[1][i] * offset.y;
        w->slopes[6][i] = 1;
    }

    const float mean = fwr_patch_dot(w->values, w->slopes[6]) / FWR_PATCH_PIXELS;
    if (fwr_patch_dot(w->values, w->values) / FWR_PATCH_PIXELS - mean * mean <
        FWR_PATCH_MIN_CONTRAST * FWR_PATCH_MIN_CONTRAST)
        return false;

    /* The damping keeps the matrix from running away where there is little texture. */
    FWR_UNROLLED (row, FWR_PATCH_UNKNOWNS) {
        FWR_UNROLLED (column, row + 1)
            factor[row * FWR_PATCH_UNKNOWNS + column] =
                fwr_patch_dot(w->slopes[row], w->slopes[column]) + (row != column         ? 0.0F
                                                                    : row >= 2 && row < 6 ? 400.0F
                                                                                          : 0.01F);
    }
    return fwr_cholesky_factor(factor, FWR_PATCH_UNKNOWNS);
}

/* One inverse compositional step. Returns the square of its shift; `*misfit` gets the variance of
 * the pixels' errors before it. */
FWR_INLINE float fwr_patch_step(fwr_track_image image, const float *factor, fwr_patch_work *w,
                                fwr_patch_warp *warp, float *misfit) {
    const fwr_patch_warp old = *warp;
    float step[FWR_PATCH_UNKNOWNS];

    FWR_LANE_LOOP (i, FWR_PATCH_PIXELS) {
        const fwr_xy p = fwr_patch_offset(i);

        w->errors[i] = fwr_track_sample(image, old.centre.x + p.x * old.right.x + p.y * old.down.x,
                                        old.centre.y + p.x * old.right.y + p.y * old.down.y) -
                       w->values[i];
    }
    FWR_UNROLLED (i, FWR_PATCH_UNKNOWNS)
        step[i] = fwr_patch_dot(w->slopes[i], w->errors);
    *misfit = (fwr_patch_dot(w->errors, w->errors) - step[6] * step[6] / FWR_PATCH_PIXELS) /
              FWR_PATCH_PIXELS;
    fwr_cholesky_solve(factor, FWR_PATCH_UNKNOWNS, step);

    /* To the first order, the inverse of a step is its negative. */
    fwr_xy *const moved[3] = {&warp->centre, &warp->right, &warp->down};
    FWR_UNROLLED (i, 3) {
        const float limit = i ? 0.15F : 2, x = fwr_clampf(step[2 * i], -limit, limit),
                    y = fwr_clampf(step[2 * i + 1], -limit, limit);

        moved[i]->x -= x * old.right.x + y * old.down.x;
        moved[i]->y -= x * old.right.y + y * old.down.y;
    }
    return step[0] * step[0] + step[1] * step[1];
}

/* Refines the warp until its steps are below `enough` pixels. Returns the standard deviation of its
 * centre, which is FWR_FAR if it does not settle. */
FWR_INLINE float fwr_patch_refine(fwr_track_image before, fwr_track_image now, int x, int y,
                                  float enough, fwr_patch_work *w, fwr_patch_warp *warp) {
    float factor[FWR_PATCH_UNKNOWNS * FWR_PATCH_UNKNOWNS], misfit = 0, shift = FWR_FAR;
    float across[FWR_PATCH_UNKNOWNS] = {1}, down[FWR_PATCH_UNKNOWNS] = {0, 1};

    if (!fwr_patch_take(before, x, y, w, factor))
        return FWR_FAR;
    fwr_cholesky_solve(factor, FWR_PATCH_UNKNOWNS, across);
    fwr_cholesky_solve(factor, FWR_PATCH_UNKNOWNS, down);

    /* The blur makes neighbours' errors alike, and rounding to 8 bits is the least error. */
    const float spread = 2 * (across[0] + down[1]), rounding = 1 / 6.0F;
    if (spread * rounding > FWR_PATCH_MAX_NOISE * FWR_PATCH_MAX_NOISE)
        return FWR_FAR;

    for (int i = 0; i < FWR_PATCH_STEPS && shift > enough * enough; i++)
        shift = fwr_patch_step(now, factor, w, warp, &misfit);
    return shift > 9 * enough * enough ? FWR_FAR : sqrtf(spread * fwr_maxf(misfit, rounding));
}

FWR_INLINE fwr_ray fwr_track_unit(fwr_ray ray) {
    const fwr_ray none = {0, 0, 0};

    return fwr_add_scaled(none, ray, 1 / sqrtf(fwr_dot(ray, ray)));
}

/* Moves `*ray` to the one that a lens projects to `point`, by Newton's method, which serves every
 * lens type. Returns the radians in a pixel there; 0 if there is no such ray. */
FWR_INLINE float fwr_track_unproject(const fwr_lens_model *lens, fwr_xy point, fwr_ray *ray) {
    const float nudge = 2e-3F;

    for (int round = 0; round < 6; round++) {
        const fwr_ray away = {fabsf(ray->x) < 0.7F ? 1.0F : 0, fabsf(ray->x) < 0.7F ? 0 : 1.0F, 0};
        const fwr_ray u = fwr_track_unit(fwr_cross(*ray, away)), v = fwr_cross(*ray, u);
        fwr_xy at, du, dv;

        fwr_lens_project(lens, *ray, &at);
        fwr_lens_project(lens, fwr_add_scaled(*ray, u, nudge), &du);
        fwr_lens_project(lens, fwr_add_scaled(*ray, v, nudge), &dv);
        du = fwr_xy_of(du.x - at.x, du.y - at.y);
        dv = fwr_xy_of(dv.x - at.x, dv.y - at.y);

        const float area = du.x * dv.y - du.y * dv.x, x = point.x - at.x, y = point.y - at.y;
        if (!(fabsf(area) > 1e-6F))
            return 0;

        const float along_u = nudge * (x * dv.y - y * dv.x) / area;
        const float along_v = nudge * (y * du.x - x * du.y) / area;
        *ray = fwr_track_unit(fwr_add_scaled(fwr_add_scaled(*ray, u, along_u), v, along_v));
        if (fwr_length(along_u, along_v) < 1e-3F)
            return nudge / sqrtf(fabsf(area));
    }
    return 0;
}

/* Fills in a frame's side of a correspondence from a position in the first level. Returns the
 * radians in a pixel of that level; 0 if the patch is not whole there. */
FWR_INLINE float fwr_patch_locate(const fwr_track_lens *lens, fwr_ray ray, fwr_xy position,
                                  int frame, fwr_correspondence *point) {
    const fwr_xy own = {position.x * lens->scale.x, position.y * lens->scale.y};

    if (fwr_area_margin(&lens->model.area[0], own) < 0.7F * FWR_PATCH_SIDE * lens->scale.x)
        return 0;

    const float pixel = fwr_track_unproject(&lens->model, own, &ray) * lens->scale.x;
    point->rays[frame][0] = ray.x, point->rays[frame][1] = ray.y, point->rays[frame][2] = ray.z;
    point->rows[frame] = lens->height > 0 ? (own.y - lens->top) / lens->height - 0.5F : 0;
    return pixel;
}

/* The position in this frame of a patch of the earlier one. Returns as fwr_patch_refine(). */
FWR_INLINE float fwr_patch_find(const fwr_track_args *a, const fwr_track_patch *patch,
                                fwr_patch_work *w, fwr_xy *found) {
    const int picture = a->lenses[patch->lens].picture;
    const fwr_xy shift =
        fwr_patch_search(fwr_track_image_of(a, picture, 0, 2), fwr_track_image_of(a, picture, 1, 2),
                         patch->x / 4, patch->y / 4, w);
    fwr_patch_warp warp = {
        {(float)patch->x / 4 + shift.x, (float)patch->y / 4 + shift.y}, {1, 0}, {0, 1}};
    float noise = 0;

    for (int level = 1; level >= 0; level--) {
        warp.centre = fwr_xy_of(2 * warp.centre.x, 2 * warp.centre.y);
        noise = fwr_patch_refine(fwr_track_image_of(a, picture, 0, level),
                                 fwr_track_image_of(a, picture, 1, level), patch->x >> level,
                                 patch->y >> level, level ? 0.15F : 0.02F, w, &warp);
        if (noise >= FWR_FAR)
            break;
    }
    *found = warp.centre;
    return noise;
}

FWR_INLINE void fwr_track_patch_at(const fwr_track_args *a, int index, fwr_patch_work *w) {
    const fwr_track_patch *patch = &a->patches[index];
    fwr_correspondence point = {{{0}}, {0}, 0};
    fwr_xy found = {0, 0};
    const float noise = patch->lens < 0 ? FWR_FAR : fwr_patch_find(a, patch, w, &found);

    if (noise < FWR_PATCH_MAX_NOISE) {
        const fwr_track_lens *lens = &a->lenses[patch->lens];
        const fwr_xy centre = {(float)patch->x, (float)patch->y};
        const float pixel = fwr_minf(fwr_patch_locate(lens, patch->ray, centre, 0, &point),
                                     fwr_patch_locate(lens, patch->ray, found, 1, &point));

        point.noise = pixel * fwr_length(noise, FWR_PATCH_NOISE_FLOOR);
    }
    if (FWR_LANE == 0)
        a->points[index] = point;
}

#endif
