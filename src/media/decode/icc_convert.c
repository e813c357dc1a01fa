/* Has Little CMS transform a still's pixels, at 16 bits. */
#include "media/decode/icc_convert.h"

#include "base/error.h"

#include <lcms2.h>

static bool is_grey(cmsHPROFILE profile) {
    return cmsGetColorSpace(profile) == cmsSigGrayData;
}

static cmsHPROFILE open_profile(fwr_still_profile still) {
    cmsHPROFILE profile =
        still.icc->size ? cmsOpenProfileFromMem(still.icc->data, (cmsUInt32Number)still.icc->size)
                        : NULL;

    if (profile && (cmsGetColorSpace(profile) == cmsSigRgbData || (still.grey && is_grey(profile))))
        return profile;
    if (profile)
        cmsCloseProfile(profile);
    return cmsCreate_sRGBProfile();
}

/* Grey takes the place of red. */
static cmsUInt32Number layout_for(cmsHPROFILE profile) {
    return is_grey(profile) ? TYPE_GRAY_16 | EXTRA_SH(3) : TYPE_RGBA_16;
}

static void transform_rows(cmsHTRANSFORM transform, const fwr_image *image, bool to_grey) {
    for (int y = 0; y < image->height; y++) {
        uint16_t *pixel = (uint16_t *)((char *)image->data[0] + y * image->stride[0]);

        cmsDoTransform(transform, pixel, pixel, (cmsUInt32Number)image->width);
        for (int x = 0; to_grey && x < image->width; x++, pixel += 4)
            pixel[1] = pixel[2] = pixel[0];
    }
}

static fwr_status convert(const fwr_image *image, cmsHPROFILE from, cmsHPROFILE to,
                          const char *name) {
    /* The optimised form is one small 3D table, which is inexact at the edge of the gamut. */
    cmsHTRANSFORM transform = cmsCreateTransform(from, layout_for(from), to, layout_for(to),
                                                 INTENT_PERCEPTUAL, cmsFLAGS_NOOPTIMIZE);

    if (!transform)
        return fwr_fail(FWR_ERR_INPUT,
                        "cannot convert %s from its ICC profile to that of the sequence's first "
                        "still; export the stills with one profile",
                        name);
    transform_rows(transform, image, is_grey(to));
    cmsDeleteTransform(transform);
    return FWR_OK;
}

fwr_status fwr_icc_convert(const fwr_image *image, fwr_still_profile from, fwr_still_profile to,
                           const char *name) {
    cmsHPROFILE source = open_profile(from), target = open_profile(to);
    const fwr_status status =
        source && target ? convert(image, source, target, name) : fwr_out_of_memory();

    if (source)
        cmsCloseProfile(source);
    if (target)
        cmsCloseProfile(target);
    return status;
}
