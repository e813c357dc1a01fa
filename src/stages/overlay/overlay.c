/* The overlay stage. */
#include "stages/overlay/overlay.h"

#include "base/error.h"
#include "stages/overlay/composite_row.h"
#include "stages/overlay/compositor.h"
#include "stages/overlay/sprite.h"

#include <stdlib.h>

typedef struct overlay_stage {
    fwr_compositor compositor;
    fwr_overlay_args args; /* but for the frame and the texels */
    fwr_function *paint;
} overlay_stage;

_Static_assert(sizeof(fwr_overlay_args) == offsetof(fwr_overlay_args, rows) + sizeof(int),
               "launches are compared byte for byte, so their argument has no padding");

static fwr_status overlay_prepare(fwr_stage *stage, const fwr_stage_setup *setup) {
    overlay_stage *self = (overlay_stage *)stage;

    (void)setup;
    return fwr_compositor_prepare(&self->compositor, (const char *[]){"overlay"}, 1, &self->paint);
}

static fwr_overlay_args args_of(const overlay_stage *self, const fwr_step *step) {
    fwr_overlay_args args = self->args;

    args.frame = fwr_compositor_frame(&self->compositor, step);
    args.sprite.texels = self->compositor.block;
    return args;
}

/* Transparent outside the sprite. */
FWR_ROW_INLINE void read_texels(const fwr_sprite *sprite, int x, int y, int count,
                                fwr_paint *restrict paints) {
    if (x < 0 || y < 0 || x + count > sprite->width || y >= sprite->height) {
        for (int i = 0; i < count; i++)
            paints[i] = fwr_sprite_at(sprite, x + i, y);
        return;
    }

    const fwr_texel *texels = sprite->texels + (size_t)y * sprite->width + x;
    for (int i = 0; i < count; i++) {
        for (int c = 0; c < 4; c++)
            paints[i].c[c] = (float)texels[i].c[c] * (1 / FWR_TEXEL_MAX);
    }
}

FWR_ROW_INLINE void overlay_row(void *context, int row, bool avx2) {
    const fwr_overlay_args *args = context;
    const fwr_composite *frame = &args->frame;
    const int right = FWR_MIN((args->first_column + args->columns) << frame->shift_x, frame->width);
    fwr_paint_run run;

    (void)avx2;
    run.area = fwr_block_at(frame, args->first_column, args->first_row + row);
    for (fwr_block *area = &run.area; area->left < right; area->left += area->width) {
        area->width = FWR_MIN(FWR_RUN_WIDTH, right - area->left);
        for (int j = 0; j < area->height; j++)
            read_texels(&args->sprite, area->left - args->x, area->top + j - args->y, area->width,
                        run.paints[j]);
        fwr_composite_run(frame, &run);
    }
}

FWR_SLICE_VARIANTS(overlay_row)

static fwr_status overlay_run(fwr_stage *stage, const fwr_step *step) {
    const overlay_stage *self = (const overlay_stage *)stage;
    fwr_overlay_args args = args_of(self, step);

    fwr_compositor_copy(&self->compositor, &args.frame);
    fwr_parallel_for(stage->device->thread_pool, args.rows,
                     stage->device->avx2 ? overlay_row_avx2 : overlay_row_plain, &args);
    return FWR_OK;
}

static void overlay_record(const fwr_stage *stage, const fwr_step *step, fwr_launch *launches) {
    const overlay_stage *self = (const overlay_stage *)stage;
    const fwr_overlay_args args = args_of(self, step);

    fwr_compositor_record_copy(&self->compositor, &args.frame, &launches[0]);
    fwr_compositor_record(&self->compositor, self->paint, (fwr_extent){args.columns, args.rows},
                          &args, sizeof args, &launches[1]);
}

static const fwr_stage_ops overlay_ops = {
    .prepare = overlay_prepare,
    .run = overlay_run,
    .record = overlay_record,
    .destroy = fwr_compositor_destroy,
};

fwr_status fwr_overlay_create(fwr_device *device, const fwr_video *from, fwr_sprite *sprite, int x,
                              int y, fwr_stage **stage) {
    overlay_stage *self = calloc(1, sizeof *self);

    if (!self)
        return fwr_out_of_memory();
    fwr_compositor_init(&self->compositor, &overlay_ops, device, from, "overlay");
    self->compositor.data = sprite->texels;
    sprite->texels = NULL;

    const fwr_composite *frame = &self->compositor.frame;
    const int left = FWR_MAX(x, 0) >> frame->shift_x, top = FWR_MAX(y, 0) >> frame->shift_y;
    const int right = (FWR_MIN(x + sprite->width, frame->width) - 1) >> frame->shift_x;
    const int bottom = (FWR_MIN(y + sprite->height, frame->height) - 1) >> frame->shift_y;
    self->args = (fwr_overlay_args){.sprite = *sprite,
                                    .x = x,
                                    .y = y,
                                    .first_column = left,
                                    .first_row = top,
                                    .columns = right - left + 1,
                                    .rows = bottom - top + 1};

    *stage = &self->compositor.filter.stage;
    (*stage)->launches = 2;
    (*stage)->device_bytes = fwr_sprite_area(sprite) * sizeof(fwr_texel);
    return FWR_OK;
}
