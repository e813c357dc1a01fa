/* The stage behind crop, flip and rotate, which rearranges samples without changing them. */
#ifndef FWR_STAGES_CROP_ROTATE_CROP_ROTATE_H
#define FWR_STAGES_CROP_ROTATE_CROP_ROTATE_H

#include "pipeline/stage.h"

/* Takes a rectangle of the input, mirrors it, and then exchanges its rows and columns. */
typedef struct fwr_crop_rotate {
    const char *name;
    int x, y, width, height;
    bool mirror_x, mirror_y, transpose;
} fwr_crop_rotate;

/* `pixel` if its planes can be transformed so, or else the nearest format whose planes can. */
fwr_pixel_format fwr_crop_rotate_format(const fwr_crop_rotate *transform, fwr_pixel_format pixel);

/* The rectangle lies inside `from`, whose format is one that fwr_crop_rotate_format() gives. */
fwr_status fwr_crop_rotate_create(fwr_device *device, const fwr_video *from,
                                  const fwr_crop_rotate *transform, fwr_stage **stage);

#endif
