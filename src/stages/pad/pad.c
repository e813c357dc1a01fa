/* The pad stage: its plan, and its CPU kernel. */
#include "stages/pad/pad.h"

#include "base/error.h"
#include "stages/convert/sample_layout.h"
#include "stages/filter/filter.h"
#include "stages/pad/plan.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

extern const unsigned char fwr_pad_kernels[];

typedef struct pad {
    fwr_filter filter;
    fwr_pad_args args; /* without the planes */
} pad;

static void plan_border(const fwr_format *format, const uint8_t color[3], fwr_pad_args *args) {
    const fwr_format rgb = {format->width, format->height, FWR_RGB24, {.range = FWR_RANGE_FULL}};
    const fwr_sample_layout layout = fwr_sample_layout_of(format->pixel);
    fwr_convert_plan conversion;

    fwr_convert_plan_make(&rgb, format, &conversion);
    for (int c = 0; c < 4; c++) {
        const fwr_channel_layout channel = layout.channel[c];
        float code = c == FWR_ALPHA ? layout.max : conversion.matrix[c][3];

        for (int in = 0; in < 3 && c != FWR_ALPHA; in++)
            code += conversion.matrix[c][in] * (float)color[in];
        for (int at = channel.offset; channel.step && at < FWR_PAD_PERIOD; at += channel.step)
            fwr_code_store(args->plane[channel.plane].border + at, layout.bytes, layout.shift,
                           layout.max, code);
    }
}

static void plan_planes(const fwr_format *from, const fwr_format *to, int x, int y,
                        fwr_pad_args *args) {
    const fwr_pixel_layout *layout = fwr_layout_of(to->pixel);

    for (int i = 0; i < layout->planes; i++) {
        fwr_pad_plane *plane = &args->plane[i];

        plane->columns = (int)fwr_plane_row_bytes(to, i);
        plane->rows = fwr_plane_height(to, i);
        plane->left = (x >> layout->plane[i].shift_x) * layout->plane[i].element_bytes;
        plane->right = plane->left + (int)fwr_plane_row_bytes(from, i);
        plane->top = y >> layout->plane[i].shift_y;
        plane->bottom = plane->top + fwr_plane_height(from, i);
    }
}

static fwr_pad_args args_of(const fwr_stage *stage, const fwr_step *step) {
    fwr_pad_args args = ((const pad *)stage)->args;

    args.from = fwr_planes_of(step->inputs[0]);
    args.to = fwr_planes_of(step->output);
    return args;
}

/* `to` is the start of an element. */
static void fill(uint8_t *to, int bytes, const uint8_t *border) {
    memcpy(to, border, (size_t)FWR_MIN(bytes, FWR_PAD_PERIOD));
    for (int done = FWR_PAD_PERIOD; done < bytes; done *= 2)
        memcpy(to + done, to, (size_t)FWR_MIN(done, bytes - done));
}

static void pad_row(void *context, int y, int worker) {
    const fwr_pad_args *args = context;

    (void)worker;
    for (int i = 0; i < FWR_FILTER_PLANES; i++) {
        const fwr_pad_plane *plane = &args->plane[i];

        if (y >= plane->rows)
            continue;

        uint8_t *to = fwr_planes_row(&args->to, i, y);
        if (y < plane->top || y >= plane->bottom) {
            fill(to, plane->columns, plane->border);
            continue;
        }
        fill(to, plane->left, plane->border);
        memcpy(to + plane->left, fwr_planes_row(&args->from, i, y - plane->top),
               (size_t)(plane->right - plane->left));
        fill(to + plane->right, plane->columns - plane->right, plane->border);
    }
}

static fwr_status pad_prepare(fwr_stage *stage, const fwr_stage_setup *setup) {
    (void)setup;
    return fwr_filter_load((fwr_filter *)stage, fwr_pad_kernels, "pad");
}

static fwr_status pad_run(fwr_stage *stage, const fwr_step *step) {
    fwr_pad_args args = args_of(stage, step);

    fwr_parallel_for(stage->device->thread_pool, args.plane[0].rows, pad_row, &args);
    return FWR_OK;
}

static void pad_record(const fwr_stage *stage, const fwr_step *step, fwr_launch *launches) {
    const fwr_pad_args args = args_of(stage, step);
    const fwr_extent block = {2 * FWR_WARP, 4};
    const int widest = FWR_MAX(args.plane[0].columns, args.plane[1].columns);
    const fwr_extent grid = {FWR_DIV_UP(widest, 4 * block.x),
                             FWR_DIV_UP(args.plane[0].rows, block.y)};

    fwr_filter_record((const fwr_filter *)stage, grid, block, &args, sizeof args, launches);
}

static const fwr_stage_ops pad_ops = {
    .prepare = pad_prepare,
    .run = pad_run,
    .record = pad_record,
    .destroy = fwr_filter_destroy,
};

fwr_status fwr_pad_create(fwr_device *device, const fwr_video *from, const fwr_pad_params *params,
                          fwr_stage **stage) {
    pad *self = calloc(1, sizeof *self);

    if (!self)
        return fwr_out_of_memory();
    fwr_filter_init(&self->filter, &pad_ops, device, from);
    *stage = &self->filter.stage;
    snprintf((*stage)->name, sizeof(*stage)->name, "pad");

    /* With a border, a picture is no longer a sphere or a stereo pair. */
    fwr_video *video = &(*stage)->video;
    video->format.width = params->width;
    video->format.height = params->height;
    video->sphere = (fwr_sphere){0};
    video->cubemap = false;
    video->stereo = (fwr_stereo){0};

    plan_planes(&from->format, &video->format, params->x, params->y, &self->args);
    plan_border(&video->format, params->color, &self->args);
    return FWR_OK;
}
