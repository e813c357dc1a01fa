/* Images and semaphores of a graphics API, as CUDA's external memory and semaphores. */
#include "device/interop.h"
#include "device/cuda/context.h"

#include <stdlib.h>
#include <string.h>

struct fwr_import {
    fwr_format format;
    CUexternalMemory memory;
    CUmipmappedArray mipmap;
    CUarray array;
    CUexternalSemaphore semaphore;
};

#define IS_BOUND(field, symbol, types) &&fwr_cuda.field

static fwr_status gpu_uuid(fwr_device *device, unsigned char uuid[16]) {
    CUuuid id;

    if (!(true FWR_CUDA_INTEROP_CALLS(IS_BOUND)))
        return fwr_fail(FWR_ERR_UNSUPPORTED, "this CUDA driver cannot import external memory");
    FWR_TRY(fwr_cuda_check(fwr_cuda.device_uuid(&id, ((fwr_cuda_device *)device)->gpu),
                           "cuDeviceGetUuid"));
    memcpy(uuid, id.bytes, sizeof id.bytes);
    return FWR_OK;
}

static fwr_status import_image(fwr_import *import, fwr_export *exported) {
    const CUDA_EXTERNAL_MEMORY_HANDLE_DESC memory = {.type =
                                                         CU_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD,
                                                     .handle.fd = (int)exported->memory,
                                                     .size = exported->memory_size,
                                                     .flags = CUDA_EXTERNAL_MEMORY_DEDICATED};
    const CUDA_EXTERNAL_MEMORY_MIPMAPPED_ARRAY_DESC array = {
        .arrayDesc = {.Width = (size_t)import->format.width,
                      .Height = (size_t)import->format.height,
                      .Format = CU_AD_FORMAT_UNSIGNED_INT8,
                      .NumChannels =
                          (unsigned)fwr_layout_of(import->format.pixel)->plane[0].element_bytes,
                      .Flags = exported->render_target ? CUDA_ARRAY3D_COLOR_ATTACHMENT : 0},
        .numLevels = 1};

    FWR_TRY(
        fwr_cuda_check(fwr_cuda.memory_import(&import->memory, &memory), "cuImportExternalMemory"));
    exported->memory = -1;
    FWR_TRY(fwr_cuda_check(fwr_cuda.mipmap_map(&import->mipmap, import->memory, &array),
                           "cuExternalMemoryGetMappedMipmappedArray"));
    return fwr_cuda_check(fwr_cuda.mipmap_level(&import->array, import->mipmap, 0),
                          "cuMipmappedArrayGetLevel");
}

static fwr_status import_semaphore(fwr_import *import, fwr_export *exported) {
    const CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC semaphore = {
        .type = CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_TIMELINE_SEMAPHORE_FD,
        .handle.fd = (int)exported->semaphore};

    FWR_TRY(fwr_cuda_check(fwr_cuda.semaphore_import(&import->semaphore, &semaphore),
                           "cuImportExternalSemaphore"));
    exported->semaphore = -1;
    return FWR_OK;
}

static fwr_status import_surface(fwr_device *device, const fwr_format *format, fwr_export *exported,
                                 fwr_import **result) {
    fwr_import *import = *result = calloc(1, sizeof *import);
    if (!import)
        return fwr_out_of_memory();
    import->format = *format;

    const bool entered = fwr_cuda_enter(device);
    fwr_status status = import_image(import, exported);
    if (status == FWR_OK)
        status = import_semaphore(import, exported);
    fwr_cuda_leave(entered);
    return status;
}

static void destroy_import(fwr_device *device, fwr_import *import) {
    const bool entered = fwr_cuda_enter(device);

    if (import->semaphore)
        fwr_cuda.semaphore_destroy(import->semaphore);
    if (import->mipmap)
        fwr_cuda.mipmap_destroy(import->mipmap);
    if (import->memory)
        fwr_cuda.memory_destroy(import->memory);
    fwr_cuda_leave(entered);
    free(import);
}

static fwr_status queue_copy(CUstream stream, const fwr_import *import, const CUDA_MEMCPY2D *copy,
                             uint64_t reached) {
    const CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS wait = {.params.fence.value = reached};
    const CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS signal = {.params.fence.value = reached + 1};

    /* The wait is already satisfied; it is needed to make the other API's writes visible. */
    FWR_TRY(fwr_cuda_check(fwr_cuda.semaphore_wait(&import->semaphore, &wait, 1, stream),
                           "cuWaitExternalSemaphoresAsync"));
    FWR_TRY(fwr_cuda_check(fwr_cuda.copy_2d(copy, stream), "cuMemcpy2DAsync"));
    return fwr_cuda_check(fwr_cuda.semaphore_signal(&import->semaphore, &signal, 1, stream),
                          "cuSignalExternalSemaphoresAsync");
}

static fwr_status copy_surface(fwr_device *device, fwr_stream *stream, const fwr_import *import,
                               const fwr_image *frame, bool into_frame, uint64_t reached) {
    CUDA_MEMCPY2D copy = {.srcMemoryType = into_frame ? CU_MEMORYTYPE_ARRAY : CU_MEMORYTYPE_DEVICE,
                          .dstMemoryType = into_frame ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_ARRAY,
                          .WidthInBytes = fwr_plane_row_bytes(&import->format, 0),
                          .Height = (size_t)import->format.height};

    *(into_frame ? &copy.srcArray : &copy.dstArray) = import->array;
    *(into_frame ? &copy.dstDevice : &copy.srcDevice) = fwr_cuda_address(frame->data[0]);
    *(into_frame ? &copy.dstPitch : &copy.srcPitch) = (size_t)frame->stride[0];

    const bool entered = fwr_cuda_enter(device);
    const fwr_status status = queue_copy((CUstream)stream, import, &copy, reached);
    fwr_cuda_leave(entered);
    return status;
}

const fwr_interop_ops fwr_cuda_interop = {gpu_uuid, import_surface, destroy_import, copy_surface};
