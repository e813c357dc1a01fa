/* Image pyramids of the frames that a calibration uses. */
#ifndef FWR_RIG_CALIBRATE_PYRAMID_H
#define FWR_RIG_CALIBRATE_PYRAMID_H

#include "base/thread_pool/thread_pool.h"
#include "rig/lens.h"

#define FWR_PYRAMID_LEVELS 8

typedef struct fwr_raster {
    const uint8_t *data;
    ptrdiff_t stride;
    int pitch; /* bytes from one sample to the next */
    int width, height;
    fwr_xy scale; /* samples for each pixel of the lens's image */
} fwr_raster;

typedef struct fwr_pyramid {
    fwr_raster luma[FWR_PYRAMID_LEVELS]; /* the caller's, then each half the size of the last */
    fwr_raster chroma[2];                /* the caller's; no data for grey */
    int levels;
    uint8_t *owned;
} fwr_pyramid;

typedef struct fwr_pyramid_set {
    int frames, lenses;
    fwr_pyramid *pyramids; /* [frame][lens] */
} fwr_pyramid_set;

/* Adds the smaller levels to pyramids that have level 0. Lenses that share an image share its
 * levels. */
fwr_status fwr_pyramid_set_build(fwr_thread_pool *thread_pool, fwr_pyramid_set *images);
void fwr_pyramid_set_destroy(fwr_pyramid_set *images);

static inline const fwr_pyramid *fwr_pyramid_set_get(const fwr_pyramid_set *images, int frame,
                                                     int lens) {
    return &images->pyramids[frame * images->lenses + lens];
}

static inline bool fwr_lenses_share_image(const fwr_pyramid_set *images, int a, int b) {
    return images->pyramids[a].luma[0].data == images->pyramids[b].luma[0].data;
}

/* The level to sample at points that are this many pixels apart. */
const fwr_raster *fwr_pyramid_level(const fwr_pyramid *pyramid, float spacing);

/* Bilinear, at a point of the lens's image; clamped at the edges. */
static inline float fwr_raster_sample(const fwr_raster *raster, fwr_xy p) {
    const float x = fwr_minf(fwr_maxf(p.x * raster->scale.x - 0.5F, 0), raster->width - 1.0F);
    const float y = fwr_minf(fwr_maxf(p.y * raster->scale.y - 0.5F, 0), raster->height - 1.0F);
    const int column = (int)x, row = (int)y;
    const int right = column + 1 < raster->width ? raster->pitch : 0;
    const uint8_t *above = raster->data + row * raster->stride + (ptrdiff_t)column * raster->pitch;
    const uint8_t *below = row + 1 < raster->height ? above + raster->stride : above;
    const float top = above[0] + (x - column) * (above[right] - above[0]);
    const float bottom = below[0] + (x - column) * (below[right] - below[0]);

    return top + (y - row) * (bottom - top);
}

#endif
