/* Lays a lookup table out for the kernels, and runs them as a stage. */
#include "stages/lut/lut.h"

#include "base/error.h"
#include "stages/filter/filter.h"
#include "stages/lut/cpu.h"

#include <stdio.h>
#include <stdlib.h>

extern const unsigned char fwr_lut_kernels[];

typedef struct lut_stage {
    fwr_filter filter;
    fwr_lut_args args;      /* but for the frames */
    fwr_lut_entry *entries; /* the cube and then the curves, until they are uploaded */
    void *block;            /* the same on the device */
} lut_stage;

_Static_assert(sizeof(fwr_lut_args) == offsetof(fwr_lut_args, to_codes) + sizeof(float[3][4]),
               "launches are compared byte for byte, so their argument has no padding");

static fwr_status lut_prepare(fwr_stage *stage, const fwr_stage_setup *setup) {
    lut_stage *self = (lut_stage *)stage;
    fwr_lut_args *args = &self->args;
    (void)setup;

    FWR_TRY(fwr_device_upload(stage->device, self->entries, stage->device_bytes, &self->block));
    free(self->entries);
    self->entries = NULL;

    args->cube = self->block;
    args->curves = args->curve_size ? args->cube + fwr_lut_cube_entries(args->cube_size) : NULL;
    return fwr_filter_load(&self->filter, fwr_lut_kernels, "lut");
}

static fwr_lut_args args_of(const fwr_stage *stage, const fwr_step *step) {
    fwr_lut_args args = ((const lut_stage *)stage)->args;

    args.from = fwr_planes_of(step->inputs[0]);
    args.to = fwr_planes_of(step->output);
    return args;
}

static fwr_status lut_run(fwr_stage *stage, const fwr_step *step) {
    fwr_lut_args args = args_of(stage, step);

    fwr_lut_on_cpu(stage->device, &args);
    return FWR_OK;
}

static void lut_record(const fwr_stage *stage, const fwr_step *step, fwr_launch *launches) {
    const fwr_lut_args args = args_of(stage, step);
    const fwr_extent block = {FWR_WARP, 8};
    const fwr_extent grid = {FWR_DIV_UP(fwr_lut_columns(&args), block.x),
                             FWR_DIV_UP(fwr_lut_rows(&args), block.y)};

    fwr_filter_record((const fwr_filter *)stage, grid, block, &args, sizeof args, launches);
}

static void lut_destroy(fwr_stage *stage) {
    const lut_stage *self = (const lut_stage *)stage;

    if (self->block)
        stage->device->ops->free(stage->device, FWR_MEMORY_DEVICE, self->block);
    free(self->entries);
    fwr_filter_destroy(stage);
}

static const fwr_stage_ops lut_ops = {
    .prepare = lut_prepare,
    .run = lut_run,
    .record = lut_record,
    .destroy = lut_destroy,
};

bool fwr_lut_supports(const fwr_format *from, const fwr_format *to) {
    const fwr_pixel_layout *a = fwr_layout_of(from->pixel), *b = fwr_layout_of(to->pixel);

    return a->chroma_shift_x == b->chroma_shift_x && a->chroma_shift_y == b->chroma_shift_y &&
           from->color.siting == to->color.siting && !fwr_is_packed_422(from->pixel) &&
           !fwr_is_packed_422(to->pixel);
}

/* Entries for each unit of input. */
static float density(const fwr_lut_table *table, int channel) {
    return (float)(table->size - 1) / (table->max[channel] - table->min[channel]);
}

/* The matrices are those of the conversions to float RGB and back. */
static void plan(const fwr_format *from, const fwr_format *to, const fwr_lut_table *first,
                 fwr_lut_args *args) {
    const fwr_format rgb = {from->width, from->height, FWR_RGBF32, {.range = FWR_RANGE_FULL}};
    fwr_convert_plan in, out;

    fwr_convert_plan_make(from, &rgb, &in);
    fwr_convert_plan_make(&rgb, to, &out);
    args->width = from->width;
    args->height = from->height;
    args->shift_x = in.from.chroma_shift_x;
    args->shift_y = in.from.chroma_shift_y;
    args->from_format = fwr_sample_layout_of(from->pixel);
    args->to_format = fwr_sample_layout_of(to->pixel);

    for (int c = 0; c < 3; c++) {
        in.matrix[c][3] -= first->min[c];
        for (int i = 0; i < 4; i++) {
            args->to_position[c][i] = in.matrix[c][i] * density(first, c);
            args->to_codes[c][i] = out.matrix[c][i];
        }
    }
}

static fwr_status lay_out(lut_stage *self, const fwr_lut_table *curves, const fwr_lut_table *cube) {
    const size_t in_cube = fwr_lut_cube_entries(cube->size), count = in_cube + (size_t)curves->size;

    self->args.cube_size = cube->size;
    self->args.curve_size = curves->size;
    self->filter.stage.device_bytes = count * sizeof *self->entries;
    self->entries = calloc(count, sizeof *self->entries);
    if (!self->entries)
        return fwr_out_of_memory();

    for (size_t i = 0; i < count; i++) {
        for (int c = 0; c < 3; c++)
            self->entries[i].value[c] =
                i < in_cube
                    ? cube->rgb[3 * i + c]
                    : (curves->rgb[3 * (i - in_cube) + c] - cube->min[c]) * density(cube, c);
    }
    return FWR_OK;
}

fwr_status fwr_lut_create(fwr_device *device, const fwr_video *from, const fwr_format *to,
                          const fwr_lut *lut, fwr_stage **stage) {
    lut_stage *self = calloc(1, sizeof *self);
    fwr_lut identity = {0};

    if (!self)
        return fwr_out_of_memory();
    fwr_filter_init(&self->filter, &lut_ops, device, from);

    fwr_stage *made = &self->filter.stage;
    snprintf(made->name, sizeof made->name, "lut");
    made->video.format = *to;
    if (from->depth >= fwr_layout_of(to->pixel)->bits)
        made->video.depth = 0;
    made->video.recoloured = true;
    made->video.hdr = (fwr_hdr_metadata){0};
    plan(&from->format, to, lut->curves.size ? &lut->curves : &lut->cube, &self->args);

    fwr_status status = lut->cube.size ? FWR_OK : fwr_lut_identity(2, &identity.cube);
    if (status == FWR_OK)
        status = lay_out(self, &lut->curves, lut->cube.size ? &lut->cube : &identity.cube);
    fwr_lut_free(&identity);

    if (status == FWR_OK)
        *stage = made;
    else
        lut_destroy(made);
    return status;
}
