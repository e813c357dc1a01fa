/* The stitcher's one block of device memory: its constants, and a set of its state and its mesh for
 * each frame that is in flight. */
#ifndef FWR_STAGES_STITCH_MEMORY_H
#define FWR_STAGES_STITCH_MEMORY_H

#include "device/device.h"
#include "stages/stitch/plan/plan.h"

typedef struct fwr_stitch_memory {
    void *block;
    fwr_stitch_plan plan; /* with pointers into it */
    int sets;
    size_t first_set, set_bytes; /* where they start, and from one to the next */
} fwr_stitch_memory;

size_t fwr_stitch_memory_size(const fwr_stitch_plan *plan, int sets);

/* Prepare. `plan` has its constants in host memory. The block is the caller's to free, even on
 * failure. */
fwr_status fwr_stitch_memory_create(fwr_device *device, const fwr_stitch_plan *plan, int sets,
                                    fwr_stitch_memory *memory);

/* Gives `args` the plan and the mesh of a set. The last frame had the set before it. */
void fwr_stitch_memory_bind(const fwr_stitch_memory *memory, int set, fwr_stitch_args *args);

#endif
