/* Loads a painting stage's kernels and data, and copies its frames. */
#include "stages/overlay/compositor.h"

#include "base/error.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

extern const unsigned char fwr_overlay_kernels[];

_Static_assert(sizeof(fwr_composite) == offsetof(fwr_composite, unused) + sizeof(int),
               "launches are compared byte for byte, so their argument has no padding");

void fwr_compositor_init(fwr_compositor *self, const fwr_stage_ops *ops, fwr_device *device,
                         const fwr_video *from, const char *name) {
    const fwr_format *format = &from->format;
    const fwr_pixel_layout *layout = fwr_layout_of(format->pixel);

    fwr_filter_init(&self->filter, ops, device, from);
    snprintf(self->filter.stage.name, sizeof self->filter.stage.name, "%s", name);
    self->frame = (fwr_composite){.layout = fwr_sample_layout_of(format->pixel),
                                  .width = format->width,
                                  .height = format->height,
                                  .shift_x = layout->chroma_shift_x,
                                  .shift_y = layout->chroma_shift_y};
    for (int plane = 0; plane < layout->planes; plane++) {
        self->frame.row_bytes[plane] = (int)fwr_plane_row_bytes(format, plane);
        self->frame.rows[plane] = fwr_plane_height(format, plane);
    }
}

fwr_status fwr_compositor_prepare(fwr_compositor *self, const char *const *entries, int count,
                                  fwr_function **functions) {
    fwr_device *device = self->filter.stage.device;

    FWR_TRY(fwr_device_upload(device, self->data, self->filter.stage.device_bytes, &self->block));
    free(self->data);
    self->data = NULL;

    FWR_TRY(fwr_filter_load(&self->filter, fwr_overlay_kernels, "copy_frame"));
    for (int i = 0; i < count && fwr_device_is_cuda(device); i++)
        FWR_TRY(device->ops->function_get(device, self->filter.module, entries[i], &functions[i]));
    return FWR_OK;
}

void fwr_compositor_destroy(fwr_stage *stage) {
    const fwr_compositor *self = (const fwr_compositor *)stage;

    if (self->block)
        stage->device->ops->free(stage->device, FWR_MEMORY_DEVICE, self->block);
    free(self->data);
    fwr_filter_destroy(stage);
}

fwr_composite fwr_compositor_frame(const fwr_compositor *self, const fwr_step *step) {
    fwr_composite frame = self->frame;

    frame.from = fwr_planes_of(step->inputs[0]);
    frame.to = fwr_planes_of(step->output);
    return frame;
}

static void copy_row(void *context, int y, int member) {
    const fwr_composite *frame = context;

    (void)member;
    for (int plane = 0; plane < FWR_FILTER_PLANES; plane++) {
        if (y < frame->rows[plane])
            memcpy(fwr_planes_row(&frame->to, plane, y), fwr_planes_row(&frame->from, plane, y),
                   (size_t)frame->row_bytes[plane]);
    }
}

void fwr_compositor_copy(const fwr_compositor *self, fwr_composite *frame) {
    fwr_parallel_for(self->filter.stage.device->thread_pool, frame->height, copy_row, frame);
}

void fwr_compositor_record_copy(const fwr_compositor *self, const fwr_composite *frame,
                                fwr_launch *launch) {
    int widest = 0;

    for (int plane = 0; plane < FWR_FILTER_PLANES; plane++)
        widest = FWR_MAX(widest, frame->row_bytes[plane]);
    fwr_compositor_record(self, self->filter.function,
                          (fwr_extent){FWR_DIV_UP(widest, FWR_COPY_RUN), frame->height}, frame,
                          sizeof *frame, launch);
}

void fwr_compositor_record(const fwr_compositor *self, fwr_function *function, fwr_extent threads,
                           const void *args, size_t args_size, fwr_launch *launch) {
    const fwr_extent block = {FWR_WARP, 4};
    const fwr_extent grid = {FWR_DIV_UP(threads.x, block.x), FWR_DIV_UP(threads.y, block.y)};

    fwr_filter_record(&self->filter, grid, block, args, args_size, launch);
    launch->function = function;
}
