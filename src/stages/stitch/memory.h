/* The stitcher's one block of device memory: its constants, its state and its meshes. */
#ifndef FWR_STAGES_STITCH_MEMORY_H
#define FWR_STAGES_STITCH_MEMORY_H

#include "device/device.h"
#include "stages/stitch/plan/plan.h"

typedef struct fwr_stitch_memory {
    void *block;
    fwr_stitch_plan plan; /* with pointers into it */
    fwr_mesh mesh;        /* the first */
    size_t mesh_bytes;    /* from one to the next */
} fwr_stitch_memory;

size_t fwr_stitch_memory_size(const fwr_stitch_plan *plan, int meshes);

/* Prepare. `plan` has its constants in host memory. The block is the caller's to free, even on
 * failure. */
fwr_status fwr_stitch_memory_create(fwr_device *device, const fwr_stitch_plan *plan, int meshes,
                                    fwr_stitch_memory *memory);

fwr_mesh fwr_stitch_memory_mesh(const fwr_stitch_memory *memory, int index);

#endif
