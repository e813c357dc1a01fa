/* Launches a kernel on CUDA, or runs the same source as C on the device's thread pool. */
#include "codec/h264/dispatch.h"

#include "base/error.h"
#include "codec/h264/cabac.h"
#include "codec/h264/deblock.h"
#include "codec/h264/intra.h"
#include "codec/h264/lookahead.h"
#include "codec/h264/mode_decision.h"

extern const unsigned char fwr_h264_kernels[];

typedef struct cpu_loop {
    const fwr_h264_job *job;
    int count;
} cpu_loop;

#define CPU_BLOCK(function, unit, threads, scratch_type, max_jobs)                                \
    static void run_##function(void *context, int block, int worker) {                            \
        const cpu_loop *a = context;                                                              \
        const int first = block * FWR_H264_PER_BLOCK(unit, threads);                              \
        scratch_type scratch;                                                                     \
                                                                                                  \
        (void)worker;                                                                             \
        for (int i = first; i < min_of(first + FWR_H264_PER_BLOCK(unit, threads), a->count); i++) \
            function(a->job, i, &scratch);                                                        \
    }
FWR_H264_KERNELS(CPU_BLOCK)

#define DESCRIPTION(function, unit, threads, scratch_type, max_jobs) \
    {"h264_" #function, unit, threads, max_jobs, run_##function},
static const struct {
    const char *name;
    fwr_h264_unit unit;
    int threads, max_jobs;
    fwr_loop_body_fn *run_block;
} kernels[] = {FWR_H264_KERNELS(DESCRIPTION)};

fwr_status fwr_h264_dispatcher_load(fwr_h264_dispatcher *d) {
    const fwr_device_ops *ops = d->device->ops;

    if (!fwr_device_is_cuda(d->device))
        return FWR_OK;
    FWR_TRY(ops->module_load(d->device, fwr_h264_kernels, &d->module));
    for (int i = 0; i < FWR_H264_KERNEL_COUNT; i++)
        FWR_TRY(ops->function_get(d->device, d->module, kernels[i].name, &d->functions[i]));
    return FWR_OK;
}

void fwr_h264_dispatcher_unload(fwr_h264_dispatcher *d) {
    if (d->module)
        d->device->ops->module_unload(d->device, d->module);
}

fwr_status fwr_h264_dispatch_all(const fwr_h264_dispatcher *d, fwr_stream *stream,
                                 fwr_h264_kernel kernel, const fwr_h264_work *work, int jobs) {
    const fwr_h264_unit unit = kernels[kernel].unit;
    const int threads =
        unit == FWR_H264_ROWS ? FWR_WARP_SIZE * work->jobs[0].slice_rows : kernels[kernel].threads;
    const bool cuda = fwr_device_is_cuda(d->device);
    int most_blocks = 0;

    for (int i = 0; i < jobs; i++) {
        const int blocks = FWR_DIV_UP(work->counts[i], FWR_H264_PER_BLOCK(unit, threads));

        most_blocks = FWR_MAX(most_blocks, blocks);
        if (!cuda)
            fwr_parallel_for(d->device->thread_pool, blocks, kernels[kernel].run_block,
                             &(cpu_loop){&work->jobs[i], work->counts[i]});
    }
    if (!cuda)
        return FWR_OK;

    fwr_launch launch = {.function = d->functions[kernel],
                         .grid = {(unsigned)most_blocks, (unsigned)jobs, 1},
                         .block = {(unsigned)threads, 1, 1},
                         .args_size = offsetof(fwr_h264_work, jobs) +
                                      (unsigned)kernels[kernel].max_jobs * sizeof *work->jobs};
    memcpy(launch.args, work, launch.args_size);
    return d->device->ops->launch(d->device, stream, &launch);
}

fwr_status fwr_h264_dispatch(const fwr_h264_dispatcher *d, fwr_stream *stream,
                             fwr_h264_kernel kernel, const fwr_h264_job *job, int count) {
    return fwr_h264_dispatch_all(d, stream, kernel,
                                 &(fwr_h264_work){.counts = {count}, .jobs = {*job}}, 1);
}
