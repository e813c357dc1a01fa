/* A lens as one frame has it: with a rolling shutter, and darker towards its edge. For both
 * devices.
 */
#ifndef FWR_STAGES_STITCH_PLAN_LENS_H
#define FWR_STAGES_STITCH_PLAN_LENS_H

#include "stages/stitch/plan/plan.h"

/* Each takes the error down by the share of the lens's view that the rig turns in a readout. */
#define FWR_SHUTTER_ROUNDS 2

/* What the compiler may know of a lens and a frame. The usual case, which is a dual fisheye with
 * the defaults, then has no branch, and loops over it vectorise. */
typedef enum fwr_case {
    FWR_ANY_CASE,
    FWR_USUAL_CASE,        /* equidistant, with no mask or fold, and one seam with flow */
    FWR_USUAL_CASE_ROLLING /* the same with a rolling shutter */
} fwr_case;

FWR_INLINE fwr_case fwr_case_of(const fwr_stitch_args *a, int index) {
    const fwr_stitch_plan *plan = &a->plan;
    const fwr_lens_model *lens = &plan->rig.lenses[index];

    if ((lens->type != FWR_LENS_CIRCULAR_FISHEYE && lens->type != FWR_LENS_FULL_FRAME_FISHEYE) ||
        lens->max_radius < FWR_FAR || plan->rig.mask_floats || !plan->flow ||
        plan->rig.lens_count != 2)
        return FWR_ANY_CASE;
    return a->rolling ? FWR_USUAL_CASE_ROLLING : FWR_USUAL_CASE;
}

/* As fwr_lens_project(), for a ray of the rig as it stood when its middle rows were read. The row
 * that a ray lands on says when it was seen. */
FWR_INLINE bool fwr_project(const fwr_stitch_args *a, int index, fwr_case known, fwr_ray ray,
                            fwr_xy *point) {
    const fwr_lens_model *model = &a->plan.rig.lenses[index];
    const fwr_lens_type type = known ? FWR_LENS_CIRCULAR_FISHEYE : model->type;
    bool drawn = fwr_lens_project_as(model, type, ray, point);

    if (known ? known != FWR_USUAL_CASE_ROLLING : !a->rolling)
        return drawn;

    const fwr_lens_plan *lens = &a->plan.lenses[index];
    const fwr_ray drift = fwr_cross(a->spin, ray), bend = fwr_cross(a->spin, drift);
    FWR_UNROLL_TWICE
    for (int round = 0; round < FWR_SHUTTER_ROUNDS; round++) {
        const float time = fwr_clampf((point->y - lens->first.y) / lens->size.y - 0.5F, -1, 1);

        drawn &= fwr_lens_project_as(
            model, type, fwr_add_scaled(fwr_add_scaled(ray, drift, -time), bend, time * time / 2),
            point);
    }
    return drawn;
}

FWR_INLINE float fwr_margin(const fwr_stitch_plan *plan, int index, fwr_case known, fwr_xy point) {
    const fwr_lens_model *lens = &plan->rig.lenses[index];

    return known ? fwr_area_margin(&lens->area[0], point)
                 : fwr_lens_margin(lens, plan->rig.mask_data, point);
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
