/* Counts the library's driver calls, by wrapping entries of its table. */
#include "support/driver.h"

#include "base/arith.h"
#include "base/os/dynlib.h"

#include <stdatomic.h>
#include <string.h>

static void *find_symbol(const char *symbol) {
    void *library = test_on_cuda() ? fwr_dynlib_open("libcuda.so.1") : NULL;

    return library ? fwr_dynlib_symbol(library, symbol) : NULL;
}

const fake_controls *test_fake(void) {
    return find_symbol("fake_cuda_controls");
}

void test_need_real_kernels(void) {
    if (test_fake())
        test_skip("the fake driver runs no real kernels");
}

void *test_driver_symbol(const char *symbol) {
    void *address = find_symbol(symbol);

    if (!address)
        fail_msg("the driver lacks %s", symbol);
    return address;
}

/* X(entry, whether only preparing may call it, its number of parameters, their types...) */
#define WATCHED(X)                                                                          \
    X(alloc, true, 2, CUdeviceptr *, size_t)                                                \
    X(free, true, 1, CUdeviceptr)                                                           \
    X(host_alloc, true, 3, void **, size_t, unsigned)                                       \
    X(host_free, true, 1, void *)                                                           \
    X(host_register, true, 3, void *, size_t, unsigned)                                     \
    X(host_unregister, true, 1, void *)                                                     \
    X(module_load, true, 5, CUmodule *, const void *, unsigned, CUjit_option *, void **)    \
    X(module_unload, true, 1, CUmodule)                                                     \
    X(function_get, true, 3, CUfunction *, CUmodule, const char *)                          \
    X(limit_set, true, 2, CUlimit, size_t)                                                  \
    X(stream_create, true, 3, CUstream *, unsigned, int)                                    \
    X(stream_destroy, true, 1, CUstream)                                                    \
    X(event_create, true, 2, CUevent *, unsigned)                                           \
    X(event_destroy, true, 1, CUevent)                                                      \
    X(texture_create, true, 4, CUtexObject *, const CUDA_RESOURCE_DESC *,                   \
      const CUDA_TEXTURE_DESC *, const CUDA_RESOURCE_VIEW_DESC *)                           \
    X(texture_destroy, true, 1, CUtexObject)                                                \
    X(exec_create, true, 3, CUgraphExec *, CUgraph, unsigned long long)                     \
    X(exec_destroy, true, 1, CUgraphExec)                                                   \
    X(graph_add_kernel, true, 5, CUgraphNode *, CUgraph, const CUgraphNode *, size_t,       \
      const CUDA_KERNEL_NODE_PARAMS *)                                                      \
    X(exec_set_kernel, false, 3, CUgraphExec, CUgraphNode, const CUDA_KERNEL_NODE_PARAMS *) \
    X(exec_launch, false, 2, CUgraphExec, CUstream)                                         \
    X(capture_begin, false, 2, CUstream, CUstreamCaptureMode)                               \
    X(event_query, false, 1, CUevent)                                                       \
    X(stream_wait_event, false, 3, CUstream, CUevent, unsigned)                             \
    X(copy_dtod, false, 4, CUdeviceptr, CUdeviceptr, size_t, CUstream)

#define INDEX(entry, ...) AT_##entry,
#define COUNTER(entry, prepares, ...) {#entry, prepares, 0, 0},

enum {
    WATCHED(INDEX) AT_launch,
    AT_copy_htod,
    AT_copy_dtoh,
    AT_copy_2d,
    AT_pageable_copy
};

static struct {
    const char *entry;
    bool prepares;
    atomic_llong calls;
    long long calls_at_seal;
} counters[] = {WATCHED(COUNTER) COUNTER(launch, false, ) COUNTER(copy_htod, false, ) COUNTER(
    copy_dtoh, false, ) COUNTER(copy_2d, false, ) COUNTER(pageable_copy, true, )};

static bool watching;

#ifdef FWR_HAVE_CUDA
#include "device/cuda/driver.h"

static fwr_cuda_driver real;

#define PARAMS_1(A) A a
#define PARAMS_2(A, B) PARAMS_1(A), B b
#define PARAMS_3(A, B, C) PARAMS_2(A, B), C c
#define PARAMS_4(A, B, C, D) PARAMS_3(A, B, C), D d
#define PARAMS_5(A, B, C, D, E) PARAMS_4(A, B, C, D), E e
#define ARGS_1 a
#define ARGS_2 a, b
#define ARGS_3 a, b, c
#define ARGS_4 a, b, c, d
#define ARGS_5 a, b, c, d, e

#define WRAPPER(entry, prepares, count, ...)                       \
    static CUresult counted_##entry(PARAMS_##count(__VA_ARGS__)) { \
        counters[AT_##entry].calls++;                              \
        return real.entry(ARGS_##count);                           \
    }

WATCHED(WRAPPER)

static CUresult counted_launch(CUfunction function, unsigned grid_x, unsigned grid_y,
                               unsigned grid_z, unsigned block_x, unsigned block_y,
                               unsigned block_z, unsigned shared, CUstream stream, void **args,
                               void **extra) {
    counters[AT_launch].calls++;
    return real.launch(function, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared, stream,
                       args, extra);
}

static void note_host_memory(const void *pointer) {
    CUpointer_attribute attribute = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
    unsigned type = 0;
    void *value = &type;

    real.pointer_attributes(1, &attribute, &value, (uintptr_t)pointer);
    if (!type)
        counters[AT_pageable_copy].calls++;
}

static CUresult counted_copy_htod(CUdeviceptr to, const void *from, size_t size, CUstream stream) {
    counters[AT_copy_htod].calls++;
    note_host_memory(from);
    return real.copy_htod(to, from, size, stream);
}

static CUresult counted_copy_dtoh(void *to, CUdeviceptr from, size_t size, CUstream stream) {
    counters[AT_copy_dtoh].calls++;
    note_host_memory(to);
    return real.copy_dtoh(to, from, size, stream);
}

static CUresult counted_copy_2d(const CUDA_MEMCPY2D *copy, CUstream stream) {
    counters[AT_copy_2d].calls++;
    if (copy->srcMemoryType == CU_MEMORYTYPE_HOST)
        note_host_memory(copy->srcHost);
    if (copy->dstMemoryType == CU_MEMORYTYPE_HOST)
        note_host_memory(copy->dstHost);
    return real.copy_2d(copy, stream);
}

#define WRAP(entry, ...) fwr_cuda.entry = counted_##entry;

static void wrap_table(void) {
    if (fwr_cuda_driver_load() != FWR_OK)
        return;

    real = fwr_cuda;
    WATCHED(WRAP)
    fwr_cuda.launch = counted_launch;
    fwr_cuda.copy_htod = counted_copy_htod;
    fwr_cuda.copy_dtoh = counted_copy_dtoh;
    fwr_cuda.copy_2d = counted_copy_2d;
}
#else
static void wrap_table(void) {
}
#endif

void test_driver_watch(void) {
    if (!watching && test_on_cuda())
        wrap_table();
    watching = true;
}

int64_t test_driver_calls(const char *entry) {
    assert_true(watching);
    for (int i = 0; i < FWR_COUNT(counters); i++) {
        if (!strcmp(counters[i].entry, entry))
            return counters[i].calls;
    }
    fail_msg("calls of %s are not counted", entry);
    return 0;
}

void test_driver_seal(void) {
    assert_true(watching);
    for (int i = 0; i < FWR_COUNT(counters); i++)
        counters[i].calls_at_seal = counters[i].calls;
}

const char *test_driver_violations(void) {
    const char *text = "";

    for (int i = 0; i < FWR_COUNT(counters); i++) {
        const long long calls = counters[i].calls - counters[i].calls_at_seal;

        if (counters[i].prepares && calls)
            text = test_text("%s%s%lld of %s", text, *text ? ", " : "", calls, counters[i].entry);
    }
    return text;
}

void test_driver_unseal(void) {
    const char *violations = test_driver_violations();

    if (*violations)
        fail_msg("rule 2: the library made calls after the start: %s", violations);
}
