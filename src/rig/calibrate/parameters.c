/* Numbers a rig's unknowns, and turns their values into lenses. */
#include "rig/calibrate/parameters.h"

#include <string.h>

/* Where each kind starts among a lens's terms. */
enum {
    TURN = 0,
    FOV = 3,
    RADIAL = 4,
    CENTRE = 7,
};

/* Two lenses alone cannot show a difference in their fields of view, so close is alike for them. */
static bool are_alike(const fwr_rig *rig, const fwr_lens *a, const fwr_lens *b) {
    if (a->type != b->type || a->width != b->width || a->height != b->height)
        return false;
    if (rig->lens_count == 2)
        return fabs(a->fov - b->fov) < 0.05 * a->fov;
    return a->fov == b->fov && a->a == b->a && a->b == b->b && a->c == b->c;
}

static void link_lens(fwr_bundle_parameters *adjuster, int index, int to) {
    fwr_lens *own = &adjuster->first[index], *other = &adjuster->first[to];

    own->fov = other->fov = (own->fov + other->fov) / 2;
    own->a = other->a = (own->a + other->a) / 2;
    own->b = other->b = (own->b + other->b) / 2;
    own->c = other->c = (own->c + other->c) / 2;
    for (int term = FOV; term < CENTRE; term++)
        adjuster->unknown[index][term] = adjuster->unknown[to][term];
}

void fwr_bundle_parameters_init(fwr_bundle_parameters *adjuster, const fwr_rig *rig,
                                const bool *centred, const fwr_matches *matches) {
    bool anchored = false;

    memset(adjuster, 0, sizeof *adjuster);
    memset(adjuster->unknown, -1, sizeof adjuster->unknown);
    adjuster->lens_count = rig->lens_count;
    for (int i = 0; i < rig->lens_count; i++) {
        const fwr_lens *lens = &rig->lenses[i];
        const double turn = FWR_RADIANS(5);
        const double centre = FWR_MIN(lens->width, lens->height) * (centred[i] ? 0.002 : 0.02);
        const double leeway[] = {turn, turn, turn, 0.04, 0.003, 0.01, 0.003, centre, centre};
        int like = 0;

        adjuster->first[i] = *lens;
        memcpy(adjuster->leeway[i], leeway, sizeof leeway);
        if (!matches->sites[i])
            continue;

        while (like < i && !(matches->sites[like] && are_alike(rig, lens, &rig->lenses[like])))
            like++;
        if (like < i)
            link_lens(adjuster, i, like);
        for (int term = anchored ? TURN : FOV; term < FWR_LENS_PARAMETERS; term++)
            if (adjuster->unknown[i][term] < 0)
                adjuster->unknown[i][term] = adjuster->unknown_count++;
        anchored = true;
    }
}

fwr_lens_inverse fwr_bundle_lens_at(const fwr_bundle_parameters *adjuster, const double *values,
                                    int index, int nudged) {
    fwr_lens lens = adjuster->first[index];
    double change[FWR_LENS_PARAMETERS];

    for (int term = 0; term < FWR_LENS_PARAMETERS; term++) {
        const int unknown = adjuster->unknown[index][term];
        const double value =
            unknown < 0 ? 0 : values[unknown] + (term == nudged ? FWR_DIFFERENCE_STEP : 0);

        change[term] = value * adjuster->leeway[index][term];
    }
    lens.fov *= exp(change[FOV]);
    if (lens.type == FWR_LENS_RECTILINEAR || lens.type == FWR_LENS_STEREOGRAPHIC)
        lens.fov = fmin(lens.fov, lens.type == FWR_LENS_RECTILINEAR ? 179.9 : 359.9);
    lens.a += change[RADIAL];
    lens.b += change[RADIAL + 1];
    lens.c += change[RADIAL + 2];
    lens.shift_x += change[CENTRE];
    lens.shift_y += change[CENTRE + 1];

    fwr_lens_inverse optics = fwr_lens_inverse_of(&lens);
    fwr_lens_inverse_rotate(&optics, &change[TURN]);
    return optics;
}

bool fwr_bundle_lens_is_free(const fwr_bundle_parameters *adjuster, int lens) {
    return adjuster->unknown[lens][CENTRE] >= 0;
}
