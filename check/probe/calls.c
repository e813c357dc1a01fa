/* The table of the driver's calls. The runtime's calls all end in these. */
#include "calls.h"

#include <string.h>

enum {
    MAX_CALLS = 2048
};

#define AT(call, field) offsetof(call##_params, field)

/* clang-format off */
#define PLAIN(call, kind) {#call, kind, WORK_NONE, ARGS_PLAIN, NO_STREAM, 0, false}
#define WITH_ARG(call, kind, layout, field) {#call, kind, WORK_NONE, layout, NO_STREAM, AT(call, field), false}
#define QUEUES(call, stream, work, layout, field) \
    {#call, CALL_QUEUE, work, layout, AT(call, stream), AT(call, field), false}
#define FILLS(call) {#call, CALL_QUEUE, WORK_COPY, ARGS_PLAIN, NULL_STREAM, 0, false}
#define COPIES(call, work, layout, field) {#call, CALL_COPY, work, layout, NULL_STREAM, AT(call, field), false}
#define DEVICE_COPY(call) QUEUES(call, hStream, WORK_COPY, ARGS_PLAIN, hStream)
#define ON_STREAM(call, kind, layout, query) {#call, kind, WORK_NONE, layout, AT(call, hStream), 0, query}

static const call_info call_table[] = {
    QUEUES(cuLaunchKernel, hStream, WORK_KERNEL, ARGS_KERNEL, f),
    QUEUES(cuLaunchCooperativeKernel, hStream, WORK_KERNEL, ARGS_KERNEL, f),
    QUEUES(cuLaunchKernelEx, config, WORK_KERNEL, ARGS_KERNEL_CONFIG, f),
    QUEUES(cuLaunchHostFunc, hStream, WORK_HOST, ARGS_HOST_FUNCTION, fn),
    QUEUES(cuStreamAddCallback, hStream, WORK_HOST, ARGS_STREAM_CALLBACK, callback),
    QUEUES(cuGraphLaunch, hStream, WORK_GRAPH, ARGS_GRAPH, hGraph),

    QUEUES(cuEventRecord, hStream, WORK_RECORD_EVENT, ARGS_OBJECT, hEvent),
    QUEUES(cuEventRecordWithFlags, hStream, WORK_RECORD_EVENT, ARGS_OBJECT, hEvent),
    QUEUES(cuStreamWaitEvent, hStream, WORK_WAIT_EVENT, ARGS_OBJECT, hEvent),
    QUEUES(cuStreamWaitValue32_v2, stream, WORK_WAIT_VALUE, ARGS_VALUE, addr),
    QUEUES(cuStreamWaitValue64_v2, stream, WORK_WAIT_VALUE, ARGS_VALUE, addr),
    QUEUES(cuStreamWriteValue32_v2, stream, WORK_WRITE_VALUE, ARGS_VALUE, addr),
    QUEUES(cuStreamWriteValue64_v2, stream, WORK_WRITE_VALUE, ARGS_VALUE, addr),
    QUEUES(cuStreamBatchMemOp_v2, stream, WORK_WRITE_VALUE, ARGS_MEMORY_OPERATIONS, count),
    QUEUES(cuWaitExternalSemaphoresAsync, stream, WORK_WAIT_EXTERNAL, ARGS_PLAIN, stream),

    QUEUES(cuMemcpyAsync, hStream, WORK_COPY, ARGS_ANY_MEMORY, dst),
    QUEUES(cuMemcpyHtoDAsync_v2, hStream, WORK_UPLOAD, ARGS_HOST_MEMORY, srcHost),
    QUEUES(cuMemcpyHtoAAsync_v2, hStream, WORK_UPLOAD, ARGS_HOST_MEMORY, srcHost),
    QUEUES(cuMemcpyDtoHAsync_v2, hStream, WORK_DOWNLOAD, ARGS_HOST_MEMORY, dstHost),
    QUEUES(cuMemcpyAtoHAsync_v2, hStream, WORK_DOWNLOAD, ARGS_HOST_MEMORY, dstHost),
    QUEUES(cuMemcpy2DAsync_v2, hStream, WORK_COPY, ARGS_COPY_2D, pCopy),
    QUEUES(cuMemcpy3DAsync_v2, hStream, WORK_COPY, ARGS_COPY_3D, pCopy),
    DEVICE_COPY(cuMemcpyDtoDAsync_v2), DEVICE_COPY(cuMemcpyPeerAsync), DEVICE_COPY(cuMemcpy3DPeerAsync),
    DEVICE_COPY(cuMemsetD8Async), DEVICE_COPY(cuMemsetD16Async), DEVICE_COPY(cuMemsetD32Async),
    DEVICE_COPY(cuMemsetD2D8Async), DEVICE_COPY(cuMemsetD2D16Async), DEVICE_COPY(cuMemsetD2D32Async),
    FILLS(cuMemsetD8_v2), FILLS(cuMemsetD16_v2), FILLS(cuMemsetD32_v2),
    FILLS(cuMemsetD2D8_v2), FILLS(cuMemsetD2D16_v2), FILLS(cuMemsetD2D32_v2),
    FILLS(cuMemcpyDtoD_v2), FILLS(cuMemcpyDtoA_v2), FILLS(cuMemcpyAtoD_v2), FILLS(cuMemcpyPeer),
#if CUDA_VERSION >= 13000
    DEVICE_COPY(cuMemcpyBatchAsync_v2), DEVICE_COPY(cuMemcpy3DBatchAsync_v2),
#endif

    COPIES(cuMemcpy, WORK_COPY, ARGS_ANY_MEMORY, dst),
    COPIES(cuMemcpyHtoD_v2, WORK_UPLOAD, ARGS_HOST_MEMORY, srcHost),
    COPIES(cuMemcpyHtoA_v2, WORK_UPLOAD, ARGS_HOST_MEMORY, srcHost),
    COPIES(cuMemcpyDtoH_v2, WORK_DOWNLOAD, ARGS_HOST_MEMORY, dstHost),
    COPIES(cuMemcpyAtoH_v2, WORK_DOWNLOAD, ARGS_HOST_MEMORY, dstHost),
    COPIES(cuMemcpy2D_v2, WORK_COPY, ARGS_COPY_2D, pCopy),
    COPIES(cuMemcpy2DUnaligned_v2, WORK_COPY, ARGS_COPY_2D, pCopy),
    COPIES(cuMemcpy3D_v2, WORK_COPY, ARGS_COPY_3D, pCopy),

    ON_STREAM(cuStreamSynchronize, CALL_WAIT_STREAM, ARGS_PLAIN, false),
    ON_STREAM(cuStreamQuery, CALL_WAIT_STREAM, ARGS_PLAIN, true),
    WITH_ARG(cuEventSynchronize, CALL_WAIT_EVENT, ARGS_OBJECT, hEvent),
    {"cuEventQuery", CALL_WAIT_EVENT, WORK_NONE, ARGS_OBJECT, NO_STREAM, 0, true},
    PLAIN(cuCtxSynchronize, CALL_WAIT_DEVICE), PLAIN(cuCtxSynchronize_v2, CALL_WAIT_DEVICE),

    PLAIN(cuMemAlloc_v2, CALL_ALLOCATE), PLAIN(cuMemAllocPitch_v2, CALL_ALLOCATE),
    PLAIN(cuMemAllocManaged, CALL_ALLOCATE), PLAIN(cuArrayCreate_v2, CALL_ALLOCATE),
    PLAIN(cuArray3DCreate_v2, CALL_ALLOCATE),
    PLAIN(cuMemAllocHost_v2, CALL_PIN), PLAIN(cuMemHostAlloc, CALL_PIN),
    PLAIN(cuMemHostRegister_v2, CALL_PIN),
    PLAIN(cuMemFree_v2, CALL_FREE), PLAIN(cuArrayDestroy, CALL_FREE),
    PLAIN(cuMipmappedArrayDestroy, CALL_FREE), PLAIN(cuIpcCloseMemHandle, CALL_FREE),
    PLAIN(cuGraphicsUnregisterResource, CALL_FREE), PLAIN(cuDestroyExternalMemory, CALL_FREE),
    PLAIN(cuMemFreeHost, CALL_UNPIN), PLAIN(cuMemHostUnregister, CALL_UNPIN),
    PLAIN(cuModuleLoad, CALL_MODULE), PLAIN(cuModuleLoadData, CALL_MODULE),
    PLAIN(cuModuleLoadDataEx, CALL_MODULE), PLAIN(cuModuleLoadFatBinary, CALL_MODULE),
    PLAIN(cuModuleUnload, CALL_MODULE), PLAIN(cuLibraryUnload, CALL_MODULE),
    PLAIN(cuLibraryLoadData, CALL_LOAD), PLAIN(cuLibraryLoadFromFile, CALL_LOAD),
    PLAIN(cuLibraryGetModule, CALL_LOAD), PLAIN(cuLibraryGetGlobal, CALL_LOAD),
    PLAIN(cuModuleGetGlobal_v2, CALL_LOAD), PLAIN(cuKernelSetAttribute, CALL_LOAD),
    WITH_ARG(cuModuleGetFunction, CALL_LOAD, ARGS_GET_FUNCTION, name),
    WITH_ARG(cuKernelGetFunction, CALL_LOAD, ARGS_GET_KERNEL, kernel),
    {"cuFuncLoad", CALL_LOAD, WORK_NONE, ARGS_LOAD, NO_STREAM, 0, false},
    WITH_ARG(cuCtxSetLimit, CALL_STACK, ARGS_LIMIT, limit),
    PLAIN(cuCtxDestroy_v2, CALL_CONTEXT), PLAIN(cuDevicePrimaryCtxReset, CALL_CONTEXT),
    PLAIN(cuDevicePrimaryCtxReset_v2, CALL_CONTEXT), PLAIN(cuDevicePrimaryCtxRelease, CALL_CONTEXT),
    PLAIN(cuDevicePrimaryCtxRelease_v2, CALL_CONTEXT),

    WITH_ARG(cuGraphAddHostNode, CALL_OTHER, ARGS_HOST_NODE, nodeParams),
    WITH_ARG(cuGraphHostNodeSetParams, CALL_OTHER, ARGS_HOST_NODE, nodeParams),
    WITH_ARG(cuGraphExecHostNodeSetParams, CALL_OTHER, ARGS_HOST_NODE, nodeParams),
    WITH_ARG(cuGraphHostNodeGetParams, CALL_OTHER, ARGS_HOST_NODE_READ, nodeParams),
#if CUDA_VERSION >= 12030
    {"cuGraphAddNode", CALL_OTHER, WORK_NONE, ARGS_ANY_NODE, NO_STREAM, 4 * sizeof(void *), false},
    WITH_ARG(cuGraphAddNode_v2, CALL_OTHER, ARGS_ANY_NODE, nodeParams),
    WITH_ARG(cuGraphNodeSetParams, CALL_OTHER, ARGS_ANY_NODE, nodeParams),
    WITH_ARG(cuGraphExecNodeSetParams, CALL_OTHER, ARGS_ANY_NODE, nodeParams),
#endif
    WITH_ARG(cuGraphInstantiate_v2, CALL_LOAD, ARGS_INSTANTIATE, hGraph),
    WITH_ARG(cuGraphInstantiateWithFlags, CALL_LOAD, ARGS_INSTANTIATE, hGraph),
    WITH_ARG(cuGraphInstantiateWithParams, CALL_LOAD, ARGS_INSTANTIATE, hGraph),
    WITH_ARG(cuGraphExecUpdate_v2, CALL_OTHER, ARGS_UPDATE, hGraph),
    ON_STREAM(cuStreamDestroy_v2, CALL_OTHER, ARGS_END_STREAM, false),
};
/* clang-format on */

static struct {
    const call_info *info;
    bool per_thread;
} by_id[MAX_CALLS];

void calls_index(void) {
    for (uint32_t id = 1; id < MAX_CALLS; id++) {
        const char *name = NULL;

        if (driver.cuptiGetCallbackName(CUPTI_CB_DOMAIN_DRIVER_API, id, &name) != CUPTI_SUCCESS ||
            !name)
            continue;

        /* The variants for per-thread default streams end in _ptsz or _ptds. */
        const char *suffix = strstr(name, "_pt");
        const size_t length = suffix ? (size_t)(suffix - name) : strlen(name);
        by_id[id].per_thread = suffix != NULL;
        for (size_t i = 0; i < sizeof call_table / sizeof *call_table; i++)
            if (strncmp(call_table[i].name, name, length) == 0 && !call_table[i].name[length])
                by_id[id].info = &call_table[i];
    }
}

const call_info *calls_lookup(CUpti_CallbackId id, bool *per_thread) {
    if (id >= MAX_CALLS)
        return NULL;
    *per_thread = by_id[id].per_thread;
    return by_id[id].info;
}
