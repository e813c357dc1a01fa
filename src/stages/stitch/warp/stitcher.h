/* The stitch stage's state, and the parts that its files contribute. */
#ifndef FWR_STAGES_STITCH_WARP_STITCHER_H
#define FWR_STAGES_STITCH_WARP_STITCHER_H

#include "pipeline/stage.h"
#include "stages/stitch/warp/hints.h"

typedef struct fwr_stitcher {
    fwr_stage stage;
    fwr_geometry geometry;
    fwr_pixel_format source_pixel;
    fwr_warp *warp; /* in device memory */

    /* On the CPU device. */
    void *scratch;

    /* On the CUDA device. */
    fwr_hints *hints;
    fwr_module *module;
    fwr_function *paint;
    /* Three planes for each slot of each pool. Lenses side by side share theirs. */
    uint64_t (*textures)[3];
    int slots, first_slot[FWR_RIG_MAX_LENSES];
} fwr_stitcher;

/* The value of a black sample in a plane of that grid. */
static inline uint8_t fwr_stitch_black(const fwr_stitcher *stitcher, int grid) {
    const uint8_t luma = stitcher->stage.video.format.color.range == FWR_RANGE_FULL ? 0 : 16;

    return grid ? 128 : luma;
}

/* Copies, on the CUDA device, of what a scene points to. */
typedef struct fwr_geometry_arrays {
    void *lenses, *mask_data;
} fwr_geometry_arrays;

/* Prepare. `arrays` starts zeroed, and is the caller's to free even on failure. */
fwr_status fwr_geometry_arrays_upload(fwr_device *device, const fwr_geometry *geometry,
                                      fwr_geometry_arrays *arrays);
void fwr_geometry_arrays_free(fwr_device *device, const fwr_geometry_arrays *arrays);

/* Bytes that are enough for most warps of the scene's size. */
size_t fwr_stitch_warp_bytes(const fwr_geometry *geometry);

/* Prepare. Allocates the scene's warp, with its hints on CUDA, and has the device build them. They
 * are the stitcher's to free even on failure. */
fwr_status fwr_stitch_build(fwr_stitcher *stitcher);

fwr_status fwr_stitch_cpu_prepare(fwr_stitcher *stitcher, const fwr_stage_setup *setup);
fwr_status fwr_stitch_cpu_run(fwr_stage *stage, const fwr_step *step);

fwr_status fwr_stitch_cuda_prepare(fwr_stitcher *stitcher, const fwr_stage_setup *setup);
void fwr_stitch_cuda_record(const fwr_stage *stage, const fwr_step *step, fwr_launch *launches);
void fwr_stitch_cuda_release(fwr_stitcher *stitcher);

#endif
