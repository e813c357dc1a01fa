/* The table of operations of a graphics API. An API's own header has the calls that need its
 * types. */
#ifndef FWR_SHARE_GRAPHICS_H
#define FWR_SHARE_GRAPHICS_H

#include "device/interop.h"

typedef struct fwr_graphics fwr_graphics;

/* An image, and a timeline semaphore that starts at 0. */
typedef struct fwr_shared_image {
    uint64_t image, memory, semaphore; /* the API's handles */
    fwr_export exported;               /* for a device that imports */
    fwr_image mapped;                  /* for one that does not */
} fwr_shared_image;

/* None is called with the scheduler's lock held. */
typedef struct fwr_graphics_ops {
    /* image_destroy accepts what this leaves, even on failure. */
    fwr_status (*image_create)(fwr_graphics *graphics, const fwr_format *format,
                               fwr_shared_image *image);
    void (*image_destroy)(fwr_graphics *graphics, fwr_shared_image *image);

    /* Neither blocks. */
    fwr_status (*semaphore_read)(fwr_graphics *graphics, const fwr_shared_image *image,
                                 uint64_t *value);
    fwr_status (*semaphore_signal)(fwr_graphics *graphics, const fwr_shared_image *image,
                                   uint64_t value);

    void (*destroy)(fwr_graphics *graphics);
} fwr_graphics_ops;

/* Each API's own struct begins with this one. */
struct fwr_graphics {
    const fwr_graphics_ops *ops;
};

#endif
