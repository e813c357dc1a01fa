/* The interface of the launchers, which run each kind of user code on the CUDA device.
 *
 * The stage computes each frame's arguments, and its launcher submits the work to the GPU. A
 * launcher's own struct begins with fwr_launcher. Its stage outlives it. A create function that
 * fails may still have set its result, which the caller then destroys. */
#ifndef FWR_STAGES_KERNEL_LAUNCHER_H
#define FWR_STAGES_KERNEL_LAUNCHER_H

#include "base/error.h"
#include "pipeline/stage.h"

#include <frameweir/kernel.h>

typedef struct fwr_launcher fwr_launcher;

struct fwr_launcher {
    /* Optional. */
    fwr_status (*prepare)(fwr_launcher *launcher, const fwr_stage_setup *setup);
    /* Queues one frame's work on the step's stream. It may change `args`. */
    fwr_status (*run)(fwr_launcher *launcher, const fwr_step *step, fwr_kernel_args *args);
    /* Only if that work is one launch: describes it, except for the bytes of its arguments. */
    void (*describe)(const fwr_launcher *launcher, fwr_launch *launch);
    void (*destroy)(fwr_launcher *launcher);
};

/* Points a kernel's image at these planes. */
static inline void fwr_kernel_image_set_planes(fwr_kernel_image *to, const fwr_image *from) {
    for (int i = 0; i < FWR_MAX_PLANES; i++) {
        to->data[i] = from->data[i];
        to->stride[i] = (int)from->stride[i];
    }
}

/* The status for what one of the user's functions returned for a frame. */
static inline fwr_status fwr_callback_status(int result, const char *field, const fwr_step *step) {
    if (result == FWR_OK || result == FWR_DROPPED)
        return (fwr_status)result;
    return fwr_fail(FWR_ERR_CALLBACK, "its %s function returned %d for frame %lld", field, result,
                    (long long)step->number);
}

#endif
