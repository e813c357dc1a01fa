/* The fake driver's GPU, its contexts, and the lists of live objects. */
#include "fake.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MAX_PUSHES = 16
};

struct CUctx_st {
    int users;
};

pthread_mutex_t fake_lock = PTHREAD_MUTEX_INITIALIZER;
fake_object *fake_objects[FAKE_KINDS];
CUresult fake_sticky_error;

static const char *const kind_names[FAKE_KINDS] = {
    "block of memory", "stream", "event", "module", "texture", "graph", "executable graph"};

static struct CUctx_st primary, other;
static _Thread_local CUcontext contexts[MAX_PUSHES];
static _Thread_local int pushes;
static int creations_left;

void fake_abort(const char *format, ...) {
    va_list args;

    va_start(args, format);
    fputs("fake CUDA driver: ", stderr);
    vfprintf(stderr, format, args);
    fputc('\n', stderr);
    va_end(args);
    abort();
}

void fake_unlock(const int *held) {
    (void)held;
    pthread_mutex_unlock(&fake_lock);
}

void fake_need_context(const char *call) {
    if (!contexts[pushes])
        fake_abort("%s was called with no context current", call);
}

void *fake_create(fake_kind kind, size_t size) {
    if (creations_left > 0 && --creations_left == 0)
        return NULL;

    fake_object *object = calloc(1, size);
    if (!object)
        fake_abort("out of host memory");
    object->next = fake_objects[kind];
    fake_objects[kind] = object;
    return object;
}

static fake_object **find(fake_kind kind, const void *object, const char *call) {
    for (fake_object **link = &fake_objects[kind]; *link; link = &(*link)->next) {
        if (*link == object)
            return link;
    }
    fake_abort("%s was given %p, which is no live %s", call, object, kind_names[kind]);
}

void fake_check(fake_kind kind, const void *object, const char *call) {
    find(kind, object, call);
}

void fake_unregister(fake_kind kind, void *object, const char *call) {
    *find(kind, object, call) = ((fake_object *)object)->next;
}

static void define(const fake_kernel *kernel) {
    FAKE_LOCKED();
    fake_define(kernel);
}

static bool fail_creation(int n) {
    FAKE_LOCKED();
    const bool happened = creations_left == 0;

    creations_left = n;
    return happened;
}

static int live_objects(void) {
    FAKE_LOCKED();
    int count = 0;

    for (int kind = 0; kind < FAKE_KINDS; kind++) {
        for (const fake_object *object = fake_objects[kind]; object; object = object->next)
            count++;
    }
    return count;
}

static int stalled_threads(void) {
    FAKE_LOCKED();
    return fake_stalled_threads();
}

const fake_controls fake_cuda_controls = {define, fail_creation, live_objects, stalled_threads};

CUresult cuInit(unsigned flags) {
    return flags ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *version) {
    const char *given = getenv("FAKE_CUDA_VERSION");

    *version = given ? (int)strtol(given, NULL, 10) : CUDA_VERSION;
    return CUDA_SUCCESS;
}

/* NVRTC asks any driver that it finds for this, without checking that it is there. */
CUresult cuGetExportTable(const void **table, const CUuuid *id) {
    (void)id;
    *table = NULL;
    return CUDA_ERROR_NOT_SUPPORTED;
}

CUresult cuGetErrorName(CUresult error, const char **name) {
#define NAME(code)     \
    case code:         \
        *name = #code; \
        return CUDA_SUCCESS;
    switch (error) {
        NAME(CUDA_ERROR_INVALID_VALUE)
        NAME(CUDA_ERROR_UNKNOWN)
        NAME(CUDA_ERROR_OUT_OF_MEMORY)
        NAME(CUDA_ERROR_INVALID_IMAGE)
        NAME(CUDA_ERROR_INVALID_HANDLE)
        NAME(CUDA_ERROR_NOT_READY)
        NAME(CUDA_ERROR_ILLEGAL_ADDRESS)
        NAME(CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED)
        NAME(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED)
        NAME(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED)
    default:
        return CUDA_ERROR_INVALID_VALUE;
    }
}

CUresult cuGetErrorString(CUresult error, const char **reason) {
    (void)error;
    *reason = "the fake driver refuses";
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count) {
    *count = 1;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int index) {
    *device = 0;
    return index ? CUDA_ERROR_INVALID_DEVICE : CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int size, CUdevice device) {
    snprintf(name, (size_t)size, "Fake GPU %d", device);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
    (void)device;
    switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
        *value = 9;
        break;
    case CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT:
        *value = 3;
        break;
    default:
        *value = 0;
    }
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
    FAKE_LOCKED();
    (void)device;
    primary.users++;
    *context = &primary;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
    FAKE_LOCKED();
    (void)device;
    if (primary.users == 0)
        fake_abort("the primary context was released more often than it was retained");
    if (--primary.users > 0)
        return CUDA_SUCCESS;

    fake_close_default_stream();
    for (int kind = 0; kind < FAKE_KINDS; kind++) {
        if (fake_objects[kind])
            fake_abort("the context was released, but a %s was left behind", kind_names[kind]);
    }
    fake_sticky_error = CUDA_SUCCESS;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *context) {
    *context = contexts[pushes];
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context) {
    contexts[pushes] = context;
    return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext context) {
    if (context != &primary && context != &other)
        return CUDA_ERROR_INVALID_CONTEXT;
    if (++pushes == MAX_PUSHES)
        fake_abort("contexts are pushed and not popped");
    return cuCtxSetCurrent(context);
}

CUresult cuCtxPopCurrent(CUcontext *context) {
    if (pushes == 0)
        fake_abort("a context was popped that was not pushed");
    *context = contexts[pushes--];
    return CUDA_SUCCESS;
}

CUresult cuCtxCreate_v2(CUcontext *context, unsigned flags, CUdevice device) {
    (void)flags;
    (void)device;
    *context = &other;
    return cuCtxPushCurrent(&other);
}

CUresult cuCtxDestroy(CUcontext context) {
    return context == &other ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult cuCtxGetDevice(CUdevice *device) {
    fake_need_context(__func__);
    *device = 0;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetStreamPriorityRange(int *lowest, int *highest) {
    fake_need_context(__func__);
    *lowest = 0;
    *highest = -5;
    return CUDA_SUCCESS;
}
