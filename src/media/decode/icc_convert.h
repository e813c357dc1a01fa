/* Converts a still of an image sequence from its own ICC profile to another still's. */
#ifndef FWR_MEDIA_DECODE_ICC_CONVERT_H
#define FWR_MEDIA_DECODE_ICC_CONVERT_H

#include "base/bytes.h"

#include <frameweir/image.h>

typedef struct fwr_still_profile {
    const fwr_bytes *icc; /* counts as sRGB if it is empty, damaged, or not for such pixels */
    bool grey;            /* the still's pixels are */
} fwr_still_profile;

/* Changes `image`, which is RGBA64 in host memory, in place. `name` is for the message. */
fwr_status fwr_icc_convert(const fwr_image *image, fwr_still_profile from, fwr_still_profile to,
                           const char *name);

#endif
