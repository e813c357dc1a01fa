/* What the files of the CUDA back end share, and what CUDA-only stages need of it. */
#ifndef FWR_DEVICE_CUDA_CONTEXT_H
#define FWR_DEVICE_CUDA_CONTEXT_H

#include "base/error.h"
#include "device/cuda/driver.h"
#include "device/device.h"

typedef struct fwr_cuda_device {
    fwr_device base;
    CUdevice gpu;
    bool retained; /* the context is the primary one, and must be released */
    int urgent_priority;
    CUstream setup; /* for the "prepare" operations; never waits for frames */
} fwr_cuda_device;

static inline CUstream fwr_cuda_setup_stream(const fwr_device *device) {
    return ((const fwr_cuda_device *)device)->setup;
}

static inline CUdeviceptr fwr_cuda_address(const void *pointer) {
    return (CUdeviceptr)(uintptr_t)pointer;
}

/* Makes the device's context current, and says whether it had to. The driver is asked every time,
 * which costs a few nanoseconds, since user code on this thread may have switched. If the switch
 * fails, so does the call that follows. */
static inline bool fwr_cuda_enter(const fwr_device *device) {
    CUcontext current = NULL;

    fwr_cuda.context_get(&current);
    return current != device->info.cuda_context &&
           fwr_cuda.context_push(device->info.cuda_context) == CUDA_SUCCESS;
}

static inline void fwr_cuda_leave(bool entered) {
    CUcontext left;

    if (entered)
        fwr_cuda.context_pop(&left);
}

/* Leaves the context, and checks the result of the one call that was made in it. */
static inline fwr_status fwr_cuda_leave_with(bool entered, CUresult result, const char *call) {
    fwr_cuda_leave(entered);
    return fwr_cuda_check(result, call);
}

/* Prepare. Makes a graph ready to launch at no further cost, and runs none of it. The context must
 * be current. `*exec` is the caller's to destroy unless it is NULL, even on failure. */
fwr_status fwr_cuda_instantiate(const fwr_device *device, CUgraph graph, CUgraphExec *exec);

/* Each file fills in its own entries of the table. */
void fwr_cuda_memory_ops(fwr_device_ops *ops);
void fwr_cuda_stream_ops(fwr_device_ops *ops);
void fwr_cuda_code_ops(fwr_device_ops *ops);

extern const struct fwr_interop_ops fwr_cuda_interop;

#endif
