/* A mock of the driver and of CUPTI in one library: just enough for programs/host_waits.cpp.
 *
 * As with the real driver, one thread runs all host functions in turn and is hidden from CUPTI, and
 * freeing waits for all streams. A query of a captured event invalidates the capture.
 *
 * FWR_MOCK_FAULT=taken simulates another profiler, and =old a driver for which there is no
 * CUPTI. */
#include <cupti.h>

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    CONTEXT_ID = 1,
    FIRST_STREAM_ID = 13,
    MAX_FUNCTIONS = 64,
    PAUSE_US = 2000,
};

struct CUstream_st {
    uint32_t id;
    int last; /* the count of functions when its own last was queued */
    bool capturing;
};

struct CUevent_st {
    int last;
    bool captured;
};

#define CALLS(X)         \
    X(cuLaunchHostFunc)  \
    X(cuMemFree_v2)      \
    X(cuStreamQuery)     \
    X(cuStreamWaitEvent) \
    X(cuCtxSynchronize)  \
    X(cuStreamSynchronize)

static char context;
static pthread_key_t runs_functions;
static CUpti_CallbackFunc subscriber;
static cuLaunchHostFunc_params functions[MAX_FUNCTIONS];
static atomic_int queued, done;
static atomic_bool capture_broken;

static bool has_fault(const char *name) {
    const char *fault = getenv("FWR_MOCK_FAULT");

    return fault && strcmp(fault, name) == 0;
}

static void notify_subscriber(CUpti_CallbackId id, const char *name, CUpti_ApiCallbackSite site,
                              void *params, CUresult *result) {
    const CUpti_CallbackData data = {.callbackSite = site,
                                     .functionName = name,
                                     .functionParams = params,
                                     .functionReturnValue = result,
                                     .context = (CUcontext)&context,
                                     .contextUid = CONTEXT_ID};

    if (subscriber && !pthread_getspecific(runs_functions))
        subscriber(NULL, CUPTI_CB_DOMAIN_DRIVER_API, id, &data);
}

#define TRACED(name, params, work)                                                              \
    CUresult result = CUDA_SUCCESS;                                                             \
    notify_subscriber(CUPTI_DRIVER_TRACE_CBID_##name, #name, CUPTI_API_ENTER, params, &result); \
    result = (work);                                                                            \
    notify_subscriber(CUPTI_DRIVER_TRACE_CBID_##name, #name, CUPTI_API_EXIT, params, &result);  \
    return result

static void *run_functions(void *unused) {
    pthread_setspecific(runs_functions, &context);
    for (;; done++) {
        while (done == queued)
            usleep(PAUSE_US);
        functions[done].fn(functions[done].userData);
    }
    return unused;
}

static CUresult queue(const cuLaunchHostFunc_params *params) {
    functions[queued] = *params;
    params->hStream->last = ++queued;
    return CUDA_SUCCESS;
}

static CUresult await(int count) {
    while (done < count)
        usleep(PAUSE_US);
    return CUDA_SUCCESS;
}

/* NOLINTBEGIN(misc-unused-parameters,readability-non-const-parameter): the headers' signatures. */
CUresult cuInit(unsigned flags) {
    const char *path = getenv("CUDA_INJECTION64_PATH");
    void *library = path ? dlopen(path, RTLD_NOW) : NULL;
    pthread_t thread;

    pthread_key_create(&runs_functions, NULL);
    if (library)
        ((int (*)(void))dlsym(library, "InitializeInjection"))();
    return pthread_create(&thread, NULL, run_functions, NULL) ? CUDA_ERROR_UNKNOWN : CUDA_SUCCESS;
}

CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void *data) {
    cuLaunchHostFunc_params params = {stream, function, data};

    TRACED(cuLaunchHostFunc, &params, queue(&params));
}

CUresult cuMemFree(CUdeviceptr memory) {
    TRACED(cuMemFree_v2, &memory, await(queued));
}

CUresult cuCtxSynchronize(void) {
    TRACED(cuCtxSynchronize, NULL, await(queued));
}

CUresult cuStreamSynchronize(CUstream stream) {
    TRACED(cuStreamSynchronize, &stream, await(stream->last));
}

CUresult cuStreamQuery(CUstream stream) {
    TRACED(cuStreamQuery, &stream, done < stream->last ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS);
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags) {
    static uint32_t count;

    *stream = calloc(1, sizeof **stream);
    (*stream)->id = FIRST_STREAM_ID + count++;
    return CUDA_SUCCESS;
}

CUresult cuEventCreate(CUevent *event, unsigned flags) {
    *event = calloc(1, sizeof **event);
    return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
    event->last = stream->last;
    event->captured = stream->capturing;
    return CUDA_SUCCESS;
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
    cuStreamWaitEvent_params params = {stream, event, flags};

    TRACED(cuStreamWaitEvent, &params, (stream->capturing |= event->captured, CUDA_SUCCESS));
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) {
    stream->capturing = true;
    return CUDA_SUCCESS;
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status) {
    *status = stream->capturing ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
    return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph) {
    return capture_broken ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : CUDA_SUCCESS;
}

CUresult cuEventQuery(CUevent event) {
    if (event->captured) {
        capture_broken = true;
        return CUDA_ERROR_CAPTURED_EVENT;
    }
    return done < event->last ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *version) {
    *version = has_fault("old") ? 11080 : CUDA_VERSION;
    return CUDA_SUCCESS;
}

CUresult cuStreamGetFlags(CUstream stream, unsigned *flags) {
    *flags = CU_STREAM_NON_BLOCKING;
    return CUDA_SUCCESS;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc callback,
                           void *data) {
    if (has_fault("taken"))
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    subscriber = callback;
    return CUPTI_SUCCESS;
}

#define NAME_OF(call) *name = id == CUPTI_DRIVER_TRACE_CBID_##call ? #call : *name;

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char **name) {
    CALLS(NAME_OF)
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetStreamIdEx(CUcontext owner, CUstream stream, uint8_t per_thread, uint32_t *id) {
    *id = stream->id;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetContextId(CUcontext asked, uint32_t *id) {
    *id = CONTEXT_ID;
    return CUPTI_SUCCESS;
}
/* NOLINTEND(misc-unused-parameters,readability-non-const-parameter) */

/* The rest succeed, and do nothing. */
#define STUB(name)                        \
    int stub_##name(void) __asm__(#name); \
    int stub_##name(void) {               \
        return 0;                         \
    }

/* clang-format off */
STUB(cuDevicePrimaryCtxRetain) STUB(cuCtxSetCurrent) STUB(cuMemAlloc_v2) STUB(cuModuleGetLoadingMode)
STUB(cuCtxGetDevice) STUB(cuDeviceGetAttribute) STUB(cuCtxPushCurrent_v2) STUB(cuCtxPopCurrent_v2)
STUB(cuPointerGetAttributes) STUB(cuStreamGetCtx)
STUB(cuThreadExchangeStreamCaptureMode) STUB(cuGraphGetNodes) STUB(cuGraphNodeGetType)
STUB(cuGraphHostNodeGetParams) STUB(cuGraphKernelNodeGetParams_v2)
STUB(cuGraphChildGraphNodeGetGraph) STUB(cuGraphBatchMemOpNodeGetParams)
STUB(cuptiEnableDomain) STUB(cuptiEnableCallback) STUB(cuptiGetResultString)
    /* clang-format on */
