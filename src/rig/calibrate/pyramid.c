/* Halves the luma of an album's photos, level by level. */
#include "rig/calibrate/pyramid.h"

#include "base/error.h"

#include <stdlib.h>

enum {
    SMALLEST_SIDE = 16
};

static void halve_row(const uint8_t *above, const uint8_t *below, uint8_t *restrict row,
                      size_t width) {
    for (size_t x = 0; x < width; x++)
        row[x] = (above[2 * x] + above[2 * x + 1] + below[2 * x] + below[2 * x + 1] + 2) >> 2;
}

static fwr_status reduce(fwr_pyramid *photo) {
    /* A quarter, a sixteenth and so on add up to less than a third. */
    uint8_t *next = malloc((size_t)photo->luma[0].width * (size_t)photo->luma[0].height / 3 + 1);
    if (!next)
        return fwr_out_of_memory();
    photo->owned = next;

    for (photo->levels = 1; photo->levels < FWR_PYRAMID_LEVELS; photo->levels++) {
        const fwr_raster *from = &photo->luma[photo->levels - 1];
        const int width = from->width / 2, height = from->height / 2;

        if (FWR_MIN(width, height) < SMALLEST_SIDE)
            break;
        photo->luma[photo->levels] =
            (fwr_raster){next, width, 1, width, height, {from->scale.x / 2, from->scale.y / 2}};
        for (ptrdiff_t y = 0; y < height; y++, next += width)
            halve_row(from->data + 2 * y * from->stride, from->data + (2 * y + 1) * from->stride,
                      next, (size_t)width);
    }
    return FWR_OK;
}

static bool same_luma(const fwr_pyramid *a, const fwr_pyramid *b) {
    const fwr_raster *x = a->luma, *y = b->luma;

    return x->data == y->data && x->stride == y->stride && x->width == y->width &&
           x->height == y->height;
}

fwr_status fwr_pyramid_set_build(fwr_pyramid_set *album) {
    for (int i = 0; i < album->frames * album->lenses; i++) {
        fwr_pyramid *photo = &album->pyramids[i];
        const fwr_pyramid *twin = photo - i % album->lenses;

        while (!same_luma(twin, photo))
            twin++;
        if (twin == photo) {
            FWR_TRY(reduce(photo));
        } else {
            *photo = *twin;
            photo->owned = NULL;
        }
    }
    return FWR_OK;
}

void fwr_pyramid_set_destroy(fwr_pyramid_set *album) {
    for (int i = 0; album->pyramids && i < album->frames * album->lenses; i++)
        free(album->pyramids[i].owned);
    free(album->pyramids);
    album->pyramids = NULL;
}

const fwr_raster *fwr_pyramid_level(const fwr_pyramid *photo, float spacing) {
    int level = 0;

    while (level + 1 < photo->levels && spacing * photo->luma[level + 1].scale.x > 0.75F)
        level++;
    return &photo->luma[level];
}
