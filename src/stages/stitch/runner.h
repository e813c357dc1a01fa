/* Runs the stitcher's passes and its warp on one kind of device. */
#ifndef FWR_STAGES_STITCH_RUNNER_H
#define FWR_STAGES_STITCH_RUNNER_H

#include "pipeline/stage.h"
#include "stages/stitch/schedule.h"

/* On the CPU device: one pass, or a frame's passes and its warp. Both are complete on return. */
void fwr_stitch_cpu_run_pass(fwr_device *device, const fwr_pass *pass, const fwr_stitch_args *args);
void fwr_stitch_cpu_run(fwr_device *device, const fwr_schedule *schedule,
                        const fwr_stitch_args *args);

/* Gives `args` the step's frames, which `sources` then describes, one for each lens. */
void fwr_stitch_cpu_bind(const fwr_step *step, fwr_source *sources, fwr_stitch_args *args);

/* The kernels, and the textures of every frame that a lens can have. It starts zeroed. */
typedef struct fwr_stitch_cuda {
    fwr_device *device;
    fwr_module *pass_module, *warp_module;
    fwr_function *passes[FWR_PASS_KINDS], *warp, *traced;
    int warp_launches; /* one of those two, or both */

    fwr_source *sources; /* for each slot of each pool; lenses side by side share theirs */
    void *device_sources;
    int source_count, first_source[FWR_RIG_MAX_LENSES];
} fwr_stitch_cuda;

/* Prepare. It must be released even on failure. */
fwr_status fwr_stitch_cuda_prepare(fwr_stitch_cuda *cuda, fwr_device *device,
                                   const fwr_stitch_plan *plan, const fwr_stage_setup *setup);
void fwr_stitch_cuda_release(fwr_stitch_cuda *cuda);

/* Cuts a frame's launches into the phases of pipeline/stage.h, and returns how many. */
int fwr_stitch_cuda_phases(const fwr_stitch_plan *plan, int *ends);

/* Prepare. Builds a mesh that serves every frame. */
fwr_status fwr_stitch_cuda_build_mesh(fwr_stitch_cuda *cuda, const fwr_pass *pass,
                                      const fwr_stitch_args *args);

void fwr_stitch_cuda_bind(const fwr_stitch_cuda *cuda, const fwr_step *step, fwr_stitch_args *args);
void fwr_stitch_cuda_record_pass(const fwr_stitch_cuda *cuda, const fwr_pass *pass,
                                 const fwr_stitch_args *args, fwr_launch *launch);

/* `index` is below `warp_launches`. */
void fwr_stitch_cuda_record_warp(const fwr_stitch_cuda *cuda, int index,
                                 const fwr_stitch_args *args, fwr_launch *launch);

#endif
