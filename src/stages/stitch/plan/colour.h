/* The stitcher's arithmetic on colours, for both devices. Values are levels: those of 8-bit
 * samples, with fractions, whatever the depth of the frames. */
#ifndef FWR_STAGES_STITCH_PLAN_COLOUR_H
#define FWR_STAGES_STITCH_PLAN_COLOUR_H

#include "base/warp.h"
#include "rig/lens.h"
#include "rig/response.h"

/* Vignetting is made up for by at most 1 / this. */
#define FWR_MIN_VIGNETTING 0.02F

typedef struct fwr_colour {
    float c[3];
} fwr_colour;

/* A matrix, and then a bias. */
typedef struct __attribute__((aligned(16))) fwr_mix {
    fwr_colour row[3], bias;
} fwr_mix;

/* The correction at a point of a lens, on Y, U and V from black: a gain, and then an offset. */
typedef struct __attribute__((aligned(16))) fwr_tone {
    float gain;
    fwr_colour offset;
} fwr_tone;

typedef struct fwr_colour_space {
    fwr_mix to_rgb, to_yuv;
    fwr_colour black; /* in Y, U and V */
    float white;      /* of R, G and B at their greatest */
} fwr_colour_space;

/* A lens's photometric values from the rig. */
typedef struct fwr_photometry {
    fwr_response_table to_light;   /* the lens's own curve */
    fwr_response_table to_samples; /* the panorama's */
    fwr_colour gains;              /* on the light of R, G and B */
    float vignetting[4];           /* a polynomial in the square of the radius */
    fwr_xy centre;                 /* of the vignetting */
    float radius_scale;            /* from a square of pixels to the square of that radius */
} fwr_photometry;

/* The 1, 2 or 4 pixels that share a chroma sample. */
typedef struct fwr_site {
    float y[4], u, v;
} fwr_site;

FWR_INLINE fwr_colour fwr_colour_of(float first, float second, float third) {
    const fwr_colour colour = {{first, second, third}};

    return colour;
}

FWR_INLINE float fwr_mixed_channel(const fwr_mix *mix, int channel, fwr_colour from) {
    const float *row = mix->row[channel].c;

    return row[0] * from.c[0] + (row[1] * from.c[1] + (row[2] * from.c[2] + mix->bias.c[channel]));
}

FWR_INLINE fwr_colour fwr_mixed(const fwr_mix *mix, fwr_colour from) {
    return fwr_colour_of(fwr_mixed_channel(mix, 0, from), fwr_mixed_channel(mix, 1, from),
                         fwr_mixed_channel(mix, 2, from));
}

FWR_INLINE float fwr_brightness(fwr_colour rgb) {
    return 0.25F * rgb.c[0] + 0.5F * rgb.c[1] + 0.25F * rgb.c[2];
}

FWR_INLINE float fwr_response_at(const fwr_response_table *table, float x) {
    const fwr_interval at = fwr_interval_at(x * (FWR_RESPONSE_POINTS - 1), FWR_RESPONSE_POINTS);

    return fwr_lerp(table->points[at.first], table->points[at.first + 1], at.share);
}

/* The gain on light that undoes the rig's vignetting at a point. */
FWR_INLINE float fwr_devignetting(const fwr_photometry *p, fwr_xy point) {
    const float dx = point.x - p->centre.x, dy = point.y - p->centre.y;
    const float r2 = (dx * dx + dy * dy) * p->radius_scale, *v = p->vignetting;

    return 1 / fwr_maxf(v[0] + r2 * (v[1] + r2 * (v[2] + r2 * v[3])), FWR_MIN_VIGNETTING);
}

/* Applies the rig's values in linear light. Each pixel takes the site's chroma, and that becomes
 * the mean of theirs. */
FWR_INLINE void fwr_site_apply_photometry(fwr_site *site, int pixels, const fwr_colour_space *space,
                                          const fwr_photometry *p, float devignetting) {
    float u = 0, v = 0;

    FWR_UNROLLED (i, pixels) {
        fwr_colour rgb = fwr_mixed(&space->to_rgb, fwr_colour_of(site->y[i], site->u, site->v));

        FWR_UNROLLED (c, 3) {
            const float light = fwr_response_at(&p->to_light, rgb.c[c] * (1 / space->white));

            rgb.c[c] = space->white *
                       fwr_response_at(&p->to_samples, light * devignetting * p->gains.c[c]);
        }
        site->y[i] = fwr_mixed_channel(&space->to_yuv, 0, rgb);
        u += fwr_mixed_channel(&space->to_yuv, 1, rgb);
        v += fwr_mixed_channel(&space->to_yuv, 2, rgb);
    }
    site->u = u * (1 / (float)pixels);
    site->v = v * (1 / (float)pixels);
}

/* `mix` has the lens's gains, and gives levels from black; the tone's offset includes black. Luma
 * and chroma mix only as far as the white balance changes. */
FWR_INLINE void fwr_site_correct(fwr_site *site, int pixels, const fwr_mix *mix, fwr_tone tone) {
    const float slope = tone.gain * mix->row[0].c[0];
    const float start =
        tone.gain * (mix->row[0].c[1] * site->u + (mix->row[0].c[2] * site->v + mix->bias.c[0])) +
        tone.offset.c[0];
    fwr_colour mean = {{0, site->u, site->v}};

    FWR_UNROLLED (i, pixels) {
        mean.c[0] += site->y[i];
        site->y[i] = slope * site->y[i] + start;
    }
    mean.c[0] *= 1 / (float)pixels;
    site->u = tone.gain * fwr_mixed_channel(mix, 1, mean) + tone.offset.c[1];
    site->v = tone.gain * fwr_mixed_channel(mix, 2, mean) + tone.offset.c[2];
}

/* Pixels after which the dither repeats. */
#define FWR_DITHER_SIDE 8

/* Bayer's pattern over the two by two pixels around (x, y), from -0.5 to 0.5. Rounded without it, a
 * smooth correction would draw contours, and whole areas would step from frame to frame. */
FWR_INLINE float fwr_dither(int x, int y) {
    const int mixed = ((x + 2) ^ y) >> 1, row = y >> 1;
    const int rank = (mixed & 1) << 3 | (row & 1) << 2 | (mixed & 2) | (row & 2) >> 1;

    return ((float)rank - 7.5F) * (1.0F / 16);
}

#endif
