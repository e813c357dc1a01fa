/* The conversion stage: plans once, and picks the kernel that suits the plan. */
#include "stages/convert/convert.h"

#include "base/error.h"
#include "stages/convert/plan.h"
#include "stages/filter/filter.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

extern const unsigned char fwr_convert_kernels[];

typedef struct convert {
    fwr_filter filter;
    fwr_convert_plan plan;
} convert;

static void fill_args(const convert *self, const fwr_step *step, fwr_convert_args *args) {
    memset(args, 0, sizeof *args);
    args->from = fwr_planes_of(step->inputs[0]);
    args->to = fwr_planes_of(step->output);
    args->plan = self->plan;
}

static fwr_status convert_prepare(fwr_stage *stage, const fwr_stage_setup *setup) {
    (void)setup;
    return fwr_filter_load((fwr_filter *)stage, fwr_convert_kernels, "fwr_convert_any");
}

static fwr_status convert_run(fwr_stage *stage, const fwr_step *step) {
    fwr_convert_args args;

    fill_args((const convert *)stage, step, &args);
    fwr_convert_on_cpu(stage->device, &args);
    return FWR_OK;
}

static void convert_record(const fwr_stage *stage, const fwr_step *step, fwr_launch *launches) {
    const convert *self = (const convert *)stage;
    const fwr_extent block = {32, 4};
    const fwr_extent grid = {FWR_DIV_UP(self->plan.width, 2 * block.x),
                             FWR_DIV_UP(self->plan.height, 2 * block.y)};
    fwr_convert_args args;

    fill_args(self, step, &args);
    fwr_filter_record(&self->filter, grid, block, &args, sizeof args, launches);
}

static const fwr_stage_ops convert_ops = {
    .prepare = convert_prepare,
    .run = convert_run,
    .record = convert_record,
    .destroy = fwr_filter_destroy,
};

fwr_status fwr_convert_create(fwr_device *device, const fwr_video *from, const fwr_format *to,
                              fwr_stage **stage) {
    convert *self = calloc(1, sizeof *self);

    if (!self)
        return fwr_out_of_memory();
    fwr_filter_init(&self->filter, &convert_ops, device, from);
    fwr_convert_plan_make(&from->format, to, &self->plan);

    *stage = &self->filter.stage;
    (*stage)->video.format = *to;
    snprintf((*stage)->name, sizeof(*stage)->name, "convert %s to %s",
             fwr_format_name(from->format.pixel), fwr_format_name(to->pixel));
    return FWR_OK;
}
