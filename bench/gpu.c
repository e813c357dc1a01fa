/* Opens the CUDA driver, and wraps the calls that baselines make outside their timed loops. */
#include "gpu.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    BLOCK_WIDTH = 32,
    BLOCK_HEIGHT = 8,
};

gpu_driver gpu;

static void *context, *own_stream;
static int (*load_kernel)(void *kernel); /* NULL before CUDA 12.4 */

void gpu_require(int result, const char *call) {
    const char *text = "unknown error";

    if (result == 0)
        return;
    gpu.error_string(result, &text);
    bench_fail("%s: %s (%d)", call, text, result);
}

static void bind_call(void *library, const char *symbol, void *field) {
    void *address = dlsym(library, symbol);

    if (!address)
        bench_fail("the CUDA driver lacks %s", symbol);
    memcpy(field, &address, sizeof address);
}

void gpu_skip_if_absent(void) {
    if (fwr_cuda_device_count() == 0)
        bench_skip("it needs a CUDA GPU: %s", fwr_last_error());
}

void gpu_skip_if_absent_without_driver(void) {
    const pid_t child = fork();
    int status;

    if (child == 0) {
        gpu_skip_if_absent();
        _exit(EXIT_SUCCESS);
    }
    if (child < 0 || waitpid(child, &status, 0) != child || !WIFEXITED(status))
        bench_fail("the process that looks for a GPU did not finish");
    if (WEXITSTATUS(status) != EXIT_SUCCESS)
        _exit(WEXITSTATUS(status));
}

void gpu_open(void) {
    gpu_skip_if_absent();

    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    if (!library)
        bench_fail("%s", dlerror());
#define BIND(field, symbol, types) bind_call(library, symbol, &gpu.field);
    GPU_CALLS(BIND)
    if (dlsym(library, "cuFuncLoad"))
        bind_call(library, "cuFuncLoad", &load_kernel);

    GPU_OK(gpu.primary_retain(&context, 0));
    gpu_make_current();
    own_stream = gpu_stream();
}

void gpu_make_current(void) {
    GPU_OK(gpu.context_set(context));
}

fwr_device *gpu_device(void) {
    gpu_open();
    return bench_open(fwr_device_params(.kind = FWR_DEVICE_CUDA));
}

void *gpu_stream(void) {
    void *stream;

    GPU_OK(gpu.stream_create(&stream, GPU_STREAM_NON_BLOCKING, 0));
    return stream;
}

uint8_t *gpu_alloc(size_t bytes) {
    void *memory;

    GPU_OK(gpu.alloc(&memory, bytes));
    return memory;
}

uint8_t *gpu_alloc_pinned(size_t bytes) {
    void *memory;

    GPU_OK(gpu.host_alloc(&memory, bytes, 0));
    return memory;
}

void *gpu_kernel(const char *name) {
    static void *module;
    void *kernel;

    if (!module)
        GPU_OK(gpu.module_load(&module, bench_kernels, 0, NULL, NULL));
    GPU_OK(gpu.function_get(&kernel, module, name));
    if (load_kernel)
        GPU_OK(load_kernel(kernel));
    return kernel;
}

void gpu_launch(void *kernel, int width, int height, void *stream, void **arguments) {
    const unsigned across = (unsigned)(width + BLOCK_WIDTH - 1) / BLOCK_WIDTH;
    const unsigned down = (unsigned)(height + BLOCK_HEIGHT - 1) / BLOCK_HEIGHT;

    GPU_OK(gpu.launch(kernel, across, down, 1, BLOCK_WIDTH, BLOCK_HEIGHT, 1, 0, stream, arguments,
                      NULL));
}

void gpu_write(void *to, const void *from, size_t bytes) {
    GPU_OK(gpu.upload(to, from, bytes, own_stream));
    GPU_OK(gpu.wait(own_stream));
}

void gpu_read(void *to, const void *from, size_t bytes) {
    GPU_OK(gpu.download(to, from, bytes, own_stream));
    GPU_OK(gpu.wait(own_stream));
}

void gpu_clear(void *memory, size_t bytes) {
    GPU_OK(gpu.fill(memory, 0, bytes, own_stream));
    GPU_OK(gpu.wait(own_stream));
}

double gpu_memory_used(void) {
    size_t available, total;

    GPU_OK(gpu.memory_info(&available, &total));
    return (double)(total - available);
}

/* A fat binary opens with its magic number and version, then the sizes of its header and body. */
size_t gpu_kernels_size(void) {
    struct {
        uint32_t magic;
        uint16_t version, header_size;
        uint64_t body_size;
    } header;

    memcpy(&header, bench_kernels, sizeof header);
    return header.header_size + header.body_size;
}
