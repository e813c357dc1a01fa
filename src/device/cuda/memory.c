/* Memory on the CUDA device: blocks, pinning, copies and textures. */
#include "base/arith.h"
#include "base/os/sysinfo.h"
#include "device/cuda/context.h"

static void cuda_free(fwr_device *device, fwr_memory memory, void *block) {
    if (!block || atomic_load(&device->abandoned))
        return;

    const bool entered = fwr_cuda_enter(device);
    if (memory == FWR_MEMORY_HOST)
        fwr_cuda.host_free(block);
    else
        fwr_cuda.free(fwr_cuda_address(block));
    fwr_cuda_leave(entered);
}

static fwr_status cuda_alloc(fwr_device *device, fwr_memory memory, size_t size, void **block) {
    const bool on_host = memory == FWR_MEMORY_HOST;
    const size_t padded = FWR_MAX(size, FWR_PLANE_ALIGN);
    const bool entered = fwr_cuda_enter(device);
    CUdeviceptr address = 0;
    void *start = NULL;

    const fwr_status status =
        on_host ? fwr_cuda_leave_with(entered,
                                      fwr_cuda.host_alloc(&start, padded, CU_MEMHOSTALLOC_PORTABLE),
                                      "cuMemHostAlloc")
                : fwr_cuda_leave_with(entered, fwr_cuda.alloc(&address, padded), "cuMemAlloc");
    *block = NULL;
    if (status != FWR_OK)
        return fwr_fail(status, "cannot allocate %zu bytes of %s memory: %s", size,
                        on_host ? "pinned" : "device", fwr_last_error());
    if (!on_host)
        start = (void *)(uintptr_t)address;

    /* Drivers align blocks as textures need, which is more than they promise. */
    if ((uintptr_t)start % FWR_PLANE_ALIGN) {
        cuda_free(device, memory, start);
        return fwr_fail(FWR_ERR_UNSUPPORTED, "this driver does not align memory to %d bytes",
                        FWR_PLANE_ALIGN);
    }
    *block = start;
    return FWR_OK;
}

static fwr_status cuda_free_memory(fwr_device *device, size_t *bytes) {
    /* On an integrated GPU the driver counts the page cache as used. */
    if (device->info.integrated && fwr_host_available_memory(bytes))
        return FWR_OK;

    const bool entered = fwr_cuda_enter(device);
    size_t total;

    return fwr_cuda_leave_with(entered, fwr_cuda.memory_info(bytes, &total), "cuMemGetInfo");
}

/* Waits for what was just queued on the setup stream. The driver's synchronous memcpy and memset
 * would not do: they wait for the application's default stream, and may return before they are
 * complete. */
static fwr_status synchronize_setup(fwr_device *device, bool entered, CUresult queued,
                                    const char *call) {
    return fwr_cuda_leave_with(
        entered,
        queued == CUDA_SUCCESS ? fwr_cuda.stream_wait(fwr_cuda_setup_stream(device)) : queued,
        call);
}

static fwr_status cuda_write(fwr_device *device, void *to, const void *from, size_t size) {
    const bool entered = fwr_cuda_enter(device);

    return synchronize_setup(
        device, entered,
        fwr_cuda.copy_htod(fwr_cuda_address(to), from, size, fwr_cuda_setup_stream(device)),
        "cuMemcpyHtoDAsync");
}

static fwr_status cuda_clear(fwr_device *device, void *block, size_t size) {
    const bool entered = fwr_cuda_enter(device);

    return synchronize_setup(
        device, entered,
        fwr_cuda.fill(fwr_cuda_address(block), 0, size, fwr_cuda_setup_stream(device)),
        "cuMemsetD8Async");
}

/* Zero for memory that the driver does not know. */
static unsigned memory_type(const void *pointer) {
    CUpointer_attribute attribute = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
    unsigned type = 0;
    void *value = &type;

    fwr_cuda.pointer_attributes(1, &attribute, &value, fwr_cuda_address(pointer));
    return type;
}

static fwr_status pin_range(void *start, size_t size, bool *pinned) {
    const unsigned first = memory_type(start), last = memory_type((char *)start + size - 1);

    if (first == CU_MEMORYTYPE_HOST && last == CU_MEMORYTYPE_HOST)
        return FWR_OK;
    if (first == CU_MEMORYTYPE_DEVICE)
        return fwr_fail(FWR_ERR_USAGE, "it is device memory; give host memory");
    if (first || last)
        return fwr_fail(FWR_ERR_USAGE, "a part of it is pinned already; pin all of it or none");

    FWR_TRY(fwr_cuda_check(fwr_cuda.host_register(start, size, CU_MEMHOSTREGISTER_PORTABLE),
                           "cuMemHostRegister"));
    *pinned = true;
    return FWR_OK;
}

static fwr_status cuda_pin(fwr_device *device, void *start, size_t size, bool *pinned) {
    const bool entered = fwr_cuda_enter(device);

    *pinned = false;
    const fwr_status status = pin_range(start, size, pinned);
    fwr_cuda_leave(entered);
    if (status != FWR_OK)
        return fwr_fail(status, "cannot pin %zu bytes at %p: %s", size, start, fwr_last_error());
    return FWR_OK;
}

static void cuda_unpin(fwr_device *device, void *start) {
    const bool entered = fwr_cuda_enter(device);

    fwr_cuda.host_unregister(start);
    fwr_cuda_leave(entered);
}

static CUmemorytype type_of(fwr_memory memory) {
    return memory == FWR_MEMORY_HOST ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
}

static CUresult copy_2d(const fwr_copy *copy, CUstream stream) {
    const CUDA_MEMCPY2D rows = {.srcMemoryType = type_of(copy->from_memory),
                                .srcHost = copy->from,
                                .srcDevice = fwr_cuda_address(copy->from),
                                .srcPitch = FWR_MAX(copy->from_stride, copy->bytes),
                                .dstMemoryType = type_of(copy->to_memory),
                                .dstHost = copy->to,
                                .dstDevice = fwr_cuda_address(copy->to),
                                .dstPitch = FWR_MAX(copy->to_stride, copy->bytes),
                                .WidthInBytes = copy->bytes,
                                .Height = copy->rows};

    return fwr_cuda.copy_2d(&rows, stream);
}

static fwr_status cuda_copy(fwr_device *device, fwr_stream *handle, const fwr_copy *copy) {
    const bool from_host = copy->from_memory == FWR_MEMORY_HOST,
               to_host = copy->to_memory == FWR_MEMORY_HOST;
    const bool contiguous =
        copy->rows == 1 || (copy->to_stride == copy->bytes && copy->from_stride == copy->bytes);
    const CUdeviceptr to = fwr_cuda_address(copy->to), from = fwr_cuda_address(copy->from);
    const size_t size = copy->bytes * copy->rows;
    CUstream stream = (CUstream)handle;
    const bool entered = fwr_cuda_enter(device);

    if (!contiguous || (from_host && to_host))
        return fwr_cuda_leave_with(entered, copy_2d(copy, stream), "cuMemcpy2DAsync");
    if (from_host)
        return fwr_cuda_leave_with(entered, fwr_cuda.copy_htod(to, copy->from, size, stream),
                                   "cuMemcpyHtoDAsync");
    if (to_host)
        return fwr_cuda_leave_with(entered, fwr_cuda.copy_dtoh(copy->to, from, size, stream),
                                   "cuMemcpyDtoHAsync");
    return fwr_cuda_leave_with(entered, fwr_cuda.copy_dtod(to, from, size, stream),
                               "cuMemcpyDtoDAsync");
}

static fwr_status cuda_texture_create(fwr_device *device, const fwr_texture_desc *desc,
                                      uint64_t *texture) {
    CUDA_RESOURCE_DESC plane = {.resType = CU_RESOURCE_TYPE_PITCH2D, .res.reserved = {{0}}};
    const CUDA_TEXTURE_DESC sampling = {.addressMode = {CU_TR_ADDRESS_MODE_CLAMP,
                                                        CU_TR_ADDRESS_MODE_CLAMP,
                                                        CU_TR_ADDRESS_MODE_CLAMP},
                                        .filterMode = CU_TR_FILTER_MODE_LINEAR};
    CUtexObject object = 0;

    plane.res.pitch2D.devPtr = fwr_cuda_address(desc->data);
    plane.res.pitch2D.format =
        desc->channel_bytes == 2 ? CU_AD_FORMAT_UNSIGNED_INT16 : CU_AD_FORMAT_UNSIGNED_INT8;
    plane.res.pitch2D.numChannels = (unsigned)desc->channels;
    plane.res.pitch2D.width = (size_t)desc->width;
    plane.res.pitch2D.height = (size_t)desc->height;
    plane.res.pitch2D.pitchInBytes = desc->stride;

    const bool entered = fwr_cuda_enter(device);
    const fwr_status status = fwr_cuda_leave_with(
        entered, fwr_cuda.texture_create(&object, &plane, &sampling, NULL), "cuTexObjectCreate");
    *texture = object;
    if (status != FWR_OK)
        return fwr_fail(status, "cannot sample the %dx%d plane at %p with a stride of %zu: %s",
                        desc->width, desc->height, desc->data, desc->stride, fwr_last_error());
    return FWR_OK;
}

static void cuda_texture_destroy(fwr_device *device, uint64_t texture) {
    if (!texture)
        return;

    const bool entered = fwr_cuda_enter(device);
    fwr_cuda.texture_destroy(texture);
    fwr_cuda_leave(entered);
}

void fwr_cuda_memory_ops(fwr_device_ops *ops) {
    ops->alloc = cuda_alloc;
    ops->free = cuda_free;
    ops->free_memory = cuda_free_memory;
    ops->write = cuda_write;
    ops->clear = cuda_clear;
    ops->pin = cuda_pin;
    ops->unpin = cuda_unpin;
    ops->copy = cuda_copy;
    ops->texture_create = cuda_texture_create;
    ops->texture_destroy = cuda_texture_destroy;
}
