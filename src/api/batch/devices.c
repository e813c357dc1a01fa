/* Opens every GPU that will have work, and sets it up for that. */
#include "api/batch/devices.h"

#include "base/arith.h"
#include "base/log.h"
#include "base/os/sysinfo.h"
#include "codec/jpeg/shared.h"
#include "device/cache.h"

/* Host memory that is allowed for the pipeline of one photograph. */
#define PHOTOGRAPH_MEMORY ((size_t)1 << 30)

enum {
    /* One video keeps a device busy, and a second covers its start and its end. */
    VIDEO_JOBS = 2,
    /* A photograph's pipeline is built by one core, so there is one for each. */
    MAX_PHOTOGRAPH_JOBS = 16,
};

fwr_status fwr_batch_open_devices(const fwr_device_params *params, int wanted, fwr_device **devices,
                                  int *count) {
    const bool named = params->kind == FWR_DEVICE_CPU || params->index || params->cuda_context;
    const int gpus = named || wanted == 1 ? 0 : fwr_cuda_device_count();
    fwr_device_params gpu = *params;

    *count = 0;
    gpu.kind = FWR_DEVICE_CUDA;
    for (; gpus > 1 && gpu.index < gpus && *count < wanted; gpu.index++) {
        if (fwr_device_open(&gpu, &devices[*count]) == FWR_OK)
            ++*count;
        else
            fwr_warn(&params->log, "going on without cuda:%d: %s", gpu.index, fwr_last_error());
    }
    if (*count > 1)
        fwr_notice(&params->log, "sharing the recordings among %d GPUs", *count);
    if (*count > 0)
        return FWR_OK;

    FWR_TRY(fwr_device_open(params, devices));
    *count = 1;
    return FWR_OK;
}

int fwr_batch_default_jobs(int devices, bool only_photographs) {
    size_t memory;

    if (!only_photographs)
        return VIDEO_JOBS;
    if (!fwr_host_available_memory(&memory))
        memory = fwr_host_memory();

    const int in_all = (int)FWR_MIN((size_t)fwr_host_cores(), memory / PHOTOGRAPH_MEMORY);
    return FWR_CLAMP(in_all / devices, VIDEO_JOBS, MAX_PHOTOGRAPH_JOBS);
}

fwr_status fwr_batch_expect_photographs(fwr_device *device, int photographs, int jobs,
                                        int devices) {
    device->photographs = photographs;
    device->photographs_at_once = FWR_MIN(jobs * devices, photographs);
    FWR_TRY(fwr_device_cache_enable(device, SIZE_MAX));
    return fwr_device_is_cuda(device)
               ? fwr_shared_jpeg_create(device, FWR_MIN(jobs, photographs), &device->shared_jpeg)
               : FWR_OK;
}

void fwr_batch_close_device(fwr_device *device) {
    fwr_shared_jpeg_destroy(device->shared_jpeg);
    device->shared_jpeg = NULL;
    fwr_device_close(device);
}
