/* Has a device build a warp: the CPU with its thread pool, CUDA with two launches. */
#include "rig/warp/build.h"
#include "base/error.h"
#include "stages/stitch/warp/stitcher.h"

#include <string.h>

extern const unsigned char fwr_stitch_build_kernels[];

enum {
    BLOCK_THREADS = 64,
    TILES_PER_SLICE = 8
};

/* What building needs on the CUDA device. */
typedef struct workshop {
    fwr_module *module;
    fwr_function *function, *hinter;
    fwr_stream *stream;
    fwr_fence *fence;
    fwr_geometry_arrays arrays;
    void *header; /* pinned */
    fwr_hint_args hint_job;
} workshop;

fwr_status fwr_geometry_arrays_upload(fwr_device *device, const fwr_geometry *geometry,
                                      fwr_geometry_arrays *arrays) {
    if (geometry->mask_floats)
        FWR_TRY(fwr_device_upload(device, geometry->mask_data,
                                  (size_t)geometry->mask_floats * sizeof(float),
                                  &arrays->mask_data));
    return fwr_device_upload(device, geometry->lenses,
                             (size_t)geometry->lens_count * sizeof *geometry->lenses,
                             &arrays->lenses);
}

void fwr_geometry_arrays_free(fwr_device *device, const fwr_geometry_arrays *arrays) {
    if (arrays->mask_data)
        device->ops->free(device, FWR_MEMORY_DEVICE, arrays->mask_data);
    if (arrays->lenses)
        device->ops->free(device, FWR_MEMORY_DEVICE, arrays->lenses);
}

/* Also points `geometry` at the device's copies of its arrays. */
static fwr_status open_workshop(fwr_device *device, fwr_geometry *geometry, workshop *shop) {
    const fwr_device_ops *ops = device->ops;

    FWR_TRY(ops->module_load(device, fwr_stitch_build_kernels, &shop->module));
    FWR_TRY(ops->function_get(device, shop->module, "fwr_build_warp", &shop->function));
    FWR_TRY(ops->function_get(device, shop->module, "fwr_build_hints", &shop->hinter));
    FWR_TRY(ops->stream_create(device, false, &shop->stream));
    FWR_TRY(ops->fence_create(device, FWR_FENCE_SLEEPING, &shop->fence));
    FWR_TRY(ops->alloc(device, FWR_MEMORY_HOST, sizeof(fwr_warp), &shop->header));
    FWR_TRY(fwr_geometry_arrays_upload(device, geometry, &shop->arrays));
    geometry->lenses = shop->arrays.lenses;
    geometry->mask_data = shop->arrays.mask_data;
    return FWR_OK;
}

static void close_workshop(fwr_device *device, const workshop *shop) {
    const fwr_device_ops *ops = device->ops;

    fwr_geometry_arrays_free(device, &shop->arrays);
    if (shop->header)
        ops->free(device, FWR_MEMORY_HOST, shop->header);
    if (shop->fence)
        ops->fence_destroy(device, shop->fence);
    if (shop->stream)
        ops->stream_destroy(device, shop->stream);
    if (shop->module)
        ops->module_unload(device, shop->module);
}

static fwr_status build_on_cuda(fwr_device *device, const workshop *shop,
                                const fwr_warp_args *job) {
    const fwr_copy report = {.to = shop->header,
                             .from = job->warp,
                             .to_stride = sizeof(fwr_warp),
                             .from_stride = sizeof(fwr_warp),
                             .bytes = sizeof(fwr_warp),
                             .rows = 1,
                             .to_memory = FWR_MEMORY_HOST,
                             .from_memory = FWR_MEMORY_DEVICE};
    fwr_launch launch = {.function = shop->function,
                         .grid = {(unsigned)job->geometry.tile_count, 1, 1},
                         .block = {BLOCK_THREADS, 1, 1},
                         .args_size = sizeof *job};

    memcpy(launch.args, job, sizeof *job);
    FWR_TRY(device->ops->launch(device, shop->stream, &launch));

    fwr_hint_args hint_job = shop->hint_job;
    hint_job.geometry = job->geometry;
    hint_job.warp = job->warp;
    launch.function = shop->hinter;
    launch.grid[0] = FWR_DIV_UP(launch.grid[0], BLOCK_THREADS);
    launch.args_size = sizeof hint_job;
    memcpy(launch.args, &hint_job, sizeof hint_job);
    FWR_TRY(device->ops->launch(device, shop->stream, &launch));

    FWR_TRY(device->ops->copy(device, shop->stream, &report));
    FWR_TRY(device->ops->fence_record(device, shop->fence, shop->stream));
    return device->ops->fence_wait(device, shop->fence);
}

static void build_slice(void *context, int slice, int member) {
    const fwr_warp_args *job = context;
    const int end = FWR_MIN((slice + 1) * TILES_PER_SLICE, job->geometry.tile_count);
    fwr_tile_work work;
    (void)member;

    for (int tile = slice * TILES_PER_SLICE; tile < end; tile++)
        fwr_warp_build_tile(job, tile, &work);
}

size_t fwr_stitch_warp_bytes(const fwr_geometry *geometry) {
    return (size_t)fwr_warp_fixed_units(geometry->tile_count) * FWR_WARP_UNIT +
           (size_t)geometry->tile_count * FWR_TILE_SAMPLES + (1 << 20);
}

/* Tries the usual size first, and then what the building has asked for. */
static fwr_status build(fwr_device *device, const workshop *shop, fwr_warp_args *job) {
    const uint32_t fixed = fwr_warp_fixed_units(job->geometry.tile_count);

    for (unsigned long long units = fwr_stitch_warp_bytes(&job->geometry) / FWR_WARP_UNIT;;) {
        void *block;

        if (units > UINT32_MAX)
            return fwr_fail(FWR_ERR_MEMORY, "the warp would take %llu GB; choose a smaller size",
                            units * FWR_WARP_UNIT / 1000000000);
        FWR_TRY(device->ops->alloc(device, FWR_MEMORY_DEVICE, units * FWR_WARP_UNIT, &block));
        job->warp = block;
        job->units = (uint32_t)units;
        FWR_TRY(device->ops->clear(device, job->warp, sizeof *job->warp));

        const fwr_warp *header = job->warp;
        if (shop->function) {
            FWR_TRY(build_on_cuda(device, shop, job));
            header = shop->header;
        } else {
            fwr_parallel_for(device->thread_pool,
                             FWR_DIV_UP(job->geometry.tile_count, TILES_PER_SLICE), build_slice,
                             job);
        }

        if (fixed + header->asked <= units)
            return FWR_OK;
        units = fixed + header->asked;
        device->ops->free(device, FWR_MEMORY_DEVICE, job->warp);
        job->warp = NULL;
    }
}

static fwr_status build_with_hints(fwr_stitcher *stitcher, workshop *shop, fwr_warp_args *job) {
    fwr_device *device = stitcher->stage.device;
    void *hints;

    FWR_TRY(open_workshop(device, &job->geometry, shop));
    FWR_TRY(device->ops->alloc(device, FWR_MEMORY_DEVICE,
                               (size_t)job->geometry.tile_count * sizeof(fwr_hints), &hints));
    shop->hint_job.hints = stitcher->hints = hints;
    shop->hint_job.chroma_bytes = stitcher->source_pixel == FWR_NV12 ? 2 : 1;
    return build(device, shop, job);
}

fwr_status fwr_stitch_build(fwr_stitcher *stitcher) {
    fwr_device *device = stitcher->stage.device;
    fwr_warp_args job = {.geometry = stitcher->geometry};
    workshop shop = {0};
    const fwr_status status = fwr_device_is_cuda(device) ? build_with_hints(stitcher, &shop, &job)
                                                         : build(device, &shop, &job);

    close_workshop(device, &shop);
    stitcher->warp = job.warp;
    return status;
}
