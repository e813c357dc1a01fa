/* Imports an image that a graphics API has exported, with the semaphore that guards it. */
#ifndef FWR_DEVICE_INTEROP_H
#define FWR_DEVICE_INTEROP_H

#include "device/device.h"

typedef struct fwr_import fwr_import;

typedef enum fwr_handle_kind {
    FWR_HANDLE_OPAQUE_FD, /* Vulkan's: a dedicated allocation, and a timeline semaphore */
} fwr_handle_kind;

typedef struct fwr_export {
    fwr_handle_kind kind;
    intptr_t memory, semaphore; /* handles; -1 once their ownership has passed on */
    size_t memory_size;
    bool render_target;
} fwr_export;

typedef struct fwr_interop_ops {
    /* Identifies the GPU to graphics APIs. */
    fwr_status (*uuid)(fwr_device *device, unsigned char uuid[16]);

    /* Prepare. `format` has one plane of 8-bit samples. `*import` is set whenever there is
     * something to destroy. */
    fwr_status (*import)(fwr_device *device, const fwr_format *format, fwr_export *exported,
                         fwr_import **import);
    void (*destroy)(fwr_device *device, fwr_import *import);

    /* Copies between the image and a device frame, then signals `reached` + 1. The host has seen
     * the semaphore at `reached` already, so the stream does not wait (rule 1). */
    fwr_status (*copy)(fwr_device *device, fwr_stream *stream, const fwr_import *import,
                       const fwr_image *frame, bool into_frame, uint64_t reached);
} fwr_interop_ops;

#endif
