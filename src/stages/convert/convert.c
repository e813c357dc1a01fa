/* The conversion stage: plans once, and picks the kernel that suits the plan. */
#include "stages/convert/convert.h"

#include "base/error.h"
#include "stages/convert/cpu.h"
#include "stages/convert/plan.h"
#include "stages/filter/filter.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

extern const unsigned char fwr_convert_kernels[];

typedef struct convert {
    fwr_filter filter;
    fwr_convert_plan plan;
    bool repacks; /* on CUDA: between I420 and NV12, with no arithmetic */
} convert;

static bool is_packed_rgb(const fwr_convert_format *layout) {
    return layout->packing == FWR_PACKING_RGB || layout->packing == FWR_PACKING_RGBA;
}

static bool is_420(const fwr_convert_format *layout) {
    return layout->chroma_shift_y && layout->type == FWR_SAMPLE_8;
}

static bool goes_per_pixel(const fwr_convert_plan *plan) {
    return plan->from.type == FWR_SAMPLE_16 || plan->to.type == FWR_SAMPLE_16 ||
           fwr_keeps_floats(plan);
}

/* The CUDA kernels take RGB channels in byte order, and produce values of 0 to 1, which the
 * hardware saturates for free. */
static void adapt_matrix_to_cuda(fwr_convert_plan *plan) {
    const fwr_convert_plan old = *plan;

    for (int out = 0; out < 3; out++) {
        for (int in = 0; in < 4; in++) {
            const int row = is_packed_rgb(&old.to) ? old.to.channel[out].offset : out;
            const int column =
                in < 3 && is_packed_rgb(&old.from) ? old.from.channel[in].offset : in;

            plan->matrix[row][column] = old.matrix[out][in] / fwr_sample_max(old.to.type);
        }
    }
}

static uint32_t pair_of(float low, float high, float scale) {
    return (uint32_t)lroundf(low * scale) | (uint32_t)lroundf(high * scale) << 16;
}

static void plan_from_rgb(fwr_convert_plan *plan) {
    const float *luma = plan->matrix[0], *rows = plan->to_chroma.y.weight[0];
    const float one = 255.0F * 65536;

    plan->rgb_420 = (fwr_rgb_420){
        .luma_pairs = {{pair_of(luma[0], luma[1], one), pair_of(luma[2], 0, one)},
                       {pair_of(0, luma[0], one), pair_of(luma[1], luma[2], one)}},
        .luma_bias = (uint32_t)lroundf(luma[3] * one) + 32768,
        .row_pairs = {pair_of(rows[0], rows[1], 8), pair_of(rows[2], rows[3], 8)},
    };
    for (int tap = 0; tap < FWR_CHROMA_TAPS; tap++)
        plan->to_chroma.x.weight[0][tap] /= 8;
}

static void plan_to_rgb(fwr_convert_plan *plan) {
    const float *green = plan->matrix[1];
    const int first = plan->matrix[0][1] != 0 ? 1 : 2, other = 3 - first;

    plan->rgb_420 = (fwr_rgb_420){
        .luma_zero = roundf(-(green[3] + 128 * (green[1] + green[2])) / green[0]),
        .luma_coefficient = green[0],
        .outer_coefficient = {plan->matrix[0][first], plan->matrix[2][other]},
        .green_coefficient = {green[first], green[other]},
        .first_takes_u = first == 1,
    };
}

/* The commonest pairs have kernels of their own. */
static const char *kernel_of(const convert *self) {
    static const char *const from_420[2][2] = {{"i420_to_rgb", "i420_to_rgba"},
                                               {"nv12_to_rgb", "nv12_to_rgba"}};
    static const char *const general[2][2] = {{"full_to_full", "full_to_subsampled"},
                                              {"subsampled_to_full", "subsampled_to_subsampled"}};
    const fwr_convert_format *from = &self->plan.from, *to = &self->plan.to;

    if (goes_per_pixel(&self->plan))
        return "per_pixel";
    if (self->repacks)
        return "repack_420";
    if (is_packed_rgb(from) && is_420(to))
        return from->packing == FWR_PACKING_RGB ? "rgb_to_420" : "rgba_to_420";
    if (is_420(from) && is_packed_rgb(to))
        return from_420[from->packing == FWR_PACKING_SEMI_PLANAR][to->packing == FWR_PACKING_RGBA];
    return general[from->chroma_shift_x][to->chroma_shift_x];
}

static void fill_args(const convert *self, const fwr_step *step, fwr_convert_args *args) {
    memset(args, 0, sizeof *args);
    args->from = fwr_planes_of(step->inputs[0]);
    args->to = fwr_planes_of(step->output);
    args->plan = self->plan;
}

static fwr_status convert_prepare(fwr_stage *stage, const fwr_stage_setup *setup) {
    (void)setup;
    return fwr_filter_load((fwr_filter *)stage, fwr_convert_kernels, kernel_of((convert *)stage));
}

static fwr_status convert_run(fwr_stage *stage, const fwr_step *step) {
    fwr_convert_args args;

    fill_args((const convert *)stage, step, &args);
    fwr_convert_on_cpu(stage->device, &args);
    return FWR_OK;
}

static void convert_record(const fwr_stage *stage, const fwr_step *step, fwr_launch *launches) {
    const convert *self = (const convert *)stage;
    const fwr_extent block = {FWR_WARP, FWR_CONVERT_WARPS};
    const int lanes = FWR_WARP - 2 * fwr_convert_halo_lanes(&self->plan);
    const int run = self->repacks ? FWR_REPACK_RUN : FWR_CONVERT_RUN;
    const fwr_extent pixels = {FWR_DIV_UP(self->plan.width, block.x),
                               FWR_DIV_UP(self->plan.height, block.y)};
    const fwr_extent runs = {FWR_DIV_UP(self->plan.width, lanes * run),
                             FWR_DIV_UP(self->plan.height, 2 * block.y)};
    fwr_convert_args args;

    fill_args(self, step, &args);
    fwr_filter_record(&self->filter, goes_per_pixel(&self->plan) ? pixels : runs, block, &args,
                      sizeof args, launches);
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

    fwr_convert_plan *plan = &self->plan;
    if (fwr_device_is_cuda(device) && !goes_per_pixel(plan)) {
        self->repacks = is_420(&plan->from) && is_420(&plan->to) && plan->copied[0] &&
                        plan->copied[1] && plan->copied[2];
        adapt_matrix_to_cuda(plan);
        if (is_packed_rgb(&plan->from) && is_420(&plan->to))
            plan_from_rgb(plan);
        else if (is_420(&plan->from) && is_packed_rgb(&plan->to))
            plan_to_rgb(plan);
    }

    *stage = &self->filter.stage;
    (*stage)->video.format = *to;
    snprintf((*stage)->name, sizeof(*stage)->name, "convert %s to %s",
             fwr_format_name(from->format.pixel), fwr_format_name(to->pixel));
    return FWR_OK;
}
