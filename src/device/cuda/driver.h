/* The CUDA driver as one table of function pointers, filled at run time.
 *
 * Every entry is bound to a symbol with its version in the name, which all drivers from CUDA 12.0
 * on export, so only the kernels tie the library to the major release of its toolkit. */
#ifndef FWR_DEVICE_CUDA_DRIVER_H
#define FWR_DEVICE_CUDA_DRIVER_H

#include <frameweir/status.h>

#include <cuda.h>

/* X(field, symbol, parameter types) */
#define FWR_CUDA_CALLS(X)                                                                          \
    X(init, "cuInit", (unsigned))                                                                  \
    X(driver_version, "cuDriverGetVersion", (int *))                                               \
    X(error_name, "cuGetErrorName", (CUresult, const char **))                                     \
    X(error_string, "cuGetErrorString", (CUresult, const char **))                                 \
    X(device_count, "cuDeviceGetCount", (int *))                                                   \
    X(device_get, "cuDeviceGet", (CUdevice *, int))                                                \
    X(device_name, "cuDeviceGetName", (char *, int, CUdevice))                                     \
    X(device_attribute, "cuDeviceGetAttribute", (int *, CUdevice_attribute, CUdevice))             \
    X(device_memory, "cuDeviceTotalMem_v2", (size_t *, CUdevice))                                  \
    X(primary_retain, "cuDevicePrimaryCtxRetain", (CUcontext *, CUdevice))                         \
    X(primary_release, "cuDevicePrimaryCtxRelease_v2", (CUdevice))                                 \
    X(context_get, "cuCtxGetCurrent", (CUcontext *))                                               \
    X(context_set, "cuCtxSetCurrent", (CUcontext))                                                 \
    X(context_push, "cuCtxPushCurrent_v2", (CUcontext))                                            \
    X(context_pop, "cuCtxPopCurrent_v2", (CUcontext *))                                            \
    X(context_device, "cuCtxGetDevice", (CUdevice *))                                              \
    X(limit_get, "cuCtxGetLimit", (size_t *, CUlimit))                                             \
    X(limit_set, "cuCtxSetLimit", (CUlimit, size_t))                                               \
    X(priority_range, "cuCtxGetStreamPriorityRange", (int *, int *))                               \
    X(memory_info, "cuMemGetInfo_v2", (size_t *, size_t *))                                        \
    X(alloc, "cuMemAlloc_v2", (CUdeviceptr *, size_t))                                             \
    X(free, "cuMemFree_v2", (CUdeviceptr))                                                         \
    X(host_alloc, "cuMemHostAlloc", (void **, size_t, unsigned))                                   \
    X(host_free, "cuMemFreeHost", (void *))                                                        \
    X(host_register, "cuMemHostRegister_v2", (void *, size_t, unsigned))                           \
    X(host_unregister, "cuMemHostUnregister", (void *))                                            \
    X(pointer_attributes, "cuPointerGetAttributes",                                                \
      (unsigned, CUpointer_attribute *, void **, CUdeviceptr))                                     \
    X(copy_htod, "cuMemcpyHtoDAsync_v2", (CUdeviceptr, const void *, size_t, CUstream))            \
    X(copy_dtoh, "cuMemcpyDtoHAsync_v2", (void *, CUdeviceptr, size_t, CUstream))                  \
    X(copy_dtod, "cuMemcpyDtoDAsync_v2", (CUdeviceptr, CUdeviceptr, size_t, CUstream))             \
    X(copy_2d, "cuMemcpy2DAsync_v2", (const CUDA_MEMCPY2D *, CUstream))                            \
    X(fill, "cuMemsetD8Async", (CUdeviceptr, unsigned char, size_t, CUstream))                     \
    X(texture_create, "cuTexObjectCreate",                                                         \
      (CUtexObject *, const CUDA_RESOURCE_DESC *, const CUDA_TEXTURE_DESC *,                       \
       const CUDA_RESOURCE_VIEW_DESC *))                                                           \
    X(texture_destroy, "cuTexObjectDestroy", (CUtexObject))                                        \
    X(stream_create, "cuStreamCreateWithPriority", (CUstream *, unsigned, int))                    \
    X(stream_destroy, "cuStreamDestroy_v2", (CUstream))                                            \
    X(stream_wait, "cuStreamSynchronize", (CUstream))                                              \
    X(stream_wait_event, "cuStreamWaitEvent", (CUstream, CUevent, unsigned))                       \
    X(stream_query, "cuStreamQuery", (CUstream))                                                   \
    X(capture_mode, "cuThreadExchangeStreamCaptureMode", (CUstreamCaptureMode *))                  \
    X(capture_begin, "cuStreamBeginCapture_v2", (CUstream, CUstreamCaptureMode))                   \
    X(capture_end, "cuStreamEndCapture", (CUstream, CUgraph *))                                    \
    X(event_create, "cuEventCreate", (CUevent *, unsigned))                                        \
    X(event_destroy, "cuEventDestroy_v2", (CUevent))                                               \
    X(event_record, "cuEventRecord", (CUevent, CUstream))                                          \
    X(event_query, "cuEventQuery", (CUevent))                                                      \
    X(event_wait, "cuEventSynchronize", (CUevent))                                                 \
    X(event_time, "cuEventElapsedTime", (float *, CUevent, CUevent))                               \
    X(module_load, "cuModuleLoadDataEx",                                                           \
      (CUmodule *, const void *, unsigned, CUjit_option *, void **))                               \
    X(module_unload, "cuModuleUnload", (CUmodule))                                                 \
    X(function_get, "cuModuleGetFunction", (CUfunction *, CUmodule, const char *))                 \
    X(function_attribute, "cuFuncGetAttribute", (int *, CUfunction_attribute, CUfunction))         \
    X(function_set_attribute, "cuFuncSetAttribute", (CUfunction, CUfunction_attribute, int))       \
    X(launch, "cuLaunchKernel",                                                                    \
      (CUfunction, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, CUstream, \
       void **, void **))                                                                          \
    X(graph_create, "cuGraphCreate", (CUgraph *, unsigned))                                        \
    X(graph_destroy, "cuGraphDestroy", (CUgraph))                                                  \
    X(graph_add_kernel, "cuGraphAddKernelNode_v2",                                                 \
      (CUgraphNode *, CUgraph, const CUgraphNode *, size_t, const CUDA_KERNEL_NODE_PARAMS *))      \
    X(graph_nodes, "cuGraphGetNodes", (CUgraph, CUgraphNode *, size_t *))                          \
    X(node_type, "cuGraphNodeGetType", (CUgraphNode, CUgraphNodeType *))                           \
    X(node_child, "cuGraphChildGraphNodeGetGraph", (CUgraphNode, CUgraph *))                       \
    X(node_host, "cuGraphHostNodeGetParams", (CUgraphNode, CUDA_HOST_NODE_PARAMS *))               \
    X(node_memory_ops, "cuGraphBatchMemOpNodeGetParams",                                           \
      (CUgraphNode, CUDA_BATCH_MEM_OP_NODE_PARAMS *))                                              \
    X(exec_create, "cuGraphInstantiateWithFlags", (CUgraphExec *, CUgraph, unsigned long long))    \
    X(exec_destroy, "cuGraphExecDestroy", (CUgraphExec))                                           \
    X(exec_upload, "cuGraphUpload", (CUgraphExec, CUstream))                                       \
    X(exec_update, "cuGraphExecUpdate_v2", (CUgraphExec, CUgraph, CUgraphExecUpdateResultInfo *))  \
    X(exec_set_kernel, "cuGraphExecKernelNodeSetParams_v2",                                        \
      (CUgraphExec, CUgraphNode, const CUDA_KERNEL_NODE_PARAMS *))                                 \
    X(exec_launch, "cuGraphLaunch", (CUgraphExec, CUstream))

/* These came with CUDA 12.4, and are NULL with an older driver. */
#define FWR_CUDA_OPTIONAL_CALLS(X)               \
    X(function_load, "cuFuncLoad", (CUfunction)) \
    X(function_param, "cuFuncGetParamInfo", (CUfunction, size_t, size_t *, size_t *))

/* Only shared surfaces need these, and refuse a driver that lacks them. */
#define FWR_CUDA_INTEROP_CALLS(X)                                                                \
    X(device_uuid, "cuDeviceGetUuid_v2", (CUuuid *, CUdevice))                                   \
    X(memory_import, "cuImportExternalMemory",                                                   \
      (CUexternalMemory *, const CUDA_EXTERNAL_MEMORY_HANDLE_DESC *))                            \
    X(memory_destroy, "cuDestroyExternalMemory", (CUexternalMemory))                             \
    X(mipmap_map, "cuExternalMemoryGetMappedMipmappedArray",                                     \
      (CUmipmappedArray *, CUexternalMemory, const CUDA_EXTERNAL_MEMORY_MIPMAPPED_ARRAY_DESC *)) \
    X(mipmap_level, "cuMipmappedArrayGetLevel", (CUarray *, CUmipmappedArray, unsigned))         \
    X(mipmap_destroy, "cuMipmappedArrayDestroy", (CUmipmappedArray))                             \
    X(semaphore_import, "cuImportExternalSemaphore",                                             \
      (CUexternalSemaphore *, const CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC *))                      \
    X(semaphore_destroy, "cuDestroyExternalSemaphore", (CUexternalSemaphore))                    \
    X(semaphore_wait, "cuWaitExternalSemaphoresAsync",                                           \
      (const CUexternalSemaphore *, const CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS *, unsigned,       \
       CUstream))                                                                                \
    X(semaphore_signal, "cuSignalExternalSemaphoresAsync",                                       \
      (const CUexternalSemaphore *, const CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS *, unsigned,     \
       CUstream))

/* NOLINTNEXTLINE(bugprone-macro-parentheses): the arguments are parts of a declaration. */
#define FWR_CUDA_FIELD(field, symbol, types) CUresult(*field) types;

typedef struct fwr_cuda_driver {
    FWR_CUDA_CALLS(FWR_CUDA_FIELD)
    FWR_CUDA_OPTIONAL_CALLS(FWR_CUDA_FIELD)
    FWR_CUDA_INTEROP_CALLS(FWR_CUDA_FIELD)
} fwr_cuda_driver;

/* Valid once fwr_cuda_driver_load() has succeeded. Its calls are listed by fwr_blocking_calls()
 * while they last. A test may then replace or wrap entries, while no other thread uses the library.
 */
extern fwr_cuda_driver fwr_cuda;

/* Opens and starts the driver, once; later calls repeat the first one's result and message. */
fwr_status fwr_cuda_driver_load(void);

/* Sets the message for a `call` that gave `result`, and returns the status that fits it. */
fwr_status fwr_cuda_failure(CUresult result, const char *call);

/* Whether the result means that the context is lost: every later call in it fails. */
bool fwr_cuda_is_fatal(CUresult result);

static inline fwr_status fwr_cuda_check(CUresult result, const char *call) {
    return result == CUDA_SUCCESS ? FWR_OK : fwr_cuda_failure(result, call);
}

#endif
