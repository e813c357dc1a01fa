/* Images of a known world through imperfect lenses, and measures of how it was stitched. */
#ifndef TESTS_BLEND_RAY_TRACER_H
#define TESTS_BLEND_RAY_TRACER_H

#include "stitch/fixture.h"

/* Params for all corrections but flow. */
#define EVEN .blend = FWR_BLEND_MULTIBAND, .exposure = FWR_EXPOSURE_AUTO

/* Right, up and ahead. */
typedef struct vector {
    double x, y, z;
} vector;

typedef struct rgb {
    double c[3];
} rgb;

/* A patterned ball before a far background. In metres; no radius, no ball. */
typedef struct world {
    vector ball;
    double radius;
    double glare;  /* levels that the background gains straight behind, and none from 45° off */
    bool outdoors; /* the background is a deep blue sky over grey ground */
    bool capped;   /* at white, as a panorama is */
} world;

/* An equidistant fisheye, or with no `fov` the whole panorama. Angles are degrees. */
typedef struct camera {
    double fov, yaw, pitch;
    double reach; /* metres from the rig's centre, along its axis */
    rgb loss;     /* the share of each channel's level that it loses */
    double
        vignetting; /* the share of light that it loses at its edge, most of it in the last 15° */
    double flare;   /* levels that it adds at its top, and takes at its bottom */
    double veil;    /* white light that it adds at its top, less below, as a share of white */
    fwr_rolling_shutter turn;
} camera;

/* In RGB24, grey, or an 8-bit YUV format with limited BT.709. */
picture render(const world *scene, const camera *lens, int height, fwr_pixel_format pixel);

/* The rig of such lenses with images of that side. `light` goes on each image's line. */
const char *rig_text(const camera *lenses, int count, int side, int width,
                     const char *const *light);

rgb pixel_at(const picture *image, int x, int y);
vector direction_of(double longitude, double latitude);
vector pixel_direction(const picture *panorama, int x, int y);
double degrees_between(vector a, vector b);

/* The worst difference, in any channel, between 2° patches 4° to either side of a point of the seam
 * between lenses with those axes. With `truth`, it is taken on the difference from that. */
double step_at(const picture *panorama, const picture *truth, vector point, vector first,
               vector second);

/* The worst step of a dual fisheye's seam, from and to so many degrees above the horizon at the
 * left. */
double worst_step(const picture *panorama, const picture *truth, int from, int to);

/* The root mean square difference in R, G and B within so many degrees of a direction. */
double error_around(const picture *a, const picture *b, vector centre, double degrees);

/* A running stitch of 30 frames a second. */
typedef struct stitch_session {
    fwr_pipeline *pipeline;
    fwr_port *lenses[FWR_MAX_INPUTS], *output;
    int count;
    int64_t time; /* frames */
} stitch_session;

stitch_session session_start(const picture *like, int count, const fwr_stitch_params *params);
picture session_frame(stitch_session *t, const picture *images);
void session_end(stitch_session *t);

#endif
