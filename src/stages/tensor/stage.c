/* The tensor stage. It is one of the library's kernels, unless the caller's function chooses the
 * crops: then it has a thread of its own. */
#include "stages/tensor/stage.h"

#include "base/error.h"
#include "stages/tensor/writer.h"

#include <stdlib.h>
#include <string.h>

typedef struct tensor_stage {
    fwr_stage stage;
    fwr_tensor_writer writer;
    fwr_tensor_params params;
    fwr_format from;
    fwr_tensor_source source; /* with no image */
} tensor_stage;

static fwr_tensor_crop crop_of(const fwr_step *step) {
    fwr_tensor_crop crop;

    memcpy(&crop, step->values, sizeof crop);
    return crop;
}

static void plan_step(const tensor_stage *self, const fwr_step *step, const fwr_tensor_crop *crop,
                      fwr_tensor_plan *plan) {
    fwr_tensor_source source = self->source;

    source.image = &step->inputs[0]->image;
    fwr_tensor_plan_make(&self->params, &source, crop, step->output->image.data[0], plan);
}

static fwr_status tensor_prepare(fwr_stage *stage, const fwr_stage_setup *setup) {
    (void)setup;
    return fwr_tensor_writer_open(&((tensor_stage *)stage)->writer, stage->device);
}

static fwr_status tensor_run(fwr_stage *stage, const fwr_step *step) {
    const tensor_stage *self = (const tensor_stage *)stage;
    const fwr_tensor_params *params = &self->params;
    fwr_tensor_crop crop = crop_of(step);
    fwr_tensor_plan plan;

    const int result = params->update ? params->update(params->user, step->number,
                                                       step->inputs[0]->image.pts, &crop)
                                      : 0;
    if (result == FWR_DROPPED)
        return FWR_DROPPED;
    if (result)
        return fwr_fail(FWR_ERR_CALLBACK, "its update function returned %d for frame %lld", result,
                        (long long)step->number);

    plan_step(self, step, &crop, &plan);
    return fwr_tensor_write_plan(&self->writer, step->stream, &plan);
}

static void tensor_record(const fwr_stage *stage, const fwr_step *step, fwr_launch *launches) {
    const tensor_stage *self = (const tensor_stage *)stage;
    const fwr_tensor_crop crop = crop_of(step);
    fwr_tensor_plan plan;

    plan_step(self, step, &crop, &plan);
    fwr_tensor_record(&self->writer, &plan, launches);
}

static void tensor_destroy(fwr_stage *stage) {
    fwr_tensor_writer_close(&((tensor_stage *)stage)->writer);
    free(stage);
}

static const fwr_stage_ops tensor_ops = {
    .prepare = tensor_prepare,
    .run = tensor_run,
    .record = tensor_record,
    .destroy = tensor_destroy,
};

/* A tensor keeps the timing of its frames, and nothing of their geometry. */
static fwr_video tensor_video(const fwr_video *from, const fwr_tensor_params *params) {
    return (fwr_video){
        .format = {params->width,
                   params->height,
                   fwr_tensor_pixel_format(params),
                   {.range = FWR_RANGE_FULL, .siting = FWR_SITING_LEFT}},
        .time_base = from->time_base,
        .frame_rate = from->frame_rate,
        .frame_count = from->frame_count,
        .sampled = from->sampled,
        .deinterlaced = true,
        .upright = true,
        .stitched = true,
        .recoloured = true,
        .source_info = from->source_info,
        .audio_info = from->audio_info,
    };
}

fwr_status fwr_tensor_stage_create(fwr_device *device, const fwr_video *from, bool mirror,
                                   int degrees, const fwr_tensor_params *params,
                                   fwr_stage **stage) {
    tensor_stage *self = malloc(sizeof *self);

    if (!self)
        return fwr_out_of_memory();

    *self = (tensor_stage){.stage = {.ops = &tensor_ops,
                                     .kind = params->update ? FWR_STAGE_LAUNCH : FWR_STAGE_KERNEL,
                                     .name = "tensor",
                                     .device = device,
                                     .video = tensor_video(from, params),
                                     .memory = FWR_MEMORY_DEVICE,
                                     .pure = !params->update,
                                     .launches = 1,
                                     .values_size = sizeof params->crop,
                                     .values = &self->params.crop},
                           .params = *params,
                           .from = from->format,
                           .source = {&self->from, NULL, mirror, degrees}};
    *stage = &self->stage;
    return FWR_OK;
}
