/* Streams and fences on the CUDA device. */
#include "device/cuda/context.h"

static fwr_status cuda_stream_create(fwr_device *device, bool urgent, fwr_stream **stream) {
    const int priority = urgent ? ((fwr_cuda_device *)device)->urgent_priority : 0;
    const bool entered = fwr_cuda_enter(device);
    CUstream created = NULL;
    const CUresult result = fwr_cuda.stream_create(&created, CU_STREAM_NON_BLOCKING, priority);

    *stream = result == CUDA_SUCCESS ? (fwr_stream *)created : NULL;
    return fwr_cuda_leave_with(entered, result, "cuStreamCreateWithPriority");
}

static void cuda_stream_destroy(fwr_device *device, fwr_stream *stream) {
    if (!stream)
        return;

    const bool entered = fwr_cuda_enter(device);
    fwr_cuda.stream_destroy((CUstream)stream);
    fwr_cuda_leave(entered);
}

static fwr_status cuda_fence_create(fwr_device *device, fwr_fence_kind kind, fwr_fence **fence) {
    static const unsigned flags[] = {
        [FWR_FENCE_POLLED] = CU_EVENT_DISABLE_TIMING,
        [FWR_FENCE_TIMED] = CU_EVENT_DEFAULT,
        [FWR_FENCE_SLEEPING] = CU_EVENT_DISABLE_TIMING | CU_EVENT_BLOCKING_SYNC,
    };
    const bool entered = fwr_cuda_enter(device);
    CUevent created = NULL;
    const CUresult result = fwr_cuda.event_create(&created, flags[kind]);

    *fence = result == CUDA_SUCCESS ? (fwr_fence *)created : NULL;
    return fwr_cuda_leave_with(entered, result, "cuEventCreate");
}

static void cuda_fence_destroy(fwr_device *device, fwr_fence *fence) {
    if (!fence)
        return;

    const bool entered = fwr_cuda_enter(device);
    fwr_cuda.event_destroy((CUevent)fence);
    fwr_cuda_leave(entered);
}

static fwr_status cuda_fence_record(fwr_device *device, fwr_fence *fence, fwr_stream *stream) {
    const bool entered = fwr_cuda_enter(device);

    return fwr_cuda_leave_with(entered, fwr_cuda.event_record((CUevent)fence, (CUstream)stream),
                               "cuEventRecord");
}

static fwr_status cuda_stream_wait_fence(fwr_device *device, fwr_stream *stream, fwr_fence *fence) {
    const bool entered = fwr_cuda_enter(device);

    return fwr_cuda_leave_with(entered,
                               fwr_cuda.stream_wait_event((CUstream)stream, (CUevent)fence, 0),
                               "cuStreamWaitEvent");
}

static fwr_status cuda_fence_poll(fwr_device *device, fwr_fence *fence) {
    const bool entered = fwr_cuda_enter(device);
    const CUresult result = fwr_cuda.event_query((CUevent)fence);

    fwr_cuda_leave(entered);
    return result == CUDA_ERROR_NOT_READY ? FWR_TIMEOUT : fwr_cuda_check(result, "cuEventQuery");
}

static fwr_status cuda_fence_wait(fwr_device *device, fwr_fence *fence) {
    const bool entered = fwr_cuda_enter(device);

    return fwr_cuda_leave_with(entered, fwr_cuda.event_wait((CUevent)fence), "cuEventSynchronize");
}

static fwr_status cuda_fence_time(fwr_device *device, fwr_fence *from, fwr_fence *to,
                                  int64_t *time) {
    const bool entered = fwr_cuda_enter(device);
    float milliseconds = 0;
    const CUresult result = fwr_cuda.event_time(&milliseconds, (CUevent)from, (CUevent)to);

    *time = (int64_t)((double)milliseconds * 1e6);
    return fwr_cuda_leave_with(entered, result, "cuEventElapsedTime");
}

void fwr_cuda_stream_ops(fwr_device_ops *ops) {
    ops->stream_create = cuda_stream_create;
    ops->stream_destroy = cuda_stream_destroy;
    ops->fence_create = cuda_fence_create;
    ops->fence_destroy = cuda_fence_destroy;
    ops->fence_record = cuda_fence_record;
    ops->stream_wait_fence = cuda_stream_wait_fence;
    ops->fence_poll = cuda_fence_poll;
    ops->fence_wait = cuda_fence_wait;
    ops->fence_time = cuda_fence_time;
}
