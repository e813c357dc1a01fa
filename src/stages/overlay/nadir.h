/* Covers the disc under the camera with a sprite, in any of the stitcher's projections.
 *
 * The sprite lies on the *ground*: the plane under the camera, with x to its right and y behind it,
 * in radii of the disc. It is a logo, or else a blur that is made for each frame: the ground is
 * sampled in a coarse grid of cells, and those are smoothed. */
#ifndef FWR_STAGES_OVERLAY_NADIR_H
#define FWR_STAGES_OVERLAY_NADIR_H

#include "rig/warp/geometry.h"
#include "stages/overlay/composite.h"

enum {
    FWR_BLUR_CELLS = 32,  /* across the disc */
    FWR_BLUR_SAMPLES = 4, /* across a cell */
    FWR_BLUR_REACH = 9,   /* cells from the kernel's centre to its last tap */
};

/* The weight of what the picture does not show. It decides only where nothing else is near. */
#define FWR_UNSEEN_WEIGHT 1e-4F

typedef struct fwr_nadir_args {
    fwr_composite frame;
    fwr_sprite sprite; /* its longer side spans the disc */
    fwr_paint *cells;  /* of a blur; their alpha is a weight */
    fwr_geometry geometry;
    float radius; /* of the disc, in heights of the camera */
    float fade;   /* the share of the radius over which its edge fades out */
} fwr_nadir_args;

/* Where a ray of the picture meets a cubemap's plane. */
FWR_INLINE fwr_xy fwr_cube_point(fwr_ray ray) {
    fwr_xy point = {0, 0};
    float nearest = 0;

    for (int face = 0; face < 6; face++) {
        const int column = face % 3, row = face / 3;
        const float x = (float)(2 * column + 1), y = (float)(2 * row + 1);
        const float depth = fwr_dot(ray, fwr_cube_ray(face, x, y));

        if (depth > nearest) {
            nearest = depth;
            point = fwr_xy_of(x - 1 + fwr_dot(ray, fwr_cube_ray(face, x + 1, y)) / depth,
                              y - 1 + fwr_dot(ray, fwr_cube_ray(face, x, y + 1)) / depth);
        }
    }
    return point;
}

/* The inverse of fwr_geometry_ray(). A ray that has no projection lands far outside. */
FWR_INLINE fwr_xy fwr_geometry_point(const fwr_geometry *geometry, fwr_ray rig_ray) {
    const fwr_ray *rows = geometry->view.row, none = {0, 0, 0};
    const fwr_ray ray =
        fwr_add_scaled(fwr_add_scaled(fwr_add_scaled(none, rows[0], rig_ray.x), rows[1], rig_ray.y),
                       rows[2], rig_ray.z);
    const float depth = geometry->projection == FWR_PROJECTION_STEREOGRAPHIC
                            ? (sqrtf(fwr_dot(ray, ray)) + ray.z) / 2
                            : ray.z;
    fwr_xy at =
        depth > 1e-6F ? fwr_xy_of(ray.x / depth, ray.y / depth) : fwr_xy_of(FWR_FAR, FWR_FAR);

    if (geometry->projection == FWR_PROJECTION_EQUIRECT)
        at = fwr_xy_of(fwr_atan2(ray.x, ray.z), fwr_atan2(ray.y, fwr_length(ray.x, ray.z)));
    if (geometry->projection == FWR_PROJECTION_CUBEMAP)
        at = fwr_cube_point(ray);
    return fwr_xy_of((at.x - geometry->corner.x) / geometry->step.x,
                     (at.y - geometry->corner.y) / geometry->step.y);
}

FWR_INLINE void fwr_add_ground_sample(const fwr_nadir_args *args, fwr_xy ground, fwr_paint *sum) {
    const fwr_composite *frame = &args->frame;
    const fwr_ray ray = {ground.x * args->radius, 1, -ground.y * args->radius};
    const fwr_xy at = fwr_geometry_point(&args->geometry, ray);
    const bool inside =
        at.x >= 0 && at.y >= 0 && at.x <= (float)frame->width && at.y <= (float)frame->height;
    const int x = (int)fwr_clamp_to(at.x, (float)(frame->width - 1));
    const int y = (int)fwr_clamp_to(at.y, (float)(frame->height - 1));
    const float per_code = 1 / frame->layout.max;
    const float alpha = fwr_channel_read(&frame->from, &frame->layout, FWR_ALPHA, x, y) * per_code;
    fwr_paint paint = {{0, 0, 0, 1}};

    for (int c = 0; c < 3; c++)
        paint.c[c] =
            per_code * fwr_channel_read(&frame->from, &frame->layout, c,
                                        c ? x >> frame->shift_x : x, c ? y >> frame->shift_y : y);
    fwr_paint_add(sum, paint, fwr_maxf(inside ? alpha : 0, FWR_UNSEEN_WEIGHT));
}

FWR_INLINE void fwr_nadir_sample_cell(const fwr_nadir_args *args, int column, int row) {
    const float step = 2.0F / (FWR_BLUR_CELLS * FWR_BLUR_SAMPLES);
    fwr_paint sum = {{0, 0, 0, 0}};

    for (int y = row * FWR_BLUR_SAMPLES; y < (row + 1) * FWR_BLUR_SAMPLES; y++) {
        for (int x = column * FWR_BLUR_SAMPLES; x < (column + 1) * FWR_BLUR_SAMPLES; x++)
            fwr_add_ground_sample(
                args, fwr_xy_of(((float)x + 0.5F) * step - 1, ((float)y + 0.5F) * step - 1), &sum);
    }
    args->cells[row * FWR_BLUR_CELLS + column] = sum;
}

/* The biweight kernel, which is near a Gaussian and ends at zero. */
FWR_INLINE float fwr_blur_weight(int offset) {
    const float share = (float)offset / (FWR_BLUR_REACH + 1), rest = 1 - share * share;

    return rest * rest;
}

FWR_INLINE void fwr_nadir_blur_cell(const fwr_nadir_args *args, int column, int row) {
    const int left = FWR_MAX(column - FWR_BLUR_REACH, 0), top = FWR_MAX(row - FWR_BLUR_REACH, 0);
    const int right = FWR_MIN(column + FWR_BLUR_REACH, FWR_BLUR_CELLS - 1);
    const int bottom = FWR_MIN(row + FWR_BLUR_REACH, FWR_BLUR_CELLS - 1);
    fwr_paint sum = {{0, 0, 0, 0}}, mean = {{0, 0, 0, 0}};

    for (int y = top; y <= bottom; y++) {
        for (int x = left; x <= right; x++)
            fwr_paint_add(&sum, args->cells[y * FWR_BLUR_CELLS + x],
                          fwr_blur_weight(x - column) * fwr_blur_weight(y - row));
    }
    fwr_paint_add(&mean, sum, 1 / sum.c[FWR_ALPHA]);
    args->sprite.texels[row * FWR_BLUR_CELLS + column] = fwr_texel_of(mean);
}

/* A place among four texels of a sprite, and how much of their paint it gets. */
typedef struct fwr_sprite_point {
    int left, top;
    float across, down, cover;
} fwr_sprite_point;

/* What covers a ray of the rig. It has no branch, so that the CPU's loops are vectorised. */
FWR_INLINE fwr_sprite_point fwr_nadir_locate(const fwr_nadir_args *args, fwr_ray ray) {
    const fwr_sprite *sprite = &args->sprite;
    const float scale = 1 / fwr_maxf(ray.y * args->radius, 1e-6F);
    const fwr_xy ground = {fwr_clampf(ray.x * scale, -1, 1), fwr_clampf(-ray.z * scale, -1, 1)};
    const float distance = fwr_length(ground.x, ground.y);
    const float half = (float)FWR_MAX(sprite->width, sprite->height) / 2;
    const float x = ground.x * half + (float)(sprite->width - 1) / 2;
    const float y = ground.y * half + (float)(sprite->height - 1) / 2;
    const int left = (int)x - (x < 0), top = (int)y - (y < 0);
    const float cover = 1 - fwr_smoothstep(1 - args->fade, 1, distance);
    const fwr_sprite_point point = {left, top, x - (float)left, y - (float)top,
                                    fwr_minf(ray.y, 1 - distance) > 0 ? cover : 0};

    return point;
}

FWR_INLINE fwr_paint fwr_sprite_read_point(const fwr_sprite *sprite, fwr_sprite_point at) {
    fwr_paint paint = {{0, 0, 0, 0}};

    if (at.cover <= 0)
        return paint;
    for (int j = 0; j < 2; j++) {
        for (int i = 0; i < 2; i++)
            fwr_paint_add(&paint, fwr_sprite_at(sprite, at.left + i, at.top + j),
                          at.cover * (i ? at.across : 1 - at.across) * (j ? at.down : 1 - at.down));
    }
    return paint;
}

/* A cubemap's faces have even sides, so no block lies in two. */
FWR_INLINE int fwr_nadir_face(const fwr_nadir_args *args, int x, int y) {
    return args->geometry.projection == FWR_PROJECTION_CUBEMAP
               ? 3 * x / args->frame.width + 3 * (2 * y / args->frame.height)
               : 0;
}

FWR_INLINE fwr_xy fwr_nadir_line(const fwr_nadir_args *args, int axis, int pixel) {
    return fwr_geometry_line(&args->geometry, axis, (float)pixel + 0.5F);
}

#ifndef __CUDACC__
#include "pipeline/stage.h"

typedef struct fwr_nadir_desc {
    const fwr_video *video; /* of a stitcher's picture */
    fwr_window window;      /* that stitcher's */
    double degrees;         /* from straight down to the disc's edge */
    const fwr_sprite *logo; /* NULL for a blur */
} fwr_nadir_desc;

/* Nothing of `desc` is kept. */
fwr_status fwr_nadir_create(fwr_device *device, const fwr_nadir_desc *desc, fwr_stage **stage);
#endif

#endif
