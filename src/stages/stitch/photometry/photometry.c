/* Turns a lens's photometric values into a kernel's arguments, and runs it on either device. */
#include "stages/stitch/photometry/photometry.h"

#include "base/error.h"
#include "stages/filter/filter.h"
#include "stages/stitch/blend/blender.h"
#include "stages/stitch/photometry/avx2.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Stops. Hugin writes the panorama's exposure with fewer digits than the images'. */
#define SAME_EXPOSURE 1e-3

enum {
    CROP_BORDER = 32, /* pixels around a crop that a filter may still read */
    ROWS_PER_SLICE = 8,
};

extern const unsigned char fwr_photometry_kernels[];

typedef struct photometry_stage {
    fwr_filter filter;
    fwr_photometry_args args; /* but for the frames */
    fwr_photometry_curves curves;
    void *device_curves;
} photometry_stage;

bool fwr_photometry_is_needed(const fwr_rig *rig, int lens) {
    const fwr_lens_photometry *own = &rig->lenses[lens].photometry;
    const double *terms = own->vignetting;

    if (own->linear != rig->lenses[0].photometry.linear)
        return true;
    for (int i = 0; i < FWR_RESPONSE_TERMS && !own->linear; i++) {
        if (own->response[i] != rig->lenses[0].photometry.response[i])
            return true;
    }
    return fabs(own->exposure - rig->panorama.exposure) > SAME_EXPOSURE || own->red != 1 ||
           own->blue != 1 || terms[0] != 1 || terms[1] || terms[2] || terms[3];
}

static fwr_status prepare(fwr_stage *stage, const fwr_stage_setup *setup) {
    photometry_stage *self = (photometry_stage *)stage;
    fwr_device *device = stage->device;

    (void)setup;
    FWR_TRY(
        device->ops->alloc(device, FWR_MEMORY_DEVICE, sizeof self->curves, &self->device_curves));
    FWR_TRY(device->ops->write(device, self->device_curves, &self->curves, sizeof self->curves));
    self->args.curves = self->device_curves;
    return fwr_filter_load(&self->filter, fwr_photometry_kernels, "photometry_sites");
}

static void fill_args(const fwr_stage *stage, const fwr_step *step, fwr_photometry_args *args) {
    memcpy(args, &((const photometry_stage *)stage)->args, sizeof *args);
    fwr_blend_describe_planes(&args->coding, &step->inputs[0]->image, &args->from);
    fwr_blend_describe_planes(&args->coding, &step->output->image, &args->to);
}

static void correct_rows(void *context, int slice, int member) {
    /* A copy, which the compiler knows that no write to a sample changes. */
    const fwr_photometry_args args = *(const fwr_photometry_args *)context;
    const int end = FWR_MIN((slice + 1) * ROWS_PER_SLICE, args.rows);

    (void)member;
    for (int row = slice * ROWS_PER_SLICE; row < end; row++) {
        for (int column = 0; column < args.columns; column++)
            fwr_photometry_site(&args, column, row);
    }
}

#if FWR_HAVE_AVX2
static void correct_rows_avx2(void *context, int slice, int member) {
    const fwr_photometry_args *args = context;
    const int end = FWR_MIN((slice + 1) * ROWS_PER_SLICE, args->rows);

    (void)member;
    for (int row = slice * ROWS_PER_SLICE; row < end; row++)
        fwr_photometry_row_avx2(args, row);
}
#endif

static fwr_status run(fwr_stage *stage, const fwr_step *step) {
    void (*correct)(void *, int, int) = correct_rows;
    fwr_photometry_args args;

#if FWR_HAVE_AVX2
    if (stage->device->avx2)
        correct = correct_rows_avx2;
#endif
    fill_args(stage, step, &args);
    fwr_parallel_for(stage->device->thread_pool, FWR_DIV_UP(args.rows, ROWS_PER_SLICE), correct,
                     &args);
    return FWR_OK;
}

static void record(const fwr_stage *stage, const fwr_step *step, fwr_launch *launches) {
    const fwr_extent block = {FWR_PHOTOMETRY_THREADS_X, FWR_PHOTOMETRY_THREADS_Y};
    fwr_photometry_args args;

    fill_args(stage, step, &args);
    fwr_filter_record(
        (const fwr_filter *)stage,
        (fwr_extent){FWR_DIV_UP(args.columns, block.x), FWR_DIV_UP(args.rows, block.y)}, block,
        &args, sizeof args, launches);
}

static void destroy(fwr_stage *stage) {
    photometry_stage *self = (photometry_stage *)stage;

    if (self->device_curves)
        stage->device->ops->free(stage->device, FWR_MEMORY_DEVICE, self->device_curves);
    fwr_filter_destroy(stage);
}

static const fwr_stage_ops ops = {
    .prepare = prepare, .run = run, .record = record, .destroy = destroy};

/* The gain that makes up for light that was recorded `factor` times too strongly. */
static float undo(double factor) {
    return (float)(1 / fmin(fmax(factor, 1e-6), 1e6));
}

static void describe_area(const fwr_lens *lens, fwr_photometry_args *args) {
    const fwr_crop *crop = &lens->crop;

    args->width = args->right = lens->width;
    args->height = args->bottom = lens->height;
    args->columns = FWR_DIV_UP(lens->width, 1 << args->coding.shift_x);
    args->rows = FWR_DIV_UP(lens->height, 1 << args->coding.shift_y);
    if (!crop->set)
        return;
    args->left = (int)FWR_CLAMP(crop->left, 0, lens->width) - CROP_BORDER;
    args->right = (int)FWR_CLAMP(crop->right, 0, lens->width) + CROP_BORDER;
    args->top = (int)FWR_CLAMP(crop->top, 0, lens->height) - CROP_BORDER;
    args->bottom = (int)FWR_CLAMP(crop->bottom, 0, lens->height) + CROP_BORDER;
}

static void describe_light(const fwr_rig *rig, const fwr_lens *lens, fwr_photometry_args *args) {
    const fwr_lens_photometry *own = &lens->photometry;
    const double exposure = exp2(rig->panorama.exposure - own->exposure);
    const double x = lens->width / 2.0, y = lens->height / 2.0;
    const bool grey = args->coding.channels == 1;

    args->gains = (fwr_colour){{undo(exposure * (grey ? 1 : own->red)), undo(exposure),
                                undo(exposure * (grey ? 1 : own->blue))}};

    /* Hugin measures from the image's middle, whatever the lens's shift, in half diagonals. */
    args->centre = (fwr_xy){(float)(x + own->vignetting_x), (float)(y + own->vignetting_y)};
    args->radius_scale = (float)(1 / (x * x + y * y));
    for (int i = 0; i < FWR_COUNT(args->vignetting); i++)
        args->vignetting[i] = (float)own->vignetting[i];
}

/* Full range ends at the last code, which above 8 bits is past level 255. */
static float white_of(const fwr_format *format) {
    const int codes = 1 << fwr_layout_of(format->pixel)->bits;

    return format->color.range == FWR_RANGE_FULL ? 256 - 256.0F / (float)codes : 255;
}

static void tabulate(const fwr_lens_photometry *photometry, fwr_response_table *curve) {
    if (photometry->linear)
        fwr_response_linear(curve);
    else
        fwr_response_curve(photometry->response, curve);
}

fwr_status fwr_photometry_create(fwr_device *device, const fwr_video *from, const fwr_rig *rig,
                                 int lens, int bits, fwr_stage **stage) {
    photometry_stage *self = calloc(1, sizeof *self);
    fwr_response_table own;

    if (!self)
        return fwr_out_of_memory();
    *stage = &self->filter.stage;
    fwr_filter_init(&self->filter, &ops, device, from);
    snprintf((*stage)->name, sizeof(*stage)->name, "photometry of lens %d", lens + 1);

    self->args.coding = fwr_blend_coding_of(&from->format);
    self->args.white = white_of(&from->format);
    describe_area(&rig->lenses[lens], &self->args);
    describe_light(rig, &rig->lenses[lens], &self->args);

    /* As in nona, the panorama has the curve of the first image. */
    tabulate(&rig->lenses[lens].photometry, &own);
    fwr_response_invert(&own, bits, &self->curves.to_light);
    tabulate(&rig->lenses[0].photometry, &self->curves.to_samples);
    return FWR_OK;
}
