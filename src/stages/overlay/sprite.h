/* Makes the pictures that are laid over frames. All are in host memory; the caller frees their
 * texels, even after a failure. */
#ifndef FWR_STAGES_OVERLAY_SPRITE_H
#define FWR_STAGES_OVERLAY_SPRITE_H

#include "stages/overlay/composite.h"

/* From a pool's image in FWR_RGBA64, taken as SDR BT.709, for frames of `format`. */
fwr_status fwr_sprite_make(const fwr_image *image, const fwr_format *format, float opacity,
                           fwr_sprite *sprite);

/* Fills the texels of `to` with a tent filter, which widens when shrinking. */
void fwr_sprite_resample(const fwr_sprite *from, const fwr_sprite *to);

/* The same, in place. */
fwr_status fwr_sprite_resize(fwr_sprite *sprite, int width, int height);

static inline size_t fwr_sprite_area(const fwr_sprite *sprite) {
    return (size_t)sprite->width * (size_t)sprite->height;
}

#endif
