/* Runs a tensor's plan on either device. */
#include "stages/tensor/writer.h"

#include "base/error.h"
#include "stages/filter/filter.h"
#include "stages/tensor/cpu.h"
#include "stages/tensor/tile.h"

extern const unsigned char fwr_tensor_kernels[];

fwr_status fwr_tensor_writer_open(fwr_tensor_writer *writer, fwr_device *device) {
    *writer = (fwr_tensor_writer){.device = device};
    if (!fwr_device_is_cuda(device))
        return FWR_OK;
    FWR_TRY(device->ops->module_load(device, fwr_tensor_kernels, &writer->module));
    return device->ops->function_get(device, writer->module, "tensor_tiles", &writer->function);
}

void fwr_tensor_writer_close(fwr_tensor_writer *writer) {
    if (writer->module)
        writer->device->ops->module_unload(writer->device, writer->module);
    *writer = (fwr_tensor_writer){0};
}

void fwr_tensor_record(const fwr_tensor_writer *writer, const fwr_tensor_plan *plan,
                       fwr_launch *launch) {
    fwr_tensor_args args = {.tile_width = fwr_tensor_tile_width(&plan->x, FWR_TENSOR_THREADS)};
    const fwr_extent grid = {FWR_DIV_UP(plan->x.count, args.tile_width),
                             FWR_DIV_UP(plan->y.count, FWR_TENSOR_ROWS)};

    memcpy(&args.plan, plan, sizeof *plan);
    fwr_filter_record(&(fwr_filter){.function = writer->function}, grid,
                      (fwr_extent){FWR_TENSOR_THREADS, 1}, &args, sizeof args, launch);
}

fwr_status fwr_tensor_write_plan(const fwr_tensor_writer *writer, fwr_stream *stream,
                                 fwr_tensor_plan *plan) {
    fwr_device *device = writer->device;
    fwr_launch launch;

    if (!fwr_device_is_cuda(device)) {
        fwr_tensor_on_cpu(device, plan);
        return FWR_OK;
    }
    fwr_tensor_record(writer, plan, &launch);
    return device->ops->launch(device, stream, &launch);
}

fwr_status fwr_tensor_write(const fwr_tensor_writer *writer, fwr_stream *stream,
                            const fwr_tensor_params *params, const fwr_tensor_source *source,
                            const fwr_tensor_crop *crop, void *to) {
    fwr_tensor_plan plan;
    int width, height;

    if (!crop)
        crop = &params->crop;
    fwr_tensor_source_size(params, source, &width, &height);
    FWR_TRY(fwr_tensor_crop_check(crop, width, height));
    fwr_tensor_plan_make(params, source, crop, to, &plan);
    return fwr_tensor_write_plan(writer, stream, &plan);
}
