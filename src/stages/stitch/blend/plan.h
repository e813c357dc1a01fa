/* What blending keeps on the device, and its arithmetic on colours. For both devices.
 *
 * Colours are Y, U and V in 8-bit levels from black, whatever the depth of the frames. */
#ifndef FWR_STAGES_STITCH_BLEND_PLAN_H
#define FWR_STAGES_STITCH_BLEND_PLAN_H

#include "base/block.h"
#include "stages/stitch/blend/overlap.h"

#include <stddef.h>

#define FWR_BANDS 5

/* Logarithms of gains on samples: 2.2 stops for a lens, and 1.6 at its edge. */
#define FWR_MAX_GAIN 0.7F
#define FWR_MAX_FALLOFF 0.5F

typedef struct fwr_colour {
    float c[3];
} fwr_colour;

typedef struct fwr_mix {
    fwr_colour row[3];
} fwr_mix;

/* The correction at a point of a lens: a gain, and then the bands' offset. */
typedef struct __attribute__((aligned(16))) fwr_tone {
    float gain;
    fwr_colour offset;
} fwr_tone;

/* What the two lenses show in a cell. */
typedef struct __attribute__((aligned(16))) fwr_reading {
    fwr_colour rgb[2];
    float mismatch; /* levels by which their detail differs; negative for a cell left out */
    float weight;   /* in the measure of light */
    float ratio;    /* the logarithm of the second's brightness over the first's */
    /* From the cell, so that a seam's block has less to load. */
    float rim; /* the first lens's less the second's */
    bool passable;
} fwr_reading;

/* How the light of a seam's second lens compares with the first's. */
typedef struct fwr_gauge {
    float weight;
    fwr_colour ratio; /* of R, G and B */
    /* Of the readings' `rim`: its mean, its weighted sum of squares, and that
     * of its products with the logarithm of the ratio. */
    float rim, spread, trend;
    /* For fwr_gauge_miss(), which then need not divide. */
    float slope;
    fwr_colour scale;
} fwr_gauge;

/* A column of a seam at one scale: the second lens less the first, and the seam's lead. */
typedef struct __attribute__((aligned(16))) fwr_band {
    fwr_colour difference;
    float lead;
} fwr_band;

/* The padding puts the rows of a column in different banks of CUDA's shared memory. */
typedef union fwr_costs {
    uint8_t at[FWR_SEAM_ROWS][FWR_SEAM_COLUMNS + 4];
    struct __attribute__((aligned(16))) {
        uint32_t words[4];
    } blocks[FWR_SEAM_ROWS * (FWR_SEAM_COLUMNS + 4) / 16];
} fwr_costs;

typedef struct fwr_seam_state {
    fwr_costs costs;
    fwr_gauge gauge;
    uint8_t rows[FWR_SEAM_COLUMNS]; /* the best route */
    float leads[FWR_SEAM_COLUMNS];  /* where the seam is, on its way there */
    /* At each scale; a band is one of these less the next. */
    fwr_band blurred[FWR_BANDS][FWR_SEAM_COLUMNS];
    fwr_band fresh[FWR_BANDS][FWR_SEAM_COLUMNS]; /* this frame alone, still weighted */
} fwr_seam_state;

typedef struct fwr_light_state {
    double time;   /* seconds, of the last frame */
    float elapsed; /* since the one before; FWR_FAR when there is nothing to go on from */
    bool started;

    float falloff;                        /* the logarithm of the gain at a lens's edge */
    fwr_colour gains[FWR_RIG_MAX_LENSES]; /* logarithms, of R, G and B */
    fwr_mix mixes[FWR_RIG_MAX_LENSES];    /* the same, on Y, U and V */

    /* Logarithms too: the gain that a lens's highlights bear in this frame, and what is taken off
     * its gain away from the seams to keep them. */
    fwr_colour headrooms[FWR_RIG_MAX_LENSES];
    float reliefs[FWR_RIG_MAX_LENSES];
    float dimming; /* what is taken off every lens's gain at the seams */
} fwr_light_state;

/* Y, U and V. Those that are interleaved point into one plane. */
typedef struct fwr_yuv_planes {
    uint8_t *data[3];
    uint8_t *alpha; /* of 16 bits; NULL if the format has none */
    int stride[3], alpha_stride;
} fwr_yuv_planes;

typedef struct fwr_coding {
    int channels, bytes;
    int chroma_step; /* samples from one U to the next */
    int shift_x, shift_y;
    fwr_xy chroma_origin; /* the first chroma sample, in pixels from the corner */
    float black;
    fwr_mix to_rgb, to_yuv;
} fwr_coding;

typedef struct fwr_blend_plan {
    fwr_overlaps overlaps;
    fwr_coding coding;
    bool multiband, exposure;
    bool independent; /* no frame is corrected by what earlier ones showed */
    float period;     /* seconds between frames whose timestamps are the same */

    fwr_light_state *light;
    fwr_seam_state *seams;
    fwr_reading *readings;     /* of each cell */
    fwr_tone *tones;           /* of each node */
    fwr_yuv_planes *corrected; /* of each lens */
} fwr_blend_plan;

typedef struct fwr_blend_args {
    fwr_blend_plan plan;
    double time;
    fwr_yuv_planes sources[FWR_RIG_MAX_LENSES];
} fwr_blend_args;

FWR_INLINE float fwr_within(float x, float low, float high) {
    return fwr_minf(fwr_maxf(x, low), high);
}

FWR_INLINE float fwr_between(float a, float b, float share) {
    return a + share * (b - a);
}

FWR_INLINE float fwr_weigh(fwr_colour weights, fwr_colour colour) {
    return weights.c[0] * colour.c[0] + weights.c[1] * colour.c[1] + weights.c[2] * colour.c[2];
}

FWR_INLINE fwr_colour fwr_mixed(const fwr_mix *mix, fwr_colour colour) {
    const fwr_colour mixed = {{fwr_weigh(mix->row[0], colour), fwr_weigh(mix->row[1], colour),
                               fwr_weigh(mix->row[2], colour)}};

    return mixed;
}

FWR_INLINE float fwr_brightness(fwr_colour rgb) {
    return 0.25F * rgb.c[0] + 0.5F * rgb.c[1] + 0.25F * rgb.c[2];
}

/* The share of the way that something with that time constant goes in this frame. */
FWR_INLINE float fwr_pace(const fwr_blend_plan *plan, float seconds) {
    return 1 - expf(-plan->light->elapsed / seconds);
}

FWR_INLINE int fwr_column(int column) {
    return column & (FWR_SEAM_COLUMNS - 1);
}

#endif
