/* The properties of a lens that follow from its type and its field of view. */
#include "rig/lens.h"

double fwr_lens_focal(const fwr_lens *lens) {
    const double half = FWR_RADIANS(lens->fov) / 2;

    /* Hugin lets this lens's radius keep growing past 90°, by mirroring the sine. */
    if (lens->type == FWR_LENS_ORTHOGRAPHIC) {
        const double folds = round(half / FWR_PI);

        return lens->width / 2.0 / (2 * folds + sin(half - folds * FWR_PI));
    }
    return lens->width / 2.0 / fwr_lens_radius(lens->type, (float)half);
}

bool fwr_lens_is_circular(const fwr_lens *lens) {
    return lens->type == FWR_LENS_CIRCULAR_FISHEYE || lens->type == FWR_LENS_ORTHOGRAPHIC ||
           lens->type == FWR_LENS_THOBY;
}
