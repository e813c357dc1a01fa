/* The fake driver's memory, and its copies, each checked against the block that it touches. */
#include "fake.h"

#include <stdlib.h>
#include <string.h>

#define DEVICE_MEMORY ((size_t)4 << 30)

enum {
    ALIGNMENT = 512,
    PITCH_ALIGNMENT = 32
};

typedef enum block_type {
    ON_DEVICE,
    PINNED,
    REGISTERED
} block_type;

typedef struct block {
    fake_object object;
    block_type type;
    uintptr_t start; /* as the caller sees it */
    size_t size;
} block;

static size_t device_bytes;

/* A block that has a byte of this range. */
static block *find_block(uintptr_t start, size_t size) {
    for (fake_object *object = fake_objects[FAKE_BLOCK]; object; object = object->next) {
        block *b = (block *)object;

        if (start < b->start + b->size && b->start < start + size)
            return b;
    }
    return NULL;
}

static CUresult add_block(block_type type, size_t size, uintptr_t *start) {
    if (size == 0)
        return CUDA_ERROR_INVALID_VALUE;
    if (size > DEVICE_MEMORY - (type == ON_DEVICE ? device_bytes : 0))
        return CUDA_ERROR_OUT_OF_MEMORY;

    block *b = fake_create(FAKE_BLOCK, sizeof *b);
    if (!b)
        return CUDA_ERROR_OUT_OF_MEMORY;

    if (type != REGISTERED) {
        void *bytes;

        if (posix_memalign(&bytes, ALIGNMENT, size))
            fake_abort("out of host memory");
        memset(bytes, 0xCD, size);
        *start = (uintptr_t)bytes | (type == ON_DEVICE ? FAKE_DEVICE_BIT : 0);
    }
    device_bytes += type == ON_DEVICE ? size : 0;
    *b = (block){b->object, type, *start, size};
    return CUDA_SUCCESS;
}

static CUresult remove_block(block_type type, uintptr_t start, const char *call) {
    fake_stall();

    block *b = find_block(start, 1);
    if (!b || b->start != start || b->type != type)
        fake_abort("%s was given %p, which is not the start of such a block", call, (void *)start);

    fake_unregister(FAKE_BLOCK, b, call);
    device_bytes -= type == ON_DEVICE ? b->size : 0;
    if (type != REGISTERED)
        free(fake_host_pointer((void *)start));
    free(b);
    return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice device) {
    (void)device;
    *bytes = DEVICE_MEMORY;
    return CUDA_SUCCESS;
}

CUresult cuMemGetInfo(size_t *available, size_t *total) {
    FAKE_IN_CONTEXT();
    *available = DEVICE_MEMORY - device_bytes;
    *total = DEVICE_MEMORY;
    return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t size) {
    FAKE_IN_CONTEXT();
    uintptr_t start = 0;
    const CUresult result = add_block(ON_DEVICE, size, &start);

    *address = start;
    return result;
}

CUresult cuMemFree(CUdeviceptr address) {
    FAKE_IN_CONTEXT();
    return remove_block(ON_DEVICE, address, __func__);
}

CUresult cuMemHostAlloc(void **address, size_t size, unsigned flags) {
    FAKE_IN_CONTEXT();
    uintptr_t start = 0;
    const CUresult result = add_block(PINNED, size, &start);

    (void)flags;
    *address = (void *)start;
    return result;
}

CUresult cuMemFreeHost(void *address) {
    FAKE_IN_CONTEXT();
    return remove_block(PINNED, (uintptr_t)address, __func__);
}

CUresult cuMemHostRegister(void *address, size_t size, unsigned flags) {
    FAKE_IN_CONTEXT();
    uintptr_t start = (uintptr_t)address;

    (void)flags;
    if (find_block(start, size))
        return CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED;
    return add_block(REGISTERED, size, &start);
}

CUresult cuMemHostUnregister(void *address) {
    FAKE_IN_CONTEXT();
    return remove_block(REGISTERED, (uintptr_t)address, __func__);
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute *attributes, void **values,
                                CUdeviceptr address) {
    FAKE_LOCKED();
    const block *b = find_block(address, 1);

    for (unsigned i = 0; i < count; i++) {
        if (attributes[i] == CU_POINTER_ATTRIBUTE_RANGE_START_ADDR)
            *(CUdeviceptr *)values[i] = b ? b->start : 0;
        else if (attributes[i] == CU_POINTER_ATTRIBUTE_RANGE_SIZE)
            *(size_t *)values[i] = b ? b->size : 0;
        else if (attributes[i] != CU_POINTER_ATTRIBUTE_MEMORY_TYPE)
            return CUDA_ERROR_INVALID_VALUE;
        else if (b)
            *(unsigned *)values[i] =
                b->type == ON_DEVICE ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST;
        else
            *(unsigned *)values[i] = 0;
    }
    return CUDA_SUCCESS;
}

/* Returns where the bytes are, and notes whether they are pageable. */
static char *check_range(CUmemorytype type, uintptr_t start, size_t size, bool *pageable) {
    const block *b = find_block(start, size);
    const char *side = type == CU_MEMORYTYPE_DEVICE ? "device" : "host";

    if ((type == CU_MEMORYTYPE_DEVICE) != ((start & FAKE_DEVICE_BIT) != 0) || !start)
        fake_abort("%p was given as %s memory, which it is not", (void *)start, side);
    if (!b && type == CU_MEMORYTYPE_HOST)
        *pageable = true;
    else if (!b || start < b->start || start + size > b->start + b->size)
        fake_abort("%zu bytes at %p are not within one block of %s memory", size, (void *)start,
                   side);
    return fake_host_pointer((void *)start);
}

CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D *copy, CUstream stream) {
    FAKE_IN_CONTEXT();
    fake_work work = {.type = WORK_COPY,
                      .to_stride = copy->dstPitch,
                      .from_stride = copy->srcPitch,
                      .bytes = copy->WidthInBytes,
                      .rows = copy->Height};
    bool pageable = false;

    if (work.bytes == 0 || work.rows == 0)
        return CUDA_SUCCESS;
    if (work.to_stride < work.bytes || work.from_stride < work.bytes)
        return CUDA_ERROR_INVALID_VALUE;

    work.to = check_range(copy->dstMemoryType,
                          copy->dstMemoryType == CU_MEMORYTYPE_HOST ? (uintptr_t)copy->dstHost
                                                                    : copy->dstDevice,
                          (work.rows - 1) * work.to_stride + work.bytes, &pageable);
    work.from = check_range(copy->srcMemoryType,
                            copy->srcMemoryType == CU_MEMORYTYPE_HOST ? (uintptr_t)copy->srcHost
                                                                      : copy->srcDevice,
                            (work.rows - 1) * work.from_stride + work.bytes, &pageable);

    const CUresult result = fake_queue(stream, &work);
    return result == CUDA_SUCCESS && pageable ? fake_stream_wait(stream) : result;
}

static CUresult copy_linear(CUmemorytype to_type, uintptr_t to, CUmemorytype from_type,
                            uintptr_t from, size_t size, CUstream stream) {
    const CUDA_MEMCPY2D copy = {.srcMemoryType = from_type,
                                .srcHost = (void *)from,
                                .srcDevice = from,
                                .srcPitch = size,
                                .dstMemoryType = to_type,
                                .dstHost = (void *)to,
                                .dstDevice = to,
                                .dstPitch = size,
                                .WidthInBytes = size,
                                .Height = 1};

    return cuMemcpy2DAsync(&copy, stream);
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t size, CUstream stream) {
    return copy_linear(CU_MEMORYTYPE_DEVICE, to, CU_MEMORYTYPE_HOST, (uintptr_t)from, size, stream);
}

CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t size, CUstream stream) {
    return copy_linear(CU_MEMORYTYPE_HOST, (uintptr_t)to, CU_MEMORYTYPE_DEVICE, from, size, stream);
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
    return copy_linear(CU_MEMORYTYPE_DEVICE, to, CU_MEMORYTYPE_DEVICE, from, size, stream);
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t size, CUstream stream) {
    FAKE_IN_CONTEXT();
    fake_work work = {.type = WORK_FILL, .bytes = size, .value = value};
    bool pageable;

    if (size == 0)
        return CUDA_SUCCESS;
    work.to = check_range(CU_MEMORYTYPE_DEVICE, to, size, &pageable);
    return fake_queue(stream, &work);
}

CUresult cuTexObjectCreate(CUtexObject *texture, const CUDA_RESOURCE_DESC *plane,
                           const CUDA_TEXTURE_DESC *sampling, const CUDA_RESOURCE_VIEW_DESC *view) {
    FAKE_IN_CONTEXT();
    const size_t channels = plane->res.pitch2D.numChannels,
                 stride = plane->res.pitch2D.pitchInBytes;
    const size_t row = plane->res.pitch2D.width * channels *
                       (plane->res.pitch2D.format == CU_AD_FORMAT_UNSIGNED_INT16 ? 2 : 1);
    bool pageable;

    if (!sampling || view || plane->res.pitch2D.devPtr % ALIGNMENT || stride % PITCH_ALIGNMENT ||
        row == 0 || row > stride || channels == 3 || plane->res.pitch2D.height == 0)
        return CUDA_ERROR_INVALID_VALUE;
    check_range(CU_MEMORYTYPE_DEVICE, plane->res.pitch2D.devPtr,
                (plane->res.pitch2D.height - 1) * stride + row, &pageable);

    *texture = (uintptr_t)fake_create(FAKE_TEXTURE, sizeof(fake_object));
    return *texture ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuTexObjectDestroy(CUtexObject texture) {
    FAKE_IN_CONTEXT();
    fake_unregister(FAKE_TEXTURE, (void *)(uintptr_t)texture, __func__);
    free((void *)(uintptr_t)texture);
    return CUDA_SUCCESS;
}
