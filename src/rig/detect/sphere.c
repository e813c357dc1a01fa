/* Compares the steps across a stitched picture's edges with those beside and along them. */
#include "rig/detect/sphere.h"

#include "base/error.h"
#include "rig/lens_inverse.h"
#include "rig/model.h"

enum {
    SAMPLES = 128, /* along a side of a part */
    REACH = 24,    /* detail is measured across this part of a side */
};

/* Mean luma levels. */
#define NOISE 0.5
#define MIN_DETAIL 1.0

/* Sums over the samples. All but the counts are differences in luma. */
typedef struct steps {
    double across; /* to the next pixel on the sphere */
    double beside; /* to the next pixel inwards */
    double along;  /* to the mean of two points further along the edge */
    int count, black;
} steps;

static fwr_xy moved(fwr_xy p, fwr_xy direction, float pixels) {
    return (fwr_xy){p.x + pixels * direction.x, p.y + pixels * direction.y};
}

/* Where the picture has the ray that a point past a part's edge would show. */
static fwr_xy find_beyond(const fwr_rig_model *model, const fwr_lens_inverse *part, fwr_xy point) {
    float widest = -FWR_FAR;
    double ray[3];

    fwr_lens_unproject(part, point, ray);
    for (const fwr_lens_model *lens = model->lenses; lens < model->lenses + model->lens_count;
         lens++) {
        fwr_xy p;

        if (fwr_lens_project(lens, (fwr_ray){ray[0], ray[1], ray[2]}, &p) &&
            fwr_area_margin(lens->area, p) > widest) {
            widest = fwr_area_margin(lens->area, p);
            point = fwr_area_clamp(lens->area, p);
        }
    }
    return point;
}

static void add_side(const fwr_raster *luma, const fwr_rig_model *model, const fwr_lens *lens,
                     fwr_xy outwards, int black, steps *sums) {
    const fwr_lens_inverse part = fwr_lens_inverse_of(lens);
    const fwr_crop *c = &lens->crop;
    const fwr_xy middle = {(c->left + c->right) / 2, (c->top + c->bottom) / 2};
    const fwr_xy tangent = {outwards.y, outwards.x};
    const float width = c->right - c->left, height = c->bottom - c->top;
    const float length = outwards.x ? height : width, depth = outwards.x ? width : height;

    for (int i = 0; i < SAMPLES; i++) {
        const fwr_xy p = moved(moved(middle, outwards, depth / 2 - 0.5F), tangent,
                               ((i + 0.5F) / SAMPLES - 0.5F) * (length - 1));
        const fwr_xy next = moved(p, outwards, 1), beyond = find_beyond(model, &part, next);
        const float level = fwr_raster_sample(luma, p);

        /* Neighbours in the layout too would agree in any picture. */
        if (fwr_length(beyond.x - next.x, beyond.y - next.y) < 2)
            continue;
        sums->across += fabsf(level - fwr_raster_sample(luma, beyond));
        sums->beside += fabsf(level - fwr_raster_sample(luma, moved(p, outwards, -1)));
        sums->along += fabsf(level - (fwr_raster_sample(luma, moved(p, tangent, length / REACH)) +
                                      fwr_raster_sample(luma, moved(p, tangent, -length / REACH))) /
                                         2);
        sums->black += level <= (float)black;
        sums->count++;
    }
}

fwr_status fwr_edges_meet(const fwr_raster *luma, const fwr_rig *rig, int black, bool *meet) {
    static const fwr_xy sides[] = {{-1, 0}, {1, 0}, {0, -1}, {0, 1}};
    fwr_rig_model model;
    const fwr_status status = fwr_rig_model_create(rig, &(fwr_sampling){0}, 0, &model);
    steps s = {0}, poles = {0};

    for (int i = 0; status == FWR_OK && i < 4 * rig->lens_count; i++) {
        const fwr_lens *lens = &rig->lenses[i / 4];
        const bool pole = lens->type == FWR_LENS_EQUIRECTANGULAR && sides[i % 4].y != 0;

        add_side(luma, &model, lens, sides[i % 4], black, pole ? &poles : &s);
    }
    fwr_rig_model_destroy(&model);

    /* A stitcher's seam crosses the poles, so their sides may differ. But each is one point drawn
     * out to a row, which leaves that with little detail. */
    const bool smooth_poles = 2 * poles.along * s.count <= s.along * poles.count;

    *meet = s.across < 2 * s.beside + NOISE * s.count && s.across < s.along &&
            s.along > MIN_DETAIL * s.count && smooth_poles &&
            2 * (s.black + poles.black) < s.count + poles.count;
    return status;
}
