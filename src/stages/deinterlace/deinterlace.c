/* The deinterlace stage: keeps the first field, and takes the vertical median in the other. It
 * needs no second frame, so it works on frames in any order and at the start of a part. */
#include "stages/deinterlace/deinterlace.h"

#include "base/error.h"
#include "stages/deinterlace/median.h"
#include "stages/filter/filter.h"

#include <stdio.h>
#include <stdlib.h>

extern const unsigned char fwr_deinterlace_kernels[];

typedef struct deinterlace {
    fwr_filter filter;
    fwr_deinterlace_args args; /* for an untagged frame, and without its planes */
} deinterlace;

static fwr_deinterlace_args args_of(const fwr_stage *stage, const fwr_step *step) {
    fwr_deinterlace_args args = ((const deinterlace *)stage)->args;
    const fwr_field_order order = step->inputs[0]->field_order;

    if (order != FWR_PROGRESSIVE)
        args.kept_parity = order == FWR_BOTTOM_FIELD_FIRST;
    args.from = fwr_planes_of(step->inputs[0]);
    args.to = fwr_planes_of(step->output);
    return args;
}

static fwr_status deinterlace_prepare(fwr_stage *stage, const fwr_stage_setup *setup) {
    (void)setup;
    return fwr_filter_load((fwr_filter *)stage, fwr_deinterlace_kernels, "deinterlace");
}

static void deinterlace_row(void *context, int y, int member) {
    const fwr_deinterlace_args *args = context;

    (void)member;
    for (int plane = 0; plane < FWR_FILTER_PLANES; plane++) {
        if (y < args->rows[plane])
            fwr_deinterlace_span(args, plane, y, 0, args->samples[plane]);
    }
}

static fwr_status deinterlace_run(fwr_stage *stage, const fwr_step *step) {
    fwr_deinterlace_args args = args_of(stage, step);

    fwr_parallel_for(stage->device->thread_pool, args.rows[0], deinterlace_row, &args);
    return FWR_OK;
}

static void deinterlace_record(const fwr_stage *stage, const fwr_step *step, fwr_launch *launches) {
    const fwr_deinterlace_args args = args_of(stage, step);
    const fwr_extent block = {64, 4};
    int widest = 0;

    for (int plane = 0; plane < FWR_FILTER_PLANES; plane++)
        widest = FWR_MAX(widest, args.samples[plane]);

    const fwr_extent grid = {FWR_DIV_UP(widest, block.x), FWR_DIV_UP(args.rows[0], block.y)};
    fwr_filter_record((const fwr_filter *)stage, grid, block, &args, sizeof args, launches);
}

static const fwr_stage_ops deinterlace_ops = {
    .prepare = deinterlace_prepare,
    .run = deinterlace_run,
    .record = deinterlace_record,
    .destroy = fwr_filter_destroy,
};

static fwr_deinterlace_args plan(const fwr_format *format, fwr_field_order order) {
    const fwr_pixel_layout *layout = fwr_layout_of(format->pixel);
    fwr_deinterlace_args args = {.sample_bytes = FWR_DIV_UP(layout->bits, 8),
                                 .kept_parity = order == FWR_BOTTOM_FIELD_FIRST};

    for (int plane = 0; plane < layout->planes; plane++) {
        args.samples[plane] = (int)fwr_plane_row_bytes(format, plane) / args.sample_bytes;
        args.rows[plane] = fwr_plane_height(format, plane);
    }
    return args;
}

/* In place, the rows of the first field are read by other threads, and so must not be written. */
static void second_field_row(void *context, int number, int member) {
    const fwr_deinterlace_args *args = context;

    deinterlace_row(context, 2 * number + 1 - args->kept_parity, member);
}

void fwr_deinterlace_image(fwr_thread_pool *thread_pool, const fwr_image *image,
                           fwr_field_order order) {
    const fwr_format format = {
        .width = image->width, .height = image->height, .pixel = image->format};
    fwr_deinterlace_args args = plan(&format, order);

    args.from = args.to = fwr_planes_of(&(fwr_frame){.image = *image});
    fwr_parallel_for(thread_pool, FWR_DIV_UP(image->height, 2), second_field_row, &args);
}

fwr_status fwr_deinterlace_create(fwr_device *device, const fwr_video *from, bool only_tagged,
                                  fwr_stage **stage) {
    deinterlace *self = calloc(1, sizeof *self);

    if (!self)
        return fwr_out_of_memory();
    self->args = plan(&from->format, from->field_order);
    if (only_tagged)
        self->args.kept_parity = -1;

    fwr_filter_init(&self->filter, &deinterlace_ops, device, from);
    *stage = &self->filter.stage;
    (*stage)->video.field_order = FWR_PROGRESSIVE;
    (*stage)->video.deinterlaced = true;
    snprintf((*stage)->name, sizeof(*stage)->name, "deinterlace");
    return FWR_OK;
}
