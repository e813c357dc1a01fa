/* Computes the constants of each lens's model, and its usable area. */
#include "rig/model.h"

#include "base/error.h"
#include "rig/mask_field.h"
#include "rig/ray.h"

#include <stdlib.h>

enum {
    SCAN_STEPS = 4096
};

static fwr_rotation inverse_of(fwr_rotation rotation) {
    const fwr_ray *r = rotation.row;

    return (fwr_rotation){
        {{r[0].x, r[1].x, r[2].x}, {r[0].y, r[1].y, r[2].y}, {r[0].z, r[1].z, r[2].z}}};
}

/* Narrows [*low, *high] to the centres of the samples whose pixels all lie in [from, to). A side at
 * the image's edge is unchanged, since sampling is clamped there. */
static void narrow(double from, double to, int size, int step, float origin, int filter_margin,
                   float *low, float *high) {
    if (round(from) > 0)
        *low = ceil(round(from) / step) * step + origin + filter_margin;
    if (round(to) < size)
        *high = (floor(round(to) / step) - 1) * step + origin - filter_margin;
}

static bool is_ideal(const fwr_lens *lens) {
    return !lens->a && !lens->b && !lens->c && !lens->shift_x && !lens->shift_y && !lens->shear_x &&
           !lens->shear_y;
}

static fwr_lens_area area_of(const fwr_lens *lens, const fwr_sampling *sampling,
                             int filter_margin) {
    const fwr_crop *crop = &lens->crop;
    fwr_lens_area area = {.right = lens->width, .bottom = lens->height, .radius = FWR_FAR};

    /* A full equirectangular image wraps around, so it has no edge there. */
    if (lens->type == FWR_LENS_EQUIRECTANGULAR && lens->fov == 360 && is_ideal(lens)) {
        area.left = -FWR_FAR;
        area.right = FWR_FAR;
        if (2 * lens->height + 1 >= lens->width) {
            area.top = -FWR_FAR;
            area.bottom = FWR_FAR;
        }
    }
    if (!crop->set)
        return area;

    if (fwr_lens_is_circular(lens)) {
        const double diameter = fmin(crop->right - crop->left, crop->bottom - crop->top);
        const int step = FWR_MAX(sampling->step_x, sampling->step_y);

        area.centre = (fwr_xy){(crop->left + crop->right) / 2, (crop->top + crop->bottom) / 2};
        area.radius =
            fmax(diameter / 2 - FWR_BILINEAR_RADIUS * (2.0 * step - 1) - filter_margin, 0);
    } else {
        narrow(crop->left, crop->right, lens->width, sampling->step_x, sampling->origin.x,
               filter_margin, &area.left, &area.right);
        narrow(crop->top, crop->bottom, lens->height, sampling->step_y, sampling->origin.y,
               filter_margin, &area.top, &area.bottom);
    }
    return area;
}

/* The parts of a stitched picture end at the centres of its outermost pixels, so that the gap to
 * the next part is interpolated. Nothing lies beyond a pole, or around a part of a sphere. */
static void set_stitched_edges(const fwr_lens *lens, fwr_lens_area *area) {
    const bool equirect = lens->type == FWR_LENS_EQUIRECTANGULAR;
    const double to_pole = fwr_lens_focal(lens) * fwr_lens_aspect(lens) * FWR_PI / 2 - 0.5;

    if (!equirect || lens->fov == 360) {
        area->left = fmaxf(area->left, 0.5F);
        area->right = fminf(area->right, lens->width - 0.5F);
    }
    if (equirect) {
        area->top = lens->height / 2.0 + lens->shift_y >= to_pole ? -FWR_FAR : 0;
        area->bottom = lens->height / 2.0 - lens->shift_y >= to_pole ? FWR_FAR : lens->height;
    } else {
        area->top = fmaxf(area->top, 0.5F);
        area->bottom = fminf(area->bottom, lens->height - 0.5F);
    }
}

/* Pixels from the axis, before the shear, past which no point can matter. */
static double extent_of(const fwr_lens *lens, const fwr_lens_model *model) {
    const fwr_lens_area *area = &model->area[0];
    const double x = model->middle.x + lens->shift_x + model->shear.x * lens->shift_y;
    const double y = model->middle.y + lens->shift_y + model->shear.y * lens->shift_x;
    const double corner =
        hypot(fmax(x - area->left, area->right - x), fmax(y - area->top, area->bottom - y));
    const double circle = hypot(x - area->centre.x, y - area->centre.y) + area->radius;
    const double beyond =
        fwr_lens_rim(model) + (model->included.columns ? FWR_INCLUDE_MASK_FADE * model->focal : 0);
    const double shear = fwr_maxf(fabsf(model->shear.x), fabsf(model->shear.y));

    return (fmin(corner, circle) + 2 * beyond) / fmax(1 - shear, 1e-3) / fminf(model->aspect, 1);
}

/* Scans outwards from the axis, until the image ends or the distortion stops being monotonic. */
static void find_limits(const fwr_lens *lens, fwr_lens_model *model) {
    const bool flat = fwr_lens_is_cylindrical(lens->type);
    const double end = flat ? hypot(FWR_PI, FWR_PI / 2) + 0.01 : model->max_angle;
    const double extent = extent_of(lens, model);
    double radius = 0, ideal = 0;
    int step = 1;

    model->max_radius = FWR_FAR;
    for (; step <= SCAN_STEPS && radius <= extent; step++) {
        const float next =
            model->focal * (float)fwr_lens_ideal_radius(lens, end * step / SCAN_STEPS);
        const double distorted = (double)next * fwr_lens_distortion(model, next);

        if (distorted < radius * (1 - 1e-6))
            break;
        ideal = next;
        radius = distorted;
    }
    model->cull_angle = end * step / SCAN_STEPS;
    if (radius <= extent && !(flat && step > SCAN_STEPS)) {
        model->max_radius = radius;
        model->max_ideal_radius = ideal;
        return;
    }

    /* A distortion that turns back beyond the image's edge would project far rays into the
     * image. */
    for (model->max_ideal_radius = FWR_FAR; step <= SCAN_STEPS; step++) {
        const float next =
            model->focal * (float)fwr_lens_ideal_radius(lens, end * step / SCAN_STEPS);

        if (next * fwr_lens_distortion(model, next) < extent) {
            model->max_ideal_radius = ideal;
            break;
        }
        ideal = next;
    }
}

static void model_lens(const fwr_rig *rig, const fwr_lens *lens, const fwr_sampling *chroma,
                       int filter_margin, fwr_lens_model *model) {
    model->from_rig = inverse_of(fwr_rotation_of(lens->yaw, lens->pitch, lens->roll));
    model->type = lens->type;
    model->focal = fwr_lens_focal(lens);
    model->aspect = fwr_lens_aspect(lens);
    model->radial[0] = lens->a;
    model->radial[1] = lens->b;
    model->radial[2] = lens->c;
    model->radial[3] = 1 - lens->a - lens->b - lens->c;
    model->unit = FWR_MIN(lens->width, lens->height) / 2.0;
    model->shift = (fwr_xy){lens->shift_x, lens->shift_y};
    model->shear = (fwr_xy){lens->shear_x / lens->height, lens->shear_y / lens->width};
    model->middle = (fwr_xy){lens->width / 2.0, lens->height / 2.0};
    model->xi = lens->terms.xi;
    for (int i = 0; i < FWR_RADIAL_TERMS; i++)
        model->terms[i] = lens->terms.radial[i];
    for (int i = 0; i < 2; i++)
        model->tangential[i] = lens->terms.tangential[i];
    model->max_angle = fwr_lens_max_angle(lens);
    model->filter_margin = (float)filter_margin;
    model->area[0] = area_of(lens, &FWR_LUMA_SAMPLING, filter_margin);
    model->area[1] = area_of(lens, chroma->step_x ? chroma : &FWR_LUMA_SAMPLING,
                             filter_margin + (filter_margin && chroma->step_x > 1));
    if (rig->stitched)
        set_stitched_edges(lens, &model->area[0]);
    find_limits(lens, model);
}

fwr_status fwr_rig_model_create(const fwr_rig *rig, const fwr_sampling *chroma, int filter_margin,
                                fwr_rig_model *model) {
    fwr_lens_model *lenses = calloc((size_t)rig->lens_count, sizeof *lenses);

    *model = (fwr_rig_model){.lenses = lenses, .lens_count = rig->lens_count};
    if (!lenses)
        return fwr_out_of_memory();

    for (int i = 0; i < rig->lens_count; i++) {
        lenses[i].excluded = fwr_mask_field_place(rig, i, false, &model->mask_floats);
        lenses[i].included = fwr_mask_field_place(rig, i, true, &model->mask_floats);
    }

    float *mask_data = calloc((size_t)model->mask_floats + 1, sizeof *mask_data);
    model->mask_data = mask_data;
    if (!mask_data)
        return fwr_out_of_memory();

    for (int i = 0; i < rig->lens_count; i++) {
        FWR_TRY(fwr_mask_field_draw(rig, i, false, &lenses[i].excluded, mask_data));
        FWR_TRY(fwr_mask_field_draw(rig, i, true, &lenses[i].included, mask_data));
    }
    for (int i = 0; i < rig->lens_count; i++)
        model_lens(rig, &rig->lenses[i], chroma, filter_margin, &lenses[i]);
    return FWR_OK;
}

void fwr_rig_model_destroy(fwr_rig_model *model) {
    free((void *)model->lenses);
    free((void *)model->mask_data);
    *model = (fwr_rig_model){0};
}

fwr_lens_bounds fwr_lens_bounds_of(const fwr_lens_model *model) {
    const fwr_lens_area *area = &model->area[0];
    const float left = fmaxf(fmaxf(area->left, area->centre.x - area->radius), 0);
    const float top = fmaxf(fmaxf(area->top, area->centre.y - area->radius), 0);
    const float right =
        fminf(fminf(area->right, area->centre.x + area->radius), 2 * model->middle.x);
    const float bottom =
        fminf(fminf(area->bottom, area->centre.y + area->radius), 2 * model->middle.y);

    return (fwr_lens_bounds){{left, top}, {fmaxf(right - left, 1), fmaxf(bottom - top, 1)}};
}
