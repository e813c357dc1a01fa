/* Assigns indices to a rig's free parameters, and converts their values into lenses. */
#include "rig/calibrate/parameters.h"

#include <string.h>

/* The first index of each group among a lens's parameters. */
enum {
    ROTATION = 0,
    FOV = 3,
    RADIAL = 4,
    CENTRE = 7,
};

/* Two lenses alone cannot reveal a difference between their fields of view, so a pair shares its
 * intrinsics even if they are only close. */
static bool share_intrinsics(const fwr_rig *rig, const fwr_lens *a, const fwr_lens *b) {
    if (a->type != b->type || a->width != b->width || a->height != b->height)
        return false;
    if (rig->lens_count == 2)
        return fabs(a->fov - b->fov) < 0.05 * a->fov;
    return a->fov == b->fov && a->a == b->a && a->b == b->b && a->c == b->c;
}

static void average_intrinsics(fwr_lens *own, fwr_lens *other) {
    own->fov = other->fov = (own->fov + other->fov) / 2;
    own->a = other->a = (own->a + other->a) / 2;
    own->b = other->b = (own->b + other->b) / 2;
    own->c = other->c = (own->c + other->c) / 2;
}

/* Lenses from a factory change together, but keep their difference. */
static void link_lens(fwr_bundle_parameters *parameters, const fwr_rig *rig, int index, int to) {
    if (!rig->factory)
        average_intrinsics(&parameters->initial[index], &parameters->initial[to]);
    for (int parameter = FOV; parameter < CENTRE; parameter++)
        parameters->unknown[index][parameter] = parameters->unknown[to][parameter];
}

void fwr_bundle_parameters_init(fwr_bundle_parameters *parameters, const fwr_rig *rig,
                                const bool *centre_known, const fwr_matches *matches) {
    bool anchored = false;

    memset(parameters, 0, sizeof *parameters);
    memset(parameters->unknown, -1, sizeof parameters->unknown);
    parameters->lens_count = rig->lens_count;
    for (int i = 0; i < rig->lens_count; i++) {
        const fwr_lens *lens = &rig->lenses[i];
        const double rotation = FWR_RADIANS(5);
        const double centre = FWR_MIN(lens->width, lens->height) * (centre_known[i] ? 0.002 : 0.02);
        const double sigma[] = {rotation, rotation, rotation, 0.04,  0.003,
                                0.01,     0.003,    centre,   centre};
        int shared = 0;

        parameters->initial[i] = *lens;
        memcpy(parameters->sigma[i], sigma, sizeof sigma);
        if (!matches->candidates[i])
            continue;

        while (shared < i &&
               !(matches->candidates[shared] && share_intrinsics(rig, lens, &rig->lenses[shared])))
            shared++;
        if (shared < i)
            link_lens(parameters, rig, i, shared);
        for (int parameter = anchored ? ROTATION : FOV; parameter < FWR_LENS_PARAMETERS;
             parameter++)
            if (parameters->unknown[i][parameter] < 0)
                parameters->unknown[i][parameter] = parameters->unknown_count++;
        anchored = true;
    }
}

fwr_lens_inverse fwr_bundle_lens_at(const fwr_bundle_parameters *parameters, const double *values,
                                    int index, int perturbed) {
    fwr_lens lens = parameters->initial[index];
    double change[FWR_LENS_PARAMETERS];

    for (int parameter = 0; parameter < FWR_LENS_PARAMETERS; parameter++) {
        const int unknown = parameters->unknown[index][parameter];
        const double value =
            unknown < 0 ? 0 : values[unknown] + (parameter == perturbed ? FWR_DIFFERENCE_STEP : 0);

        change[parameter] = value * parameters->sigma[index][parameter];
    }
    lens.fov *= exp(change[FOV]);
    if (lens.type == FWR_LENS_RECTILINEAR || lens.type == FWR_LENS_STEREOGRAPHIC)
        lens.fov = fmin(lens.fov, lens.type == FWR_LENS_RECTILINEAR ? 179.9 : 359.9);
    lens.a += change[RADIAL];
    lens.b += change[RADIAL + 1];
    lens.c += change[RADIAL + 2];
    lens.shift_x += change[CENTRE];
    lens.shift_y += change[CENTRE + 1];

    fwr_lens_inverse inverse = fwr_lens_inverse_of(&lens);
    fwr_lens_inverse_rotate(&inverse, &change[ROTATION]);
    return inverse;
}

bool fwr_bundle_lens_is_free(const fwr_bundle_parameters *parameters, int lens) {
    return parameters->unknown[lens][CENTRE] >= 0;
}
