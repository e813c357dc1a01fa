/* The nadir stage. Each frame's view matrix says where the camera's underside is in its picture. */
#include "stages/overlay/nadir.h"

#include "base/error.h"
#include "rig/warp/projection.h"
#include "stages/overlay/compositor.h"
#include "stages/overlay/nadir_cpu.h"
#include "stages/overlay/sprite.h"

#include <stdlib.h>

#define BLUR_FADE 0.2F

/* The fewest texels for each pixel that a logo's level may have. */
#define MIN_DENSITY 0.7

enum {
    MAX_LEVELS = 8,
    MAX_LOGO_SIDE = 4096,
    USUAL_CHANNELS = 2,
};

enum {
    PAINT,
    SAMPLE,
    BLUR,
    KERNELS
};

/* Each channel has one. */
typedef struct blur_scratch {
    fwr_paint cells[FWR_BLUR_CELLS * FWR_BLUR_CELLS];
    fwr_texel texels[FWR_BLUR_CELLS * FWR_BLUR_CELLS];
} blur_scratch;

typedef struct nadir_stage {
    fwr_compositor compositor;
    fwr_function *functions[KERNELS];
    fwr_window window;
    double radius;
    /* The sizes of a logo's levels, each half of the one before, whose texels follow each other. A
     * blur has none. */
    fwr_sprite levels[MAX_LEVELS];
    int level_count;
} nadir_stage;

_Static_assert(sizeof(fwr_nadir_args) == offsetof(fwr_nadir_args, fade) + sizeof(float),
               "launches are compared byte for byte, so their argument has no padding");

static fwr_status nadir_prepare(fwr_stage *stage, const fwr_stage_setup *setup) {
    static const char *const entries[] = {
        [PAINT] = "nadir_paint", [SAMPLE] = "nadir_sample", [BLUR] = "nadir_blur"};
    nadir_stage *self = (nadir_stage *)stage;

    if (!self->level_count) {
        stage->device_bytes = (size_t)setup->channels * sizeof(blur_scratch);
        self->compositor.data = calloc(1, stage->device_bytes);
        if (!self->compositor.data)
            return fwr_out_of_memory();
    }
    return fwr_compositor_prepare(&self->compositor, entries, KERNELS, self->functions);
}

static int longer_side(const fwr_sprite *sprite) {
    return FWR_MAX(sprite->width, sprite->height);
}

/* At the picture's centre, where pixels are coarsest. */
static double pixels_across_disc(const nadir_stage *self, double span) {
    return 2 * self->radius / (fmax(self->window.step_x, self->window.step_y) * span);
}

static fwr_sprite level_for(const nadir_stage *self, double pixels) {
    fwr_texel *texels = self->compositor.block;
    const fwr_sprite *level = self->levels;

    for (; level + 1 < self->levels + self->level_count &&
           longer_side(level + 1) >= MIN_DENSITY * pixels;
         level++)
        texels += fwr_sprite_area(level);
    return (fwr_sprite){texels, level->width, level->height};
}

static fwr_nadir_args args_of(const nadir_stage *self, const fwr_step *step) {
    const fwr_frame *frame = step->inputs[0];
    const fwr_view_matrix view =
        fwr_view_matrix_multiply(&frame->view, &self->compositor.filter.stage.video.view);
    const double span = frame->view_span > 0 ? frame->view_span : 1;
    fwr_nadir_args args = {.frame = fwr_compositor_frame(&self->compositor, step),
                           .geometry = fwr_geometry_of(&self->window, 0, 0, 0, span),
                           .radius = (float)self->radius};

    for (int i = 0; i < 3; i++)
        args.geometry.view.row[i] =
            (fwr_ray){(float)view.row[i][0], (float)view.row[i][1], (float)view.row[i][2]};

    if (self->level_count) {
        const double pixels = pixels_across_disc(self, span);

        args.sprite = level_for(self, pixels);
        args.fade = (float)fmin(3 / pixels, 1); /* a pixel and a half */
    } else {
        blur_scratch *scratch = (blur_scratch *)self->compositor.block + step->channel;

        args.sprite = (fwr_sprite){scratch->texels, FWR_BLUR_CELLS, FWR_BLUR_CELLS};
        args.cells = scratch->cells;
        args.fade = BLUR_FADE;
    }
    return args;
}

static fwr_status nadir_run(fwr_stage *stage, const fwr_step *step) {
    const nadir_stage *self = (const nadir_stage *)stage;
    fwr_nadir_args args = args_of(self, step);

    fwr_compositor_copy(&self->compositor, &args.frame);
    fwr_nadir_run_on_cpu(stage->device, &args);
    return FWR_OK;
}

static void nadir_record(const fwr_stage *stage, const fwr_step *step, fwr_launch *launches) {
    const nadir_stage *self = (const nadir_stage *)stage;
    const fwr_nadir_args args = args_of(self, step);
    const fwr_extent blocks = {FWR_DIV_UP(args.frame.width, 1 << args.frame.shift_x),
                               FWR_DIV_UP(args.frame.height, 1 << args.frame.shift_y)};

    fwr_compositor_record_copy(&self->compositor, &args.frame, launches++);
    for (int kernel = SAMPLE; kernel <= BLUR && !self->level_count; kernel++)
        fwr_compositor_record(&self->compositor, self->functions[kernel],
                              (fwr_extent){FWR_BLUR_CELLS, FWR_BLUR_CELLS}, &args, sizeof args,
                              launches++);
    fwr_compositor_record(&self->compositor, self->functions[PAINT], blocks, &args, sizeof args,
                          launches);
}

static const fwr_stage_ops nadir_ops = {
    .prepare = nadir_prepare,
    .run = nadir_run,
    .record = nadir_record,
    .destroy = fwr_compositor_destroy,
};

/* A view that cannot zoom needs only the level that has its resolution. */
static fwr_status make_levels(nadir_stage *self, const fwr_sprite *logo, bool zooms) {
    const double wanted = fmin(zooms ? INFINITY : pixels_across_disc(self, 1), MAX_LOGO_SIDE);
    const double scale = fmin(wanted / longer_side(logo), 1);
    size_t area = 0;

    self->level_count = zooms ? MAX_LEVELS : 1;
    for (int i = 0; i < self->level_count; i++) {
        self->levels[i] = (fwr_sprite){NULL, (int)fmax(round(ldexp(logo->width * scale, -i)), 1),
                                       (int)fmax(round(ldexp(logo->height * scale, -i)), 1)};
        area += fwr_sprite_area(&self->levels[i]);
    }

    fwr_texel *texels = self->compositor.data = calloc(area, sizeof *texels);
    if (!texels)
        return fwr_out_of_memory();
    self->compositor.filter.stage.device_bytes = area * sizeof *texels;

    fwr_sprite finer = *logo;
    for (int i = 0; i < self->level_count; i++) {
        const fwr_sprite level = {texels, self->levels[i].width, self->levels[i].height};

        fwr_sprite_resample(&finer, &level);
        texels += fwr_sprite_area(&level);
        finer = level;
    }
    return FWR_OK;
}

fwr_status fwr_nadir_create(fwr_device *device, const fwr_nadir_desc *desc, fwr_stage **stage) {
    nadir_stage *self = calloc(1, sizeof *self);

    if (!self)
        return fwr_out_of_memory();
    fwr_compositor_init(&self->compositor, &nadir_ops, device, desc->video, "nadir");
    self->window = desc->window;
    self->radius = tan(FWR_RADIANS(desc->degrees));

    fwr_stage *made = &self->compositor.filter.stage;
    made->launches = 1 + (desc->logo ? 1 : KERNELS);
    made->device_bytes = USUAL_CHANNELS * sizeof(blur_scratch);

    const bool zooms = desc->video->view_moves && fwr_is_flat(desc->window.projection);
    const fwr_status status = desc->logo ? make_levels(self, desc->logo, zooms) : FWR_OK;
    if (status == FWR_OK)
        *stage = made;
    else
        fwr_compositor_destroy(made);
    return status;
}
