/* The properties of a lens that follow from its type and its field of view. */
#include "rig/lens.h"

enum {
    FOLD_STEPS = 1440 /* over 180° */
};

double fwr_lens_focal(const fwr_lens *lens) {
    const double half = FWR_RADIANS(lens->fov) / 2;

    /* Hugin lets this lens's radius keep growing past 90°, by mirroring the sine. */
    if (lens->type == FWR_LENS_ORTHOGRAPHIC) {
        const double folds = round(half / FWR_PI);

        return lens->width / 2.0 / (2 * folds + sin(half - folds * FWR_PI));
    }
    return lens->width / 2.0 / fwr_lens_radius(lens->type, (float)half);
}

double fwr_lens_ideal_radius(const fwr_lens *lens, double angle) {
    const fwr_lens_terms *terms = &lens->terms;

    if (!fwr_lens_has_terms(lens->type))
        return fwr_lens_radius(lens->type, (float)angle);

    const double m = lens->type == FWR_LENS_UNIFIED ? sin(angle) / (cos(angle) + terms->xi) : angle;
    double sum = 0;

    for (int i = FWR_RADIAL_TERMS - 1; i >= 0; i--)
        sum = (sum + terms->radial[i]) * m * m;
    return (1 + terms->xi) * m * (1 + sum);
}

double fwr_lens_max_angle(const fwr_lens *lens) {
    if (lens->type == FWR_LENS_RECTILINEAR || lens->type == FWR_LENS_ORTHOGRAPHIC)
        return FWR_PI / 2 - 1e-6;
    if (!fwr_lens_has_terms(lens->type))
        return lens->type == FWR_LENS_THOBY ? FWR_PI / 2 / 0.713 : FWR_PI - 1e-6;

    const double step = FWR_PI / FOLD_STEPS;
    double radius = 0;
    int i = 1;

    for (; i < FOLD_STEPS; i++) {
        const double next = fwr_lens_ideal_radius(lens, i * step);

        if (!(next > radius) ||
            (lens->type == FWR_LENS_UNIFIED && cos(i * step) + lens->terms.xi < 1e-3))
            break;
        radius = next;
    }
    /* The fold may lie just before the last step that rose. */
    return FWR_MAX(i - 2, 0) * step;
}

bool fwr_lens_is_circular(const fwr_lens *lens) {
    return lens->type == FWR_LENS_CIRCULAR_FISHEYE || lens->type == FWR_LENS_ORTHOGRAPHIC ||
           lens->type == FWR_LENS_THOBY || fwr_lens_has_terms(lens->type);
}
