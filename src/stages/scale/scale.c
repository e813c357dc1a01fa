/* The stage that resizes: its plan, its weight tables, and the metadata of its output. */
#include "stages/scale/scale.h"

#include "base/error.h"
#include "stages/scale/cpu.h"
#include "stages/scale/weights.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

extern const unsigned char fwr_scale_kernels[];

enum {
    MIN_TILE_WIDTH = 8 /* elements; a narrower one would redo too much of its neighbours' work */
};

typedef struct scaler {
    fwr_filter filter;
    fwr_scale_plan plan;
    fwr_resampling columns[FWR_FILTER_PLANES], rows[FWR_FILTER_PLANES];
    int planes;
    fwr_sample_type type;
    bool halves;  /* with the CUDA kernel for that, which needs no tables */
    void *tables; /* in device memory */
} scaler;

static int64_t gcd(int64_t a, int64_t b) {
    return b ? gcd(b, a % b) : a;
}

/* The display aspect ratio is kept, so the pixel aspect ratio absorbs any difference. */
static fwr_rational scale_aspect(const fwr_video *from, int width, int height) {
    const fwr_rational old = from->pixel_aspect.num > 0 && from->pixel_aspect.den > 0
                                 ? from->pixel_aspect
                                 : (fwr_rational){1, 1};
    int64_t num = (int64_t)old.num * from->format.width * height;
    int64_t den = (int64_t)old.den * from->format.height * width;
    const int64_t divisor = gcd(num, den);

    num /= divisor;
    den /= divisor;
    while (num > INT_MAX || den > INT_MAX) {
        num = (num + 1) / 2;
        den = (den + 1) / 2;
    }
    return num == den ? (fwr_rational){0} : (fwr_rational){(int)num, (int)den};
}

static int scale_length(int length, int from, int to) {
    return (int)fmin(round((double)length * to / from), INT_MAX / 2);
}

static fwr_sphere scale_sphere(const fwr_video *from, int width, int height) {
    const fwr_format *old = &from->format;
    fwr_sphere sphere = from->sphere;

    if (!sphere.full_width)
        return sphere;
    sphere.full_width = scale_length(sphere.full_width, old->width, width);
    sphere.full_height = scale_length(sphere.full_height, old->height, height);
    sphere.left = scale_length(sphere.left, old->width, width);
    sphere.top = scale_length(sphere.top, old->height, height);

    /* Rounding must not push the picture over an edge that it was inside of. */
    if (from->sphere.left + old->width <= from->sphere.full_width)
        sphere.left = FWR_MIN(sphere.left, sphere.full_width - width);
    sphere.top = FWR_MIN(sphere.top, sphere.full_height - height);
    return sphere;
}

/* A chunk may start early, and `first` is rounded: both cost a little capacity. */
static int tile_width(const fwr_scale_plane *plane, const fwr_resampling *columns) {
    const int capacity = (FWR_SCALE_CHUNK - FWR_SCALE_ALIGN) / plane->channels - plane->x.taps - 1;
    const int fitting = (int)((int64_t)capacity * columns->to_pixels / columns->from_pixels) + 1;

    return FWR_CLAMP(fitting, MIN_TILE_WIDTH, FWR_SCALE_TILE / plane->channels);
}

static void make_plan(scaler *self, const fwr_format *from, const fwr_format *to) {
    const fwr_pixel_layout *layout = fwr_layout_of(from->pixel);
    fwr_stage *stage = &self->filter.stage;

    self->planes = layout->planes;
    self->type = fwr_sample_type_of(from->pixel);
    self->halves = fwr_device_is_cuda(stage->device) && self->type == FWR_SAMPLE_8 &&
                   !layout->rgb && from->width == 2 * to->width && from->height == 2 * to->height;
    self->plan.bands =
        fwr_bands_of(to, self->halves ? FWR_HALVE_WARPS * FWR_HALVE_THREAD_ROWS : FWR_SCALE_BAND);

    for (int i = 0; i < self->planes; i++) {
        fwr_scale_plane *plane = &self->plan.plane[i];
        const fwr_grid pixels = {0};
        const bool chroma = i == 1 || i == 2;

        self->columns[i] =
            (fwr_resampling){from->width, to->width, chroma ? fwr_chroma_columns(from) : pixels};
        self->rows[i] =
            (fwr_resampling){from->height, to->height, chroma ? fwr_chroma_rows(from) : pixels};
        plane->x = fwr_scale_axis_of(&self->columns[i]);
        plane->y = fwr_scale_axis_of(&self->rows[i]);
        plane->channels = layout->plane[i].element_bytes / FWR_SAMPLE_BYTES(self->type);
        plane->tile_width = tile_width(plane, &self->columns[i]);

        if (self->halves) {
            float unused_weights[FWR_HALVE_TAPS];
            uint32_t unused_pairs[FWR_HALVE_TAPS / 2];

            fwr_halving_weights(&self->columns[i], plane->halve_x, unused_pairs);
            fwr_halving_weights(&self->rows[i], unused_weights, plane->halve_y);
        } else {
            stage->device_bytes +=
                fwr_scale_tables_size(&plane->x) + fwr_scale_tables_size(&plane->y);
        }
    }
}

static fwr_status make_tables(scaler *self) {
    fwr_device *device = self->filter.stage.device;
    const size_t size = self->filter.stage.device_bytes;
    size_t used = 0;

    FWR_TRY(device->ops->alloc(device, FWR_MEMORY_DEVICE, size, &self->tables));

    char *memory = calloc(1, size);
    if (!memory)
        return fwr_out_of_memory();

    for (int i = 0; i < 2 * self->planes; i++) {
        fwr_scale_axis *axis = i % 2 ? &self->plan.plane[i / 2].y : &self->plan.plane[i / 2].x;

        fwr_scale_tables_make(i % 2 ? &self->rows[i / 2] : &self->columns[i / 2], axis,
                              memory + used, (char *)self->tables + used);
        used += fwr_scale_tables_size(axis);
    }

    const fwr_status status = device->ops->write(device, self->tables, memory, size);
    free(memory);
    return status;
}

static fwr_status scale_prepare(fwr_stage *stage, const fwr_stage_setup *setup) {
    static const char *const kernels[] = {[FWR_SAMPLE_8] = "scale_8",
                                          [FWR_SAMPLE_10] = "scale_10",
                                          [FWR_SAMPLE_16] = "scale_16",
                                          [FWR_SAMPLE_FLOAT] = "scale_float"};
    scaler *self = (scaler *)stage;
    (void)setup;

    if (!self->halves)
        FWR_TRY(make_tables(self));
    return fwr_filter_load(&self->filter, fwr_scale_kernels,
                           self->halves ? "halve_8" : kernels[self->type]);
}

static fwr_scale_args args_of(const scaler *self, const fwr_step *step) {
    return (fwr_scale_args){fwr_planes_of(step->inputs[0]), fwr_planes_of(step->output),
                            self->plan};
}

static fwr_status scale_run(fwr_stage *stage, const fwr_step *step) {
    const scaler *self = (const scaler *)stage;
    const fwr_scale_args args = args_of(self, step);

    fwr_scale_on_cpu(stage->device, self->type, &args);
    return FWR_OK;
}

static void scale_record(const fwr_stage *stage, const fwr_step *step, fwr_launch *launches) {
    const scaler *self = (const scaler *)stage;
    const fwr_scale_args args = args_of(self, step);
    const fwr_extent block =
        self->halves ? (fwr_extent){FWR_WARP, FWR_HALVE_WARPS} : (fwr_extent){FWR_SCALE_THREADS, 1};
    fwr_extent grid = {0, self->plan.bands.count};

    for (int i = 0; i < self->planes; i++) {
        const fwr_scale_plane *plane = &self->plan.plane[i];
        const int width =
            self->halves ? (FWR_WARP - 2) * FWR_HALVE_RUN / plane->channels : plane->tile_width;

        grid.x = FWR_MAX(grid.x, FWR_DIV_UP(plane->x.count, width));
    }
    fwr_filter_record(&self->filter, grid, block, &args, sizeof args, launches);
}

static void scale_destroy(fwr_stage *stage) {
    const scaler *self = (const scaler *)stage;

    if (self->tables)
        stage->device->ops->free(stage->device, FWR_MEMORY_DEVICE, self->tables);
    fwr_filter_destroy(stage);
}

static const fwr_stage_ops scale_ops = {
    .prepare = scale_prepare,
    .run = scale_run,
    .record = scale_record,
    .destroy = scale_destroy,
};

fwr_status fwr_scale_create(fwr_device *device, const fwr_video *from, int width, int height,
                            fwr_stage **result) {
    scaler *self = calloc(1, sizeof *self);

    if (!self)
        return fwr_out_of_memory();

    fwr_stage *stage = &self->filter.stage;
    fwr_filter_init(&self->filter, &scale_ops, device, from);
    snprintf(stage->name, sizeof stage->name, "scale to %dx%d", width, height);
    stage->video.format.width = width;
    stage->video.format.height = height;
    stage->video.pixel_aspect = scale_aspect(from, width, height);
    stage->video.sphere = scale_sphere(from, width, height);
    stage->video.cubemap_padding =
        (int)((int64_t)from->cubemap_padding * width / from->format.width);
    make_plan(self, &from->format, &stage->video.format);
    *result = stage;
    return FWR_OK;
}
