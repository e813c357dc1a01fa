/* The CUDA device: finds the GPU, and shares a context with the application. */
#include "base/os/thread.h"
#include "device/cuda/context.h"

#include <nvtx3/nvToolsExt.h>
#include <stdlib.h>

static fwr_device_ops cuda_ops;
static fwr_once ops_once = FWR_ONCE_INIT;

static void cuda_destroy(fwr_device *device) {
    fwr_cuda_device *cuda = (fwr_cuda_device *)device;

    if (cuda->setup)
        cuda_ops.stream_destroy(device, (fwr_stream *)cuda->setup);
    if (cuda->retained && !atomic_load(&device->abandoned))
        fwr_cuda.primary_release(cuda->gpu);
    free(cuda);
}

/* In the default mode, polling an event while the application captures a graph would fail both. */
static fwr_status cuda_bind_thread(fwr_device *device) {
    fwr_cuda.capture_mode(&(CUstreamCaptureMode){CU_STREAM_CAPTURE_MODE_THREAD_LOCAL});
    return fwr_cuda_check(fwr_cuda.context_set(device->info.cuda_context), "cuCtxSetCurrent");
}

static fwr_status cuda_check_lost(fwr_device *device) {
    const bool entered = fwr_cuda_enter(device);
    const CUresult result = fwr_cuda.stream_query(fwr_cuda_setup_stream(device));

    return fwr_cuda_leave_with(entered, fwr_cuda_is_fatal(result) ? result : CUDA_SUCCESS,
                               "the device");
}

static void range_begin(const char *name) {
    nvtxRangePushA(name);
}

static void range_end(void) {
    nvtxRangePop();
}

static void fill_ops(void) {
    cuda_ops.destroy = cuda_destroy;
    cuda_ops.bind_thread = cuda_bind_thread;
    cuda_ops.enter = fwr_cuda_enter;
    cuda_ops.leave = fwr_cuda_leave;
    cuda_ops.check_lost = cuda_check_lost;
    cuda_ops.range_begin = range_begin;
    cuda_ops.range_end = range_end;
    fwr_cuda_memory_ops(&cuda_ops);
    fwr_cuda_stream_ops(&cuda_ops);
    fwr_cuda_code_ops(&cuda_ops);

    /* NVTX sets itself up at its first use, without a lock. */
    nvtxInitialize(NULL);
}

static fwr_status count_gpus(int *count) {
    FWR_TRY(fwr_cuda_driver_load());
    FWR_TRY(fwr_cuda_check(fwr_cuda.device_count(count), "cuDeviceGetCount"));
    if (*count == 0)
        return fwr_fail(FWR_ERR_UNSUPPORTED,
                        "the driver finds no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES");
    return FWR_OK;
}

int fwr_cuda_device_count(void) {
    int count = 0;

    return count_gpus(&count) == FWR_OK ? count : 0;
}

/* The context's flags are the application's to choose, so they are left as they are. */
static fwr_status use_primary_context(fwr_cuda_device *cuda, int index, int count) {
    CUcontext context;

    if (index >= count)
        return fwr_fail(FWR_ERR_USAGE, "there is no cuda:%d; the last GPU is cuda:%d", index,
                        count - 1);
    FWR_TRY(fwr_cuda_check(fwr_cuda.device_get(&cuda->gpu, index), "cuDeviceGet"));
    FWR_TRY(
        fwr_cuda_check(fwr_cuda.primary_retain(&context, cuda->gpu), "cuDevicePrimaryCtxRetain"));

    cuda->retained = true;
    cuda->base.info.cuda_context = context;
    cuda->base.info.index = index;
    return FWR_OK;
}

static fwr_status use_callers_context(fwr_cuda_device *cuda, const fwr_device_params *params,
                                      int count) {
    fwr_device_info *info = &cuda->base.info;

    FWR_TRY(fwr_cuda_check(fwr_cuda.context_push(params->cuda_context),
                           "cuCtxPushCurrent of .cuda_context"));
    FWR_TRY(fwr_cuda_leave_with(true, fwr_cuda.context_device(&cuda->gpu), "cuCtxGetDevice"));
    info->cuda_context = params->cuda_context;

    for (int i = 0; i < count; i++) {
        CUdevice gpu;

        FWR_TRY(fwr_cuda_check(fwr_cuda.device_get(&gpu, i), "cuDeviceGet"));
        if (gpu == cuda->gpu)
            info->index = i;
    }
    if (params->index && params->index != info->index)
        return fwr_fail(FWR_ERR_USAGE, ".cuda_context is on cuda:%d, not cuda:%d; leave .index out",
                        info->index, params->index);
    return FWR_OK;
}

static fwr_status attribute(const fwr_cuda_device *cuda, CUdevice_attribute which, int *value) {
    return fwr_cuda_check(fwr_cuda.device_attribute(value, which, cuda->gpu),
                          "cuDeviceGetAttribute");
}

static fwr_status describe(fwr_cuda_device *cuda) {
    fwr_device *device = &cuda->base;
    int major, minor;

    FWR_TRY(fwr_cuda_check(fwr_cuda.device_name(device->name, sizeof device->name, cuda->gpu),
                           "cuDeviceGetName"));
    FWR_TRY(fwr_cuda_check(fwr_cuda.device_memory(&device->info.memory, cuda->gpu),
                           "cuDeviceTotalMem"));
    FWR_TRY(attribute(cuda, CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT, &device->info.copy_engines));
    FWR_TRY(attribute(cuda, CU_DEVICE_ATTRIBUTE_INTEGRATED, &device->info.integrated));
    FWR_TRY(attribute(cuda, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, &major));
    FWR_TRY(attribute(cuda, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, &minor));

    device->info.compute_capability = major * 10 + minor;
    if (device->info.compute_capability < FWR_CUDA_OLDEST)
        return fwr_fail(FWR_ERR_UNSUPPORTED,
                        "%s has compute capability %d.%d, but this build needs %d.%d or later",
                        device->name, major, minor, FWR_CUDA_OLDEST / 10, FWR_CUDA_OLDEST % 10);
    if (device->info.copy_engines < 1)
        device->info.copy_engines = 1;
    return FWR_OK;
}

static fwr_status open_gpu(fwr_cuda_device *cuda, const fwr_device_params *params) {
    fwr_stream *setup;
    int count, lowest;

    FWR_TRY(count_gpus(&count));
    FWR_TRY(params->cuda_context ? use_callers_context(cuda, params, count)
                                 : use_primary_context(cuda, params->index, count));
    FWR_TRY(describe(cuda));

    const bool entered = fwr_cuda_enter(&cuda->base);
    FWR_TRY(fwr_cuda_leave_with(entered, fwr_cuda.priority_range(&lowest, &cuda->urgent_priority),
                                "cuCtxGetStreamPriorityRange"));
    FWR_TRY(cuda_ops.stream_create(&cuda->base, false, &setup));
    cuda->setup = (CUstream)setup;
    cuda->base.interop = &fwr_cuda_interop;
    return FWR_OK;
}

fwr_status fwr_cuda_device_create(const fwr_device_params *params, fwr_device **device) {
    fwr_cuda_device *cuda = calloc(1, sizeof *cuda);

    if (!cuda)
        return fwr_out_of_memory();
    fwr_call_once(&ops_once, fill_ops);
    cuda->base.ops = &cuda_ops;
    cuda->base.info.kind = FWR_DEVICE_CUDA;

    const fwr_status status = open_gpu(cuda, params);
    if (status != FWR_OK) {
        cuda_destroy(&cuda->base);
        return status;
    }
    *device = &cuda->base;
    return FWR_OK;
}
