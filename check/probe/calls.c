/* The table of the driver's calls. The runtime's calls all end in these. */
#include "calls.h"

#include <string.h>

enum {
    MOST_CALLS = 2048
};

#define AT(call, field) offsetof(call##_params, field)

/* clang-format off */
#define BARE(call, kind) {#call, kind, WORK_NONE, SHAPE_PLAIN, NO_STREAM, 0, false}
#define WITH(call, kind, shape, field) {#call, kind, WORK_NONE, shape, NO_STREAM, AT(call, field), false}
#define QUEUES(call, stream, work, shape, field) \
    {#call, CALL_QUEUE, work, shape, AT(call, stream), AT(call, field), false}
#define FILLS(call) {#call, CALL_QUEUE, WORK_COPY, SHAPE_PLAIN, NULL_STREAM, 0, false}
#define COPIES(call, work, shape, field) {#call, CALL_COPY, work, shape, NULL_STREAM, AT(call, field), false}
#define MOVES(call) QUEUES(call, hStream, WORK_COPY, SHAPE_PLAIN, hStream)
#define ON_STREAM(call, kind, shape, query) {#call, kind, WORK_NONE, shape, AT(call, hStream), 0, query}

static const call_form forms[] = {
    QUEUES(cuLaunchKernel, hStream, WORK_KERNEL, SHAPE_KERNEL, f),
    QUEUES(cuLaunchCooperativeKernel, hStream, WORK_KERNEL, SHAPE_KERNEL, f),
    QUEUES(cuLaunchKernelEx, config, WORK_KERNEL, SHAPE_KERNEL_CONFIG, f),
    QUEUES(cuLaunchHostFunc, hStream, WORK_HOST, SHAPE_HOST_FUNCTION, fn),
    QUEUES(cuStreamAddCallback, hStream, WORK_HOST, SHAPE_STREAM_CALLBACK, callback),
    QUEUES(cuGraphLaunch, hStream, WORK_GRAPH, SHAPE_GRAPH, hGraph),

    QUEUES(cuEventRecord, hStream, WORK_RECORD_EVENT, SHAPE_OBJECT, hEvent),
    QUEUES(cuEventRecordWithFlags, hStream, WORK_RECORD_EVENT, SHAPE_OBJECT, hEvent),
    QUEUES(cuStreamWaitEvent, hStream, WORK_WAIT_EVENT, SHAPE_OBJECT, hEvent),
    QUEUES(cuStreamWaitValue32_v2, stream, WORK_WAIT_VALUE, SHAPE_VALUE, addr),
    QUEUES(cuStreamWaitValue64_v2, stream, WORK_WAIT_VALUE, SHAPE_VALUE, addr),
    QUEUES(cuStreamWriteValue32_v2, stream, WORK_WRITE_VALUE, SHAPE_VALUE, addr),
    QUEUES(cuStreamWriteValue64_v2, stream, WORK_WRITE_VALUE, SHAPE_VALUE, addr),
    QUEUES(cuStreamBatchMemOp_v2, stream, WORK_WRITE_VALUE, SHAPE_MEMORY_OPERATIONS, count),
    QUEUES(cuWaitExternalSemaphoresAsync, stream, WORK_WAIT_OUTSIDE, SHAPE_PLAIN, stream),

    QUEUES(cuMemcpyAsync, hStream, WORK_COPY, SHAPE_ANY_MEMORY, dst),
    QUEUES(cuMemcpyHtoDAsync_v2, hStream, WORK_UPLOAD, SHAPE_HOST_MEMORY, srcHost),
    QUEUES(cuMemcpyHtoAAsync_v2, hStream, WORK_UPLOAD, SHAPE_HOST_MEMORY, srcHost),
    QUEUES(cuMemcpyDtoHAsync_v2, hStream, WORK_DOWNLOAD, SHAPE_HOST_MEMORY, dstHost),
    QUEUES(cuMemcpyAtoHAsync_v2, hStream, WORK_DOWNLOAD, SHAPE_HOST_MEMORY, dstHost),
    QUEUES(cuMemcpy2DAsync_v2, hStream, WORK_COPY, SHAPE_COPY_2D, pCopy),
    QUEUES(cuMemcpy3DAsync_v2, hStream, WORK_COPY, SHAPE_COPY_3D, pCopy),
    MOVES(cuMemcpyDtoDAsync_v2), MOVES(cuMemcpyPeerAsync), MOVES(cuMemcpy3DPeerAsync),
    MOVES(cuMemsetD8Async), MOVES(cuMemsetD16Async), MOVES(cuMemsetD32Async),
    MOVES(cuMemsetD2D8Async), MOVES(cuMemsetD2D16Async), MOVES(cuMemsetD2D32Async),
    FILLS(cuMemsetD8_v2), FILLS(cuMemsetD16_v2), FILLS(cuMemsetD32_v2),
    FILLS(cuMemsetD2D8_v2), FILLS(cuMemsetD2D16_v2), FILLS(cuMemsetD2D32_v2),
    FILLS(cuMemcpyDtoD_v2), FILLS(cuMemcpyDtoA_v2), FILLS(cuMemcpyAtoD_v2), FILLS(cuMemcpyPeer),
#if CUDA_VERSION >= 13000
    MOVES(cuMemcpyBatchAsync_v2), MOVES(cuMemcpy3DBatchAsync_v2),
#endif

    COPIES(cuMemcpy, WORK_COPY, SHAPE_ANY_MEMORY, dst),
    COPIES(cuMemcpyHtoD_v2, WORK_UPLOAD, SHAPE_HOST_MEMORY, srcHost),
    COPIES(cuMemcpyHtoA_v2, WORK_UPLOAD, SHAPE_HOST_MEMORY, srcHost),
    COPIES(cuMemcpyDtoH_v2, WORK_DOWNLOAD, SHAPE_HOST_MEMORY, dstHost),
    COPIES(cuMemcpyAtoH_v2, WORK_DOWNLOAD, SHAPE_HOST_MEMORY, dstHost),
    COPIES(cuMemcpy2D_v2, WORK_COPY, SHAPE_COPY_2D, pCopy),
    COPIES(cuMemcpy2DUnaligned_v2, WORK_COPY, SHAPE_COPY_2D, pCopy),
    COPIES(cuMemcpy3D_v2, WORK_COPY, SHAPE_COPY_3D, pCopy),

    ON_STREAM(cuStreamSynchronize, CALL_WAIT_STREAM, SHAPE_PLAIN, false),
    ON_STREAM(cuStreamQuery, CALL_WAIT_STREAM, SHAPE_PLAIN, true),
    WITH(cuEventSynchronize, CALL_WAIT_EVENT, SHAPE_OBJECT, hEvent),
    {"cuEventQuery", CALL_WAIT_EVENT, WORK_NONE, SHAPE_OBJECT, NO_STREAM, 0, true},
    BARE(cuCtxSynchronize, CALL_WAIT_DEVICE), BARE(cuCtxSynchronize_v2, CALL_WAIT_DEVICE),

    BARE(cuMemAlloc_v2, CALL_ALLOCATE), BARE(cuMemAllocPitch_v2, CALL_ALLOCATE),
    BARE(cuMemAllocManaged, CALL_ALLOCATE), BARE(cuArrayCreate_v2, CALL_ALLOCATE),
    BARE(cuArray3DCreate_v2, CALL_ALLOCATE),
    BARE(cuMemAllocHost_v2, CALL_PIN), BARE(cuMemHostAlloc, CALL_PIN),
    BARE(cuMemHostRegister_v2, CALL_PIN),
    BARE(cuMemFree_v2, CALL_FREE), BARE(cuArrayDestroy, CALL_FREE),
    BARE(cuMipmappedArrayDestroy, CALL_FREE), BARE(cuIpcCloseMemHandle, CALL_FREE),
    BARE(cuGraphicsUnregisterResource, CALL_FREE), BARE(cuDestroyExternalMemory, CALL_FREE),
    BARE(cuMemFreeHost, CALL_UNPIN), BARE(cuMemHostUnregister, CALL_UNPIN),
    BARE(cuModuleLoad, CALL_MODULE), BARE(cuModuleLoadData, CALL_MODULE),
    BARE(cuModuleLoadDataEx, CALL_MODULE), BARE(cuModuleLoadFatBinary, CALL_MODULE),
    BARE(cuModuleUnload, CALL_MODULE), BARE(cuLibraryUnload, CALL_MODULE),
    BARE(cuLibraryLoadData, CALL_LOAD), BARE(cuLibraryLoadFromFile, CALL_LOAD),
    BARE(cuLibraryGetModule, CALL_LOAD), BARE(cuLibraryGetGlobal, CALL_LOAD),
    BARE(cuModuleGetGlobal_v2, CALL_LOAD), BARE(cuKernelSetAttribute, CALL_LOAD),
    WITH(cuModuleGetFunction, CALL_LOAD, SHAPE_GET_FUNCTION, name),
    WITH(cuKernelGetFunction, CALL_LOAD, SHAPE_GET_KERNEL, kernel),
    {"cuFuncLoad", CALL_LOAD, WORK_NONE, SHAPE_LOAD, NO_STREAM, 0, false},
    WITH(cuCtxSetLimit, CALL_STACK, SHAPE_LIMIT, limit),
    BARE(cuCtxDestroy_v2, CALL_CONTEXT), BARE(cuDevicePrimaryCtxReset, CALL_CONTEXT),
    BARE(cuDevicePrimaryCtxReset_v2, CALL_CONTEXT), BARE(cuDevicePrimaryCtxRelease, CALL_CONTEXT),
    BARE(cuDevicePrimaryCtxRelease_v2, CALL_CONTEXT),

    WITH(cuGraphAddHostNode, CALL_OTHER, SHAPE_HOST_NODE, nodeParams),
    WITH(cuGraphHostNodeSetParams, CALL_OTHER, SHAPE_HOST_NODE, nodeParams),
    WITH(cuGraphExecHostNodeSetParams, CALL_OTHER, SHAPE_HOST_NODE, nodeParams),
    WITH(cuGraphHostNodeGetParams, CALL_OTHER, SHAPE_HOST_NODE_READ, nodeParams),
#if CUDA_VERSION >= 12030
    {"cuGraphAddNode", CALL_OTHER, WORK_NONE, SHAPE_ANY_NODE, NO_STREAM, 4 * sizeof(void *), false},
    WITH(cuGraphAddNode_v2, CALL_OTHER, SHAPE_ANY_NODE, nodeParams),
    WITH(cuGraphNodeSetParams, CALL_OTHER, SHAPE_ANY_NODE, nodeParams),
    WITH(cuGraphExecNodeSetParams, CALL_OTHER, SHAPE_ANY_NODE, nodeParams),
#endif
    WITH(cuGraphInstantiate_v2, CALL_LOAD, SHAPE_INSTANTIATE, hGraph),
    WITH(cuGraphInstantiateWithFlags, CALL_LOAD, SHAPE_INSTANTIATE, hGraph),
    WITH(cuGraphInstantiateWithParams, CALL_LOAD, SHAPE_INSTANTIATE, hGraph),
    WITH(cuGraphExecUpdate_v2, CALL_OTHER, SHAPE_UPDATE, hGraph),
    ON_STREAM(cuStreamDestroy_v2, CALL_OTHER, SHAPE_END_STREAM, false),
};
/* clang-format on */

static struct {
    const call_form *form;
    bool per_thread;
} by_id[MOST_CALLS];

void calls_index(void) {
    for (uint32_t id = 1; id < MOST_CALLS; id++) {
        const char *name = NULL;

        if (driver.cuptiGetCallbackName(CUPTI_CB_DOMAIN_DRIVER_API, id, &name) != CUPTI_SUCCESS ||
            !name)
            continue;

        /* The variants for per-thread default streams end in _ptsz or _ptds. */
        const char *suffix = strstr(name, "_pt");
        const size_t length = suffix ? (size_t)(suffix - name) : strlen(name);
        by_id[id].per_thread = suffix != NULL;
        for (size_t i = 0; i < sizeof forms / sizeof *forms; i++)
            if (strncmp(forms[i].name, name, length) == 0 && !forms[i].name[length])
                by_id[id].form = &forms[i];
    }
}

const call_form *calls_form(CUpti_CallbackId id, bool *per_thread) {
    if (id >= MOST_CALLS)
        return NULL;
    *per_thread = by_id[id].per_thread;
    return by_id[id].form;
}
