/* Has Little CMS transform the entries of a lookup table. */
#include "stages/lut/icc.h"

#include "base/error.h"

#include <lcms2.h>

#include <math.h>

enum {
    TRIAL_SIZE = 9 /* enough to tell a profile from sRGB */
};

/* The many profiles that are called sRGB differ by less than this. */
#define SRGB_TOLERANCE (1.5F / 255)

/* Returns the largest change. A grey profile is a curve, which each channel follows. */
static float transform_entries(cmsHTRANSFORM transform, bool grey, fwr_lut_table *cube) {
    float largest = 0;

    for (size_t i = 0; i < fwr_lut_cube_entries(cube->size); i++) {
        float *rgb = cube->rgb + 3 * i, result[3];

        for (int c = 0; c < 3; c++) {
            if (grey || c == 0)
                cmsDoTransform(transform, rgb + c, result, 1);

            /* Values outside the gamut are kept, so that interpolation finds its edge. */
            const float value = fminf(fmaxf(result[c], -1), 2);
            largest = fmaxf(largest, fabsf(fminf(fmaxf(value, 0), 1) - rgb[c]));
            rgb[c] = value;
        }
    }
    return largest;
}

static fwr_status tabulate(cmsHTRANSFORM transform, bool grey, fwr_lut *lut) {
    FWR_TRY(fwr_lut_identity(TRIAL_SIZE, &lut->cube));

    const float change = transform_entries(transform, grey, &lut->cube);
    fwr_lut_free(lut);
    if (change <= SRGB_TOLERANCE)
        return FWR_OK;

    FWR_TRY(fwr_lut_identity(FWR_LUT_COMPUTED_SIZE, &lut->cube));
    transform_entries(transform, grey, &lut->cube);
    return FWR_OK;
}

fwr_status fwr_icc_lut(const void *profile, size_t size, fwr_lut *lut) {
    cmsHPROFILE from = cmsOpenProfileFromMem(profile, (cmsUInt32Number)size);
    cmsHPROFILE srgb = cmsCreate_sRGBProfile();
    const bool grey = from && cmsGetColorSpace(from) == cmsSigGrayData;
    cmsHTRANSFORM transform = from && srgb
                                  ? cmsCreateTransform(from, grey ? TYPE_GRAY_FLT : TYPE_RGB_FLT,
                                                       srgb, TYPE_RGB_FLT, INTENT_PERCEPTUAL, 0)
                                  : NULL;
    fwr_status status;

    if (transform) {
        status = tabulate(transform, grey, lut);
        cmsDeleteTransform(transform);
    } else {
        status = srgb ? fwr_fail(FWR_ERR_INPUT, "it is damaged, or neither RGB nor grey")
                      : fwr_out_of_memory();
    }
    if (from)
        cmsCloseProfile(from);
    if (srgb)
        cmsCloseProfile(srgb);
    return status;
}
