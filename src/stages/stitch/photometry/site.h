/* Corrects the pixels that share one chroma sample, in linear light. For both devices. */
#ifndef FWR_STAGES_STITCH_PHOTOMETRY_SITE_H
#define FWR_STAGES_STITCH_PHOTOMETRY_SITE_H

#include "rig/response.h"
#include "stages/stitch/blend/tone.h"

/* A CUDA block's chroma sites. */
#define FWR_PHOTOMETRY_THREADS_X 32
#define FWR_PHOTOMETRY_THREADS_Y 8

/* Vignetting is made up for by at most 1 / this. */
#define FWR_MIN_VIGNETTING 0.02F

typedef struct fwr_photometry_curves {
    fwr_response_table to_light;   /* the lens's own */
    fwr_response_table to_samples; /* the panorama's */
} fwr_photometry_curves;

typedef struct fwr_photometry_args {
    fwr_yuv_planes from, to;
    const fwr_photometry_curves *curves; /* in device memory */
    fwr_coding coding;
    int width, height;            /* in pixels */
    int columns, rows;            /* in chroma sites */
    int left, top, right, bottom; /* pixels outside these are only copied */
    float white;                  /* the level of R, G and B at their greatest */
    fwr_colour gains;             /* on the light of R, G and B */
    float vignetting[4];          /* a polynomial in the square of the radius */
    fwr_xy centre;                /* of the vignetting */
    float radius_scale;           /* from a square of pixels to the square of that radius */
} fwr_photometry_args;

FWR_INLINE float fwr_response_at(const fwr_response_table *table, float x) {
    const float position = fwr_within(x, 0, 1) * (FWR_RESPONSE_POINTS - 1);
    const int below = FWR_CLAMP((int)position, 0, FWR_RESPONSE_POINTS - 2);

    return fwr_between(table->points[below], table->points[below + 1], position - (float)below);
}

/* The gain that undoes the vignetting at a pixel. */
FWR_INLINE float fwr_vignetting_gain(const fwr_photometry_args *a, int x, int y) {
    const float dx = (float)x + 0.5F - a->centre.x, dy = (float)y + 0.5F - a->centre.y;
    const float r2 = (dx * dx + dy * dy) * a->radius_scale, *v = a->vignetting;

    return 1 / fwr_maxf(v[0] + r2 * (v[1] + r2 * (v[2] + r2 * v[3])), FWR_MIN_VIGNETTING);
}

FWR_INLINE fwr_colour fwr_photometry_pixel(const fwr_photometry_args *a, fwr_colour yuv, int x,
                                           int y) {
    const float gain = fwr_vignetting_gain(a, x, y);
    fwr_colour rgb = fwr_mixed(&a->coding.to_rgb, yuv);

    for (int c = 0; c < 3; c++) {
        const float light = fwr_response_at(&a->curves->to_light, rgb.c[c] * (1 / a->white));

        rgb.c[c] = a->white * fwr_response_at(&a->curves->to_samples, light * gain * a->gains.c[c]);
    }
    return fwr_mixed(&a->coding.to_yuv, rgb);
}

FWR_INLINE fwr_blend_channel fwr_photometry_channel(const fwr_photometry_args *a,
                                                    const fwr_yuv_planes *planes, int index) {
    const fwr_blend_channel channel = {planes->data[index],
                                       planes->stride[index],
                                       a->coding.bytes * (index ? a->coding.chroma_step : 1),
                                       a->coding.bytes,
                                       index ? a->columns : a->width,
                                       index ? a->rows : a->height,
                                       fwr_zero_level(&a->coding, index)};

    return channel;
}

/* Luma takes the site's chroma, and chroma becomes the mean of its pixels'. */
FWR_INLINE void fwr_photometry_site(const fwr_photometry_args *a, int column, int row) {
    const fwr_coding *coding = &a->coding;
    const fwr_blend_channel from = fwr_photometry_channel(a, &a->from, 0);
    const fwr_blend_channel to = fwr_photometry_channel(a, &a->to, 0);
    const int left = column << coding->shift_x, top = row << coding->shift_y;
    const int right = FWR_MIN(left + (1 << coding->shift_x), a->width);
    const int bottom = FWR_MIN(top + (1 << coding->shift_y), a->height);
    const bool inside = left >= a->left && left < a->right && top >= a->top && top < a->bottom;
    const float dither = inside ? fwr_dither(left, top, coding->bytes) : 0;
    fwr_colour yuv = {{0, 0, 0}}, sum = {{0, 0, 0}};

    for (int c = 1; c < 3 && c < coding->channels; c++) {
        const fwr_blend_channel chroma = fwr_photometry_channel(a, &a->from, c);

        yuv.c[c] = fwr_channel_read(&chroma, column, row);
    }
    for (int y = top; y < bottom; y++) {
        for (int x = left; x < right; x++) {
            yuv.c[0] = fwr_channel_read(&from, x, y);

            const fwr_colour corrected = inside ? fwr_photometry_pixel(a, yuv, x, y) : yuv;
            fwr_channel_write(&to, x, y, corrected.c[0] + dither);
            if (a->to.alpha)
                ((uint16_t *)(a->to.alpha + (ptrdiff_t)y * a->to.alpha_stride))[x] =
                    ((const uint16_t *)(a->from.alpha + (ptrdiff_t)y * a->from.alpha_stride))[x];
            sum.c[1] += corrected.c[1];
            sum.c[2] += corrected.c[2];
        }
    }
    for (int c = 1; c < 3 && c < coding->channels; c++) {
        const fwr_blend_channel chroma = fwr_photometry_channel(a, &a->to, c);

        fwr_channel_write(&chroma, column, row,
                          sum.c[c] / (float)((right - left) * (bottom - top)) + dither);
    }
}

#endif
