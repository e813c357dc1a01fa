/* Wraps every entry of the driver's table, to inject failures and count objects. */
#include "driver_faults.h"

#include "heap.h"
#include "support/test.h"

#include <stdatomic.h>
#include <string.h>

static atomic_long countdown, live_objects;
static atomic_size_t allocated_bytes;
static _Atomic(const char *) failed;

#ifdef FWR_HAVE_CUDA
#include "device/cuda/wrap.h"

static fwr_cuda_driver real, sized;

#define IS(a, b) (offsetof(fwr_cuda_driver, a) == offsetof(fwr_cuda_driver, b))

#define CREATES(f)                                                                               \
    (IS(f, alloc) || IS(f, host_alloc) || IS(f, host_register) || IS(f, texture_create) ||       \
     IS(f, stream_create) || IS(f, event_create) || IS(f, module_load) || IS(f, graph_create) || \
     IS(f, exec_create) || IS(f, primary_retain))
#define DESTROYS(f)                                                                         \
    (IS(f, free) || IS(f, host_free) || IS(f, host_unregister) || IS(f, texture_destroy) || \
     IS(f, stream_destroy) || IS(f, event_destroy) || IS(f, module_unload) ||               \
     IS(f, graph_destroy) || IS(f, exec_destroy) || IS(f, primary_release))

/* These take effect before they fail. Polls count only when they find the work complete, so that
 * their number does not depend on the machine's speed. */
#define FAILS_AFTER(f) (DESTROYS(f) || IS(f, event_query))

/* Thread settings fail only once the context is gone, and error names are needed for messages. */
#define NEVER_FAILS(f)                                                                        \
    (IS(f, context_get) || IS(f, context_set) || IS(f, context_push) || IS(f, context_pop) || \
     IS(f, capture_mode) || IS(f, error_name) || IS(f, error_string))

static bool must_fail(const char *symbol) {
    if (countdown <= 0 || --countdown != 0)
        return false;
    failed = symbol;
    return true;
}

#define WRAPPER(field, symbol, types)                                                 \
    static CUresult failing_##field FWR_CUDA_PARAMS types {                           \
        if (!NEVER_FAILS(field) && !FAILS_AFTER(field) && must_fail(symbol))          \
            return CREATES(field) ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_ERROR_UNKNOWN;    \
                                                                                      \
        heap_exempt++;                                                                \
        const CUresult result = sized.field FWR_CUDA_ARGS types;                      \
        heap_exempt--;                                                                \
        if (result != CUDA_SUCCESS)                                                   \
            return result;                                                            \
        live_objects += CREATES(field) - DESTROYS(field);                             \
        return FAILS_AFTER(field) && must_fail(symbol) ? CUDA_ERROR_UNKNOWN : result; \
    }

FWR_CUDA_EVERY_CALL(WRAPPER)

static CUresult sized_alloc(CUdeviceptr *block, size_t size) {
    allocated_bytes += size;
    return real.alloc(block, size);
}

static CUresult sized_host_alloc(void **block, size_t size, unsigned flags) {
    allocated_bytes += size;
    return real.host_alloc(block, size, flags);
}

#define WRAP(field, symbol, types) fwr_cuda.field = real.field ? failing_##field : NULL;

static void wrap_table(void) {
    if (fwr_cuda_driver_load() != FWR_OK)
        return;
    sized = real = fwr_cuda;
    sized.alloc = sized_alloc;
    sized.host_alloc = sized_host_alloc;
    FWR_CUDA_EVERY_CALL(WRAP)
}
#else
static void wrap_table(void) {
}
#endif

void driver_faults_install(void) {
    if (test_on_cuda())
        wrap_table();
}

void driver_faults_begin(long n) {
    failed = NULL;
    countdown = n;
}

const char *driver_faults_end(void) {
    countdown = 0;
    return failed;
}

long driver_live_objects(void) {
    return live_objects;
}

size_t driver_allocated_bytes(void) {
    return allocated_bytes;
}
