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
    fwr_deinterlace_args args; /* all but the frames */
} deinterlace;

static fwr_deinterlace_args args_of(const fwr_stage *stage, const fwr_step *step) {
    fwr_deinterlace_args args = ((const deinterlace *)stage)->args;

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

fwr_status fwr_deinterlace_create(fwr_device *device, const fwr_video *from, fwr_stage **stage) {
    const fwr_pixel_layout *layout = fwr_layout_of(from->format.pixel);
    deinterlace *self = calloc(1, sizeof *self);

    if (!self)
        return fwr_out_of_memory();
    self->args.sample_bytes = FWR_DIV_UP(layout->bits, 8);
    self->args.kept_parity = from->field_order == FWR_BOTTOM_FIELD_FIRST;
    for (int plane = 0; plane < layout->planes; plane++) {
        self->args.samples[plane] =
            (int)fwr_plane_row_bytes(&from->format, plane) / self->args.sample_bytes;
        self->args.rows[plane] = fwr_plane_height(&from->format, plane);
    }

    fwr_filter_init(&self->filter, &deinterlace_ops, device, from);
    *stage = &self->filter.stage;
    (*stage)->video.field_order = FWR_PROGRESSIVE;
    (*stage)->video.deinterlaced = true;
    snprintf((*stage)->name, sizeof(*stage)->name, "deinterlace");
    return FWR_OK;
}
