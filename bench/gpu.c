/* Opens the CUDA driver, and wraps the calls that baselines make outside their timed loops. */
#include "gpu.h"

#include <dlfcn.h>
#include <string.h>

enum {
    BLOCK_WIDTH = 32,
    BLOCK_HEIGHT = 8,
};

card_driver card;

static void *own_stream;
static int (*load_kernel)(void *kernel); /* NULL before CUDA 12.4 */

void card_require(int result, const char *call) {
    const char *text = "unknown error";

    if (result == 0)
        return;
    card.error_string(result, &text);
    bench_fail("%s: %s (%d)", call, text, result);
}

static void bind_call(void *library, const char *symbol, void *field) {
    void *address = dlsym(library, symbol);

    if (!address)
        bench_fail("the CUDA driver lacks %s", symbol);
    memcpy(field, &address, sizeof address);
}

void card_need(void) {
    if (fwr_cuda_device_count() == 0)
        bench_skip("it needs a CUDA card: %s", fwr_last_error());
}

void card_open(void) {
    void *context;

    card_need();

    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    if (!library)
        bench_fail("%s", dlerror());
#define BIND(field, symbol, types) bind_call(library, symbol, &card.field);
    CARD_CALLS(BIND)
    if (dlsym(library, "cuFuncLoad"))
        bind_call(library, "cuFuncLoad", &load_kernel);

    CARD_OK(card.primary_retain(&context, 0));
    CARD_OK(card.context_set(context));
    own_stream = card_stream();
}

fwr_device *card_device(void) {
    card_open();
    return bench_open(fwr_device_params(.kind = FWR_DEVICE_CUDA));
}

void *card_stream(void) {
    void *stream;

    CARD_OK(card.stream_create(&stream, CARD_STREAM_NON_BLOCKING, 0));
    return stream;
}

uint8_t *card_alloc(size_t bytes) {
    void *memory;

    CARD_OK(card.alloc(&memory, bytes));
    return memory;
}

uint8_t *card_alloc_pinned(size_t bytes) {
    void *memory;

    CARD_OK(card.host_alloc(&memory, bytes, 0));
    return memory;
}

void *card_kernel(const char *name) {
    static void *module;
    void *kernel;

    if (!module)
        CARD_OK(card.module_load(&module, bench_kernels, 0, NULL, NULL));
    CARD_OK(card.function_get(&kernel, module, name));
    if (load_kernel)
        CARD_OK(load_kernel(kernel));
    return kernel;
}

void card_launch(void *kernel, int width, int height, void *stream, void **arguments) {
    const unsigned across = (unsigned)(width + BLOCK_WIDTH - 1) / BLOCK_WIDTH;
    const unsigned down = (unsigned)(height + BLOCK_HEIGHT - 1) / BLOCK_HEIGHT;

    CARD_OK(card.launch(kernel, across, down, 1, BLOCK_WIDTH, BLOCK_HEIGHT, 1, 0, stream, arguments,
                        NULL));
}

void card_write(void *to, const void *from, size_t bytes) {
    CARD_OK(card.upload(to, from, bytes, own_stream));
    CARD_OK(card.wait(own_stream));
}

void card_read(void *to, const void *from, size_t bytes) {
    CARD_OK(card.download(to, from, bytes, own_stream));
    CARD_OK(card.wait(own_stream));
}

void card_clear(void *memory, size_t bytes) {
    CARD_OK(card.fill(memory, 0, bytes, own_stream));
    CARD_OK(card.wait(own_stream));
}

double card_memory_used(void) {
    size_t available, total;

    CARD_OK(card.memory_info(&available, &total));
    return (double)(total - available);
}

/* A fat binary opens with its magic number and version, then the sizes of its header and body. */
size_t card_kernels_size(void) {
    struct {
        uint32_t magic;
        uint16_t version, header_size;
        uint64_t body_size;
    } header;

    memcpy(&header, bench_kernels, sizeof header);
    return header.header_size + header.body_size;
}
