/* The parts of a built-in filter's stage that do not depend on what it computes. */
#include "stages/filter/filter.h"

#include "base/error.h"

#include <stdlib.h>
#include <string.h>

void fwr_filter_init(fwr_filter *filter, const fwr_stage_ops *ops, fwr_device *device,
                     const fwr_video *from) {
    filter->stage = (fwr_stage){.ops = ops,
                                .kind = FWR_STAGE_KERNEL,
                                .device = device,
                                .video = *from,
                                .memory = FWR_MEMORY_DEVICE,
                                .pure = true,
                                .launches = 1};
}

fwr_status fwr_filter_load(fwr_filter *filter, const void *kernels, const char *entry) {
    fwr_device *device = filter->stage.device;

    if (!fwr_device_is_cuda(device))
        return FWR_OK;
    FWR_TRY(device->ops->module_load(device, kernels, &filter->module));
    return device->ops->function_get(device, filter->module, entry, &filter->function);
}

void fwr_filter_destroy(fwr_stage *stage) {
    fwr_filter *filter = (fwr_filter *)stage;

    if (filter->module)
        stage->device->ops->module_unload(stage->device, filter->module);
    free(filter);
}

void fwr_filter_record(const fwr_filter *filter, fwr_extent grid, fwr_extent block,
                       const void *args, size_t args_size, fwr_launch *launch) {
    launch->function = filter->function;
    launch->grid[0] = (unsigned)grid.x;
    launch->grid[1] = (unsigned)grid.y;
    launch->grid[2] = 1;
    launch->block[0] = (unsigned)block.x;
    launch->block[1] = (unsigned)block.y;
    launch->block[2] = 1;
    launch->shared_bytes = 0;
    launch->args_size = (unsigned)args_size;
    memcpy(launch->args, args, args_size);
}

fwr_planes fwr_planes_of(const fwr_frame *frame) {
    fwr_planes planes;

    for (int i = 0; i < FWR_FILTER_PLANES; i++) {
        planes.data[i] = frame->image.data[i];
        planes.stride[i] = frame->image.stride[i];
    }
    return planes;
}

fwr_bands fwr_bands_of(const fwr_format *format, int rows) {
    fwr_bands bands = {0};

    for (int i = 0; i < FWR_FILTER_PLANES; i++) {
        bands.first[i] = bands.count;
        if (i < fwr_layout_of(format->pixel)->planes)
            bands.count += FWR_DIV_UP(fwr_plane_height(format, i), rows);
    }
    return bands;
}

fwr_sample_type fwr_sample_type_of(fwr_pixel_format pixel) {
    const int bits = fwr_layout_of(pixel)->bits;

    return bits == 16 ? FWR_SAMPLE_16 : (fwr_sample_type)FWR_DIV_UP(bits, 8);
}

bool fwr_is_packed_422(fwr_pixel_format pixel) {
    return fwr_layout_of(pixel)->plane[0].shift_x != 0;
}

fwr_grid fwr_chroma_columns(const fwr_format *format) {
    const int shift = fwr_layout_of(format->pixel)->chroma_shift_x;

    return (fwr_grid){shift, shift && format->color.siting == FWR_SITING_CENTER ? 0.5 : 0.0};
}

fwr_grid fwr_chroma_rows(const fwr_format *format) {
    const int shift = fwr_layout_of(format->pixel)->chroma_shift_y;

    return (fwr_grid){shift, shift && format->color.siting != FWR_SITING_TOP_LEFT ? 0.5 : 0.0};
}
