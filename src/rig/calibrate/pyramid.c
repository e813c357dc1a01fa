/* Builds the luma pyramids with a 2x2 box filter. */
#include "rig/calibrate/pyramid.h"

#include "base/error.h"

#include <stdlib.h>

enum {
    MIN_SIDE = 16
};

static void halve_row(const uint8_t *above, const uint8_t *below, uint8_t *restrict row,
                      size_t width) {
    for (size_t x = 0; x < width; x++)
        row[x] = (above[2 * x] + above[2 * x + 1] + below[2 * x] + below[2 * x + 1] + 2) >> 2;
}

static void build_levels(void *context, int index, int worker) {
    fwr_pyramid *pyramid = &((fwr_pyramid_set *)context)->pyramids[index];
    uint8_t *next = pyramid->owned;
    (void)worker;

    if (!next)
        return;
    for (pyramid->levels = 1; pyramid->levels < FWR_PYRAMID_LEVELS; pyramid->levels++) {
        const fwr_raster *from = &pyramid->luma[pyramid->levels - 1];
        const int width = from->width / 2, height = from->height / 2;

        if (FWR_MIN(width, height) < MIN_SIDE)
            break;
        pyramid->luma[pyramid->levels] =
            (fwr_raster){next, width, 1, width, height, {from->scale.x / 2, from->scale.y / 2}};
        for (ptrdiff_t y = 0; y < height; y++, next += width)
            halve_row(from->data + 2 * y * from->stride, from->data + (2 * y + 1) * from->stride,
                      next, (size_t)width);
    }
}

static bool same_luma(const fwr_pyramid *a, const fwr_pyramid *b) {
    const fwr_raster *x = a->luma, *y = b->luma;

    return x->data == y->data && x->stride == y->stride && x->width == y->width &&
           x->height == y->height;
}

/* The first pyramid of the frame that has the same image. */
static const fwr_pyramid *first_alike(const fwr_pyramid_set *images, int index) {
    const fwr_pyramid *same = &images->pyramids[index - index % images->lenses];

    while (!same_luma(same, &images->pyramids[index]))
        same++;
    return same;
}

fwr_status fwr_pyramid_set_build(fwr_thread_pool *thread_pool, fwr_pyramid_set *images) {
    const int count = images->frames * images->lenses;

    for (int i = 0; i < count; i++) {
        fwr_pyramid *pyramid = &images->pyramids[i];

        if (first_alike(images, i) != pyramid)
            continue;
        /* A quarter, a sixteenth and so on add up to less than a third. */
        pyramid->owned =
            malloc((size_t)pyramid->luma[0].width * (size_t)pyramid->luma[0].height / 3 + 1);
        if (!pyramid->owned)
            return fwr_out_of_memory();
    }
    fwr_parallel_for(thread_pool, count, build_levels, images);

    for (int i = 0; i < count; i++) {
        if (!images->pyramids[i].owned) {
            images->pyramids[i] = *first_alike(images, i);
            images->pyramids[i].owned = NULL;
        }
    }
    return FWR_OK;
}

void fwr_pyramid_set_destroy(fwr_pyramid_set *images) {
    for (int i = 0; images->pyramids && i < images->frames * images->lenses; i++)
        free(images->pyramids[i].owned);
    free(images->pyramids);
    images->pyramids = NULL;
}

const fwr_raster *fwr_pyramid_level(const fwr_pyramid *pyramid, float spacing) {
    int level = 0;

    while (level + 1 < pyramid->levels && spacing * pyramid->luma[level + 1].scale.x > 0.75F)
        level++;
    return &pyramid->luma[level];
}
