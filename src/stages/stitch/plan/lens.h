/* A lens as one frame has it: with a rolling shutter, and darker towards its edge. For both
 * devices.
 */
#ifndef FWR_STAGES_STITCH_PLAN_LENS_H
#define FWR_STAGES_STITCH_PLAN_LENS_H

#include "stages/stitch/plan/plan.h"

/* Each takes the error down by the share of the lens's view that the rig turns in a readout. */
#define FWR_SHUTTER_ROUNDS 2

/* Rays are handled a batch at a time, in short loops without branches. The host vectorises those,
 * and overlaps their iterations. On CUDA a lane's batch is one ray, in its registers. */
#ifdef __CUDA_ARCH__
#define FWR_BATCH 1
#else
#define FWR_BATCH 64
#endif

/* The lanes share out `count` rays, and `first` is the first of each batch. */
/* NOLINTBEGIN(bugprone-macro-parentheses): the argument is declared. */
#define FWR_EACH_BATCH(first, count) \
    for (int first = FWR_LANE; first < (count); first += FWR_LANE_COUNT * FWR_BATCH)
/* NOLINTEND(bugprone-macro-parentheses) */

typedef float fwr_per_ray[FWR_BATCH];

typedef struct fwr_rays {
    fwr_per_ray x, y, z;
} fwr_rays;

/* Where a batch lands in a lens's image. */
typedef struct fwr_points {
    fwr_per_ray x, y;
    int drawn[FWR_BATCH];
} fwr_points;

FWR_INLINE fwr_ray fwr_get_ray(const fwr_rays *rays, int i) {
    const fwr_ray ray = {rays->x[i], rays->y[i], rays->z[i]};

    return ray;
}

FWR_INLINE void fwr_set_ray(fwr_rays *rays, int i, fwr_ray ray) {
    rays->x[i] = ray.x, rays->y[i] = ray.y, rays->z[i] = ray.z;
}

FWR_INLINE fwr_xy fwr_get_point(const fwr_points *points, int i) {
    return fwr_xy_of(points->x[i], points->y[i]);
}

FWR_INLINE void fwr_project_each(const fwr_lens_model *model, fwr_lens_type type,
                                 const fwr_rays *rays, int count, fwr_points *FWR_RESTRICT to) {
    FWR_ACROSS (i, count) {
        fwr_xy point;

        to->drawn[i] &= fwr_lens_project_as(model, type, fwr_get_ray(rays, i), &point);
        to->x[i] = point.x, to->y[i] = point.y;
    }
}

/* The host gets a loop of its own for each type that cameras record in. */
FWR_INLINE void fwr_project_as(const fwr_lens_model *model, fwr_lens_type type,
                               const fwr_rays *rays, int count, fwr_points *FWR_RESTRICT to) {
    if (FWR_BATCH > 1 && type == FWR_LENS_UNIFIED)
        fwr_project_each(model, FWR_LENS_UNIFIED, rays, count, to);
    else if (FWR_BATCH > 1 && type == FWR_LENS_KANNALA_BRANDT)
        fwr_project_each(model, FWR_LENS_KANNALA_BRANDT, rays, count, to);
    else if (FWR_BATCH > 1 && type == FWR_LENS_EQUI_ANGULAR)
        fwr_project_each(model, FWR_LENS_EQUI_ANGULAR, rays, count, to);
    else if (FWR_BATCH > 1 && type == FWR_LENS_EQUIRECTANGULAR)
        fwr_project_each(model, FWR_LENS_EQUIRECTANGULAR, rays, count, to);
    else
        fwr_project_each(model, type, rays, count, to);
}

/* As fwr_lens_project(), for rays of the rig as it stood when its middle rows were read. The row
 * that a ray lands on says when it was seen. */
FWR_INLINE void fwr_project(const fwr_stitch_args *a, int index, const fwr_rays *rays, int count,
                            fwr_points *FWR_RESTRICT to) {
    const fwr_lens_model *model = &a->plan.rig.lenses[index];
    const fwr_lens_plan *lens = &a->plan.lenses[index];
    const bool equidistant =
        model->type == FWR_LENS_CIRCULAR_FISHEYE || model->type == FWR_LENS_FULL_FRAME_FISHEYE;
    fwr_rays seen;

    FWR_ACROSS (i, count) {
        fwr_set_ray(&seen, i, fwr_get_ray(rays, i));
        to->drawn[i] = true;
    }
    for (int round = 0;; round++) {
        if (FWR_BATCH > 1 && equidistant)
            fwr_project_as(model, FWR_LENS_CIRCULAR_FISHEYE, &seen, count, to);
        else
            fwr_project_as(model, model->type, &seen, count, to);
        if (!a->rolling || round == FWR_SHUTTER_ROUNDS)
            return;

        FWR_ACROSS (i, count) {
            const float row =
                fwr_clampf((to->y[i] - lens->first.y) / lens->size.y - 0.5F, -0.75F, 0.75F);
            const fwr_ray rate =
                fwr_add_scaled(a->spin[0], fwr_add_scaled(a->spin[1], a->spin[2], row), row);
            const fwr_ray ray = fwr_get_ray(rays, i), drift = fwr_cross(rate, ray);

            fwr_set_ray(&seen, i,
                        fwr_add_scaled(fwr_add_scaled(ray, drift, -row), fwr_cross(rate, drift),
                                       row * row / 2));
        }
    }
}

/* As fwr_lens_margin(), and -FWR_FAR for a ray that has no projection. */
FWR_INLINE void fwr_find_margins(const fwr_stitch_plan *plan, int index, const fwr_points *points,
                                 int count, float *FWR_RESTRICT margins) {
    const fwr_lens_model *lens = &plan->rig.lenses[index];

    if (FWR_BATCH > 1 && lens->max_radius >= FWR_FAR && !lens->excluded.columns) {
        FWR_ACROSS (i, count)
            margins[i] = fwr_area_margin(&lens->area[0], fwr_get_point(points, i));
    } else {
        FWR_ACROSS (i, count)
            margins[i] = fwr_lens_margin(lens, plan->rig.mask_data, fwr_get_point(points, i));
    }
    FWR_ACROSS (i, count)
        margins[i] = points->drawn[i] ? margins[i] : -FWR_FAR;
}

/* The shape of a fall-off that the rig omits: 0 on the axis and 1 at the edge. Cameras make up for
 * most of their vignetting, and what is left is at the rim. An overlap shows only the slope there,
 * so a broader shape than this 20th power would light up a band along the seam. */
FWR_INLINE float fwr_rim_at(const fwr_lens_plan *lens, fwr_xy point) {
    const float x = point.x - lens->axis.x, y = point.y - lens->axis.y;
    const float second = fwr_clampf((x * x + y * y) * lens->rim_scale, 0.01F, 1);
    const float fourth = second * second, eighth = fourth * fourth;

    return eighth * eighth * fourth;
}

#endif
