/* Loads the release of nvJPEG whose header the build had, and translates its types. */
#include "codec/jpeg/library.h"

#include "base/arith.h"
#include "base/error.h"
#include "base/os/dynlib.h"
#include "base/os/thread.h"

#include <stdio.h>
#include <string.h>

#define BINDING(name) {"nvjpeg" #name, (void *)&fwr_nvjpeg.name},

struct fwr_nvjpeg_calls fwr_nvjpeg;

static const struct {
    const char *symbol;
    void *pointer;
} bindings[] = {FWR_NVJPEG_CALLS(BINDING)};

static fwr_once load_once = FWR_ONCE_INIT;
static bool loaded;

static bool try_library(const char *folder) {
    char name[64];

    snprintf(name, sizeof name, "%slibnvjpeg.so.%d", folder, NVJPEG_VER_MAJOR);
    void *library = fwr_dynlib_open(name);

    for (int i = 0; library && i < FWR_COUNT(bindings); i++) {
        void *address = fwr_dynlib_symbol(library, bindings[i].symbol);

        if (!address)
            return false;
        memcpy(bindings[i].pointer, &address, sizeof address);
    }
    return library != NULL;
}

static void load(void) {
    loaded = try_library("") || try_library("/usr/local/cuda/lib64/");
}

static int allocate(fwr_device *device, fwr_memory memory, void **block, size_t size) {
    *block = NULL;
    return size && device->uncached_ops->alloc(device, memory, size, block) != FWR_OK;
}

/* Freeing waits for every stream, so it needs no ordering after the one that it is given. */
static int release(fwr_device *device, fwr_memory memory, void *block) {
    if (block)
        device->uncached_ops->free(device, memory, block);
    return 0;
}

static int allocate_device(void *device, void **block, size_t size, cudaStream_t stream) {
    (void)stream;
    return allocate(device, FWR_MEMORY_DEVICE, block, size);
}

static int allocate_pinned(void *device, void **block, size_t size, cudaStream_t stream) {
    (void)stream;
    return allocate(device, FWR_MEMORY_HOST, block, size);
}

static int free_device(void *device, void *block, size_t size, cudaStream_t stream) {
    (void)size, (void)stream;
    return release(device, FWR_MEMORY_DEVICE, block);
}

static int free_pinned(void *device, void *block, size_t size, cudaStream_t stream) {
    (void)size, (void)stream;
    return release(device, FWR_MEMORY_HOST, block);
}

fwr_status fwr_nvjpeg_open(fwr_device *device, nvjpegBackend_t backend, nvjpegHandle_t *handle) {
    nvjpegDevAllocatorV2_t on_device = {allocate_device, free_device, device};
    nvjpegPinnedAllocatorV2_t pinned = {allocate_pinned, free_pinned, device};
    nvjpegHandle_t created = NULL;

    fwr_call_once(&load_once, load);
    if (!loaded)
        return fwr_fail(FWR_ERR_UNSUPPORTED,
                        "nvJPEG is not installed (put the folder of libnvjpeg.so.%d in "
                        "LD_LIBRARY_PATH)",
                        NVJPEG_VER_MAJOR);
    FWR_TRY(FWR_NVJPEG(CreateExV2, backend, &on_device, &pinned, NVJPEG_FLAGS_DEFAULT, &created));
    *handle = created;
    return FWR_OK;
}

fwr_status fwr_nvjpeg_check(nvjpegStatus_t code, const char *call) {
    switch (code) {
    case NVJPEG_STATUS_SUCCESS:
        return FWR_OK;
    case NVJPEG_STATUS_ALLOCATOR_FAILURE:
        return fwr_fail(FWR_ERR_MEMORY, "%s ran out of memory", call);
    case NVJPEG_STATUS_ARCH_MISMATCH:
    case NVJPEG_STATUS_IMPLEMENTATION_NOT_SUPPORTED:
        return fwr_fail(FWR_ERR_UNSUPPORTED, "%s does not support this GPU", call);
    default:
        return fwr_fail(FWR_ERR_DEVICE, "%s failed with status %d", call, (int)code);
    }
}

nvjpegImage_t fwr_nvjpeg_image(const fwr_image *image, const fwr_format *format) {
    nvjpegImage_t planes = {0};

    for (int i = 0; i < fwr_layout_of(format->pixel)->planes; i++) {
        planes.channel[i] = image->data[i];
        planes.pitch[i] = (size_t)image->stride[i];
    }
    return planes;
}
