/* The CUDA driver API, for baselines and for access to frames in device memory.
 *
 * It is loaded at run time, so that the program starts on any machine. The few types that it needs
 * are declared here, so that the program also builds without the toolkit. */
#ifndef BENCH_GPU_H
#define BENCH_GPU_H

#include "harness.h"

#define GPU_STREAM_NON_BLOCKING 1 /* the flag that gpu_stream() gives */

/* X(field, symbol, parameter types). Handles and device addresses are pointers. */
#define GPU_CALLS(X)                                                                         \
    X(error_string, "cuGetErrorString", (int, const char **))                                \
    X(attribute, "cuDeviceGetAttribute", (int *, int, int))                                  \
    X(primary_retain, "cuDevicePrimaryCtxRetain", (void **, int))                            \
    X(context_set, "cuCtxSetCurrent", (void *))                                              \
    X(memory_info, "cuMemGetInfo_v2", (size_t *, size_t *))                                  \
    X(alloc, "cuMemAlloc_v2", (void **, size_t))                                             \
    X(host_alloc, "cuMemHostAlloc", (void **, size_t, unsigned))                             \
    X(pin, "cuMemHostRegister_v2", (void *, size_t, unsigned))                               \
    X(unpin, "cuMemHostUnregister", (void *))                                                \
    X(upload, "cuMemcpyHtoDAsync_v2", (void *, const void *, size_t, void *))                \
    X(download, "cuMemcpyDtoHAsync_v2", (void *, const void *, size_t, void *))              \
    X(copy, "cuMemcpyDtoDAsync_v2", (void *, const void *, size_t, void *))                  \
    X(fill, "cuMemsetD8Async", (void *, unsigned char, size_t, void *))                      \
    X(stream_create, "cuStreamCreateWithPriority", (void **, unsigned, int))                 \
    X(wait, "cuStreamSynchronize", (void *))                                                 \
    X(module_load, "cuModuleLoadDataEx", (void **, const void *, unsigned, int *, void **))  \
    X(function_get, "cuModuleGetFunction", (void **, void *, const char *))                  \
    X(launch, "cuLaunchKernel",                                                              \
      (void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void *, \
       void **, void **))

/* NOLINTNEXTLINE(bugprone-macro-parentheses): the arguments are parts of a declaration. */
#define GPU_FIELD(field, symbol, types) int(*field) types;

typedef struct gpu_driver {
    GPU_CALLS(GPU_FIELD)
} gpu_driver;

extern gpu_driver gpu;

#define GPU_OK(call) gpu_require(call, #call)
void gpu_require(int result, const char *call);

/* Skips the benchmark if there is no GPU. */
void gpu_skip_if_absent(void);

/* The same, but asks in another process. A process that has the driver open keeps the GPU
 * initialised, which can shorten the start-up of the commands that it times. */
void gpu_skip_if_absent_without_driver(void);

/* Skips likewise, and then retains the first GPU's primary context, which frameweir uses too, and
 * makes it current on this thread. */
void gpu_open(void);

/* The same, and then opens that GPU for frameweir. */
fwr_device *gpu_device(void);

/* Makes that context current on another thread. */
void gpu_make_current(void);

/* What these create lasts until the process ends. */
void *gpu_stream(void);
uint8_t *gpu_alloc(size_t bytes);
uint8_t *gpu_alloc_pinned(size_t bytes);
void *gpu_kernel(const char *name); /* of kernels.cu */

/* Queues a kernel with a thread for each pixel. */
void gpu_launch(void *kernel, int width, int height, void *stream, void **arguments);

/* These are synchronous. */
void gpu_write(void *to, const void *from, size_t bytes);
void gpu_read(void *to, const void *from, size_t bytes);
void gpu_clear(void *memory, size_t bytes);

/* In bytes, by all processes. */
double gpu_memory_used(void);

/* kernels.cu as a fat binary. */
extern const unsigned char bench_kernels[];
size_t gpu_kernels_size(void);

#endif
