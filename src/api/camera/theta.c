/* Recognises a Theta's 16:9 frame by where it is black, and turns its lenses upright. */
#include "api/camera/theta.h"

#include "rig/rig.h"

enum {
    GRID = 64,  /* samples along each side of a band */
    BLACK = 32, /* the brightest luma that counts as that, in either range */
};

/* The share that is not black of a band across the picture, a tenth of its height from `top` on. */
static double lit_share(const fwr_image *image, int top) {
    const uint8_t *luma = image->data[0];
    int lit = 0;

    for (int row = 0; row < GRID; row++) {
        const size_t y = (size_t)top + (size_t)(row * (image->height / 10) / GRID);

        for (int column = 0; column < GRID; column++)
            lit += luma[y * image->width + column * image->width / GRID] > BLACK;
    }
    return (double)lit / (GRID * GRID);
}

/* The corners tell nothing, since stray light reaches them. A letterbox is black at the top too. */
bool fwr_is_theta_frame(const fwr_image *image, bool known) {
    return (int64_t)image->width * 9 == (int64_t)image->height * 16 &&
           lit_share(image, image->height - image->height / 10) < 0.01 &&
           (known || lit_share(image, 0) > 0.01);
}

void fwr_fit_theta_frame(fwr_rig *rig, int height) {
    for (int i = 0; i < 2; i++) {
        fwr_lens *lens = &rig->lenses[i];

        lens->shift_y -= (height - lens->height) / 2.0;
        lens->height = height;
        lens->roll = i ? -90 : 90;
    }
}
