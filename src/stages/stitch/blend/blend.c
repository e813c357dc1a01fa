/* Makes, prepares and frees the blend stage, for either device. */
#include "stages/stitch/blend/blend.h"

#include "base/error.h"
#include "stages/filter/filter.h"
#include "stages/stitch/blend/blender.h"

#include <stdlib.h>
#include <string.h>

enum {
    COLUMNS_PER_SLICE = 32,
    PART_ALIGN = 256
};

fwr_coding fwr_blend_coding_of(const fwr_format *format) {
    const fwr_pixel_layout *layout = fwr_layout_of(format->pixel);
    const fwr_color *color = &format->color;
    const fwr_luma_weights weights = fwr_luma_weights_of(color->matrix);
    const float r = weights.red, b = weights.blue, g = 1 - r - b;
    const bool full = color->range == FWR_RANGE_FULL;
    /* Levels of R, G or B for one of Y, of U and of V. */
    const float y = full ? 1 : 255.0F / 219, chroma = full ? 1 : 255.0F / 224;
    const float u = 2 * (1 - b) * chroma, v = 2 * (1 - r) * chroma;

    return (fwr_coding){.channels = layout->planes == 1 ? 1 : 3,
                        .bytes = layout->plane[0].element_bytes,
                        .chroma_step = layout->planes == 2 ? 2 : 1,
                        .shift_x = layout->chroma_shift_x,
                        .shift_y = layout->chroma_shift_y,
                        .chroma_origin = {fwr_chroma_columns(format).offset + 0.5,
                                          fwr_chroma_rows(format).offset + 0.5},
                        .black = full ? 0 : 16,
                        .to_rgb = {{{{y, 0, v}}, {{y, -u * b / g, -v * r / g}}, {{y, u, 0}}}},
                        .to_yuv = {{{{r / y, g / y, b / y}},
                                    {{-r / u, -g / u, (1 - b) / u}},
                                    {{(1 - r) / v, -g / v, -b / v}}}}};
}

void fwr_blend_describe_planes(const fwr_coding *coding, const fwr_image *image,
                               fwr_yuv_planes *planes) {
    for (int c = 0; c < coding->channels; c++) {
        const int plane = c == 2 && coding->chroma_step == 2 ? 1 : c;

        planes->data[c] = (uint8_t *)image->data[plane] + (c - plane) * coding->bytes;
        planes->stride[c] = (int)image->stride[plane];
    }
    planes->alpha = fwr_layout_of(image->format)->alpha ? image->data[3] : NULL;
    planes->alpha_stride = planes->alpha ? (int)image->stride[3] : 0;
}

static void survey_columns(void *context, int slice, int member) {
    (void)member;
    for (int i = slice * COLUMNS_PER_SLICE; i < (slice + 1) * COLUMNS_PER_SLICE; i++)
        fwr_survey_column(context, i / FWR_SEAM_COLUMNS, i % FWR_SEAM_COLUMNS);
}

static void survey_row(void *context, int slice, int member) {
    const fwr_survey *survey = context;
    int lens = 0;
    (void)member;

    while (slice >= survey->overlaps.meshes[lens].rows)
        slice -= survey->overlaps.meshes[lens++].rows;
    fwr_survey_nodes(survey, lens, slice);
}

static void finish_survey(fwr_thread_pool *thread_pool, fwr_survey *survey) {
    const fwr_overlaps *overlaps = &survey->overlaps;
    int rows = 0;

    for (int lens = 0; lens < overlaps->lens_count; lens++)
        rows += overlaps->meshes[lens].rows;
    fwr_parallel_for(thread_pool, overlaps->seam_count * FWR_SEAM_COLUMNS / COLUMNS_PER_SLICE,
                     survey_columns, survey);
    fwr_parallel_for(thread_pool, rows, survey_row, survey);
    fwr_survey_grafts(survey);
}

/* Hands out the parts of the stage's block in turn; without a block, only adds them up. */
typedef struct packer {
    fwr_device *device;
    char *block;
    size_t used;
    fwr_status status;
} packer;

static void *pack(packer *p, const void *content, size_t size) {
    void *part = p->block ? p->block + p->used : NULL;

    p->used += FWR_ROUND_UP(size, PART_ALIGN);
    if (part && content && size && p->status == FWR_OK)
        p->status = p->device->ops->write(p->device, part, content, size);
    return part;
}

static void pack_plan(fwr_blender *blender, const fwr_yuv_planes *corrected, packer *p) {
    const fwr_overlaps *from = &blender->survey.overlaps;
    const size_t cells = (size_t)from->slot_count * FWR_SEAM_ROWS, nodes = (size_t)from->node_count;
    fwr_blend_plan *plan = &blender->plan;
    fwr_overlaps *to = &plan->overlaps;

    *to = *from;
    to->seams = pack(p, from->seams, from->seam_count * sizeof(fwr_seam));
    to->cells = pack(p, from->cells, cells * sizeof(fwr_cell));
    to->meshes = pack(p, from->meshes, from->lens_count * sizeof(fwr_mesh));
    to->nodes = pack(p, from->nodes, nodes * sizeof(fwr_mesh_vertex));
    to->links = pack(p, from->links, nodes * from->links_per_node * sizeof(fwr_link));
    to->grafts = pack(p, from->grafts, from->graft_count * sizeof(int));

    plan->light = pack(p, NULL, sizeof(fwr_light_state));
    plan->seams = pack(p, NULL, from->seam_count * sizeof(fwr_seam_state));
    plan->readings = pack(p, NULL, cells * sizeof(fwr_reading));
    plan->tones = pack(p, NULL, nodes * sizeof(fwr_tone));
    plan->corrected = pack(p, corrected, from->lens_count * sizeof(fwr_yuv_planes));
}

static size_t plan_bytes(fwr_blender *blender) {
    packer counter = {0};

    pack_plan(blender, NULL, &counter);
    return counter.used;
}

static fwr_status make_frames(fwr_blender *blender, const fwr_stage_setup *setup,
                              fwr_yuv_planes *planes) {
    fwr_device *device = blender->stage.device;
    const fwr_allocator allocator = fwr_device_allocator(device);

    for (int lens = 0; lens < setup->input_count; lens++) {
        fwr_pool *pool = &blender->pools[lens];

        FWR_TRY(
            fwr_pool_create(pool, &setup->inputs[lens]->format, FWR_MEMORY_DEVICE, 1, &allocator));
        FWR_TRY(device->ops->clear(device, pool->frames->image.data[0],
                                   fwr_frame_bytes(&pool->format)));
        blender->corrected[lens] = pool->frames;
        fwr_blend_describe_planes(&blender->plan.coding, &pool->frames->image, &planes[lens]);
    }
    return FWR_OK;
}

static fwr_status prepare(fwr_stage *stage, const fwr_stage_setup *setup) {
    fwr_blender *blender = (fwr_blender *)stage;
    fwr_device *device = stage->device;
    fwr_yuv_planes corrected[FWR_RIG_MAX_LENSES] = {0};

    FWR_TRY(make_frames(blender, setup, corrected));
    finish_survey(device->thread_pool, &blender->survey);

    const size_t bytes = plan_bytes(blender);
    FWR_TRY(device->ops->alloc(device, FWR_MEMORY_DEVICE, bytes, &blender->block));
    FWR_TRY(device->ops->clear(device, blender->block, bytes));

    packer p = {.device = device, .block = blender->block};
    pack_plan(blender, corrected, &p);
    FWR_TRY(p.status);
    if (fwr_device_is_cuda(device))
        FWR_TRY(fwr_blend_cuda_prepare(blender));
    fwr_survey_destroy(&blender->survey);

    const fwr_pool *pools[FWR_RIG_MAX_LENSES];
    fwr_stage_setup inner = *setup;
    for (int lens = 0; lens < setup->input_count; lens++)
        pools[lens] = &blender->pools[lens];
    inner.inputs = pools;
    FWR_TRY(blender->inner->ops->prepare(blender->inner, &inner));
    stage->launches = blender->launch_count + blender->inner->launches;
    return FWR_OK;
}

/* What the inner stage reads: the corrected frames, with the alpha planes of the originals. */
typedef struct inner_inputs {
    fwr_frame frames[FWR_RIG_MAX_LENSES], *list[FWR_RIG_MAX_LENSES];
} inner_inputs;

/* Returns the step for the inner stage. */
static fwr_step plan_step(const fwr_blender *blender, const fwr_step *step, fwr_blend_args *job,
                          inner_inputs *inputs) {
    const fwr_rational base = blender->time_base;
    fwr_step inner = *step;

    memset(job, 0, sizeof *job);
    memcpy(&job->plan, &blender->plan, sizeof job->plan);
    job->time = base.den ? (double)step->inputs[0]->image.pts * base.num / base.den : 0;
    for (int lens = 0; lens < step->input_count; lens++) {
        const fwr_image *image = &step->inputs[lens]->image;
        fwr_frame *frame = inputs->list[lens] = &inputs->frames[lens];

        fwr_blend_describe_planes(&job->plan.coding, image, &job->sources[lens]);
        *frame = *blender->corrected[lens];
        frame->image.data[3] = image->data[3];
        frame->image.stride[3] = image->stride[3];
    }
    inner.inputs = inputs->list;
    return inner;
}

static fwr_status run(fwr_stage *stage, const fwr_step *step) {
    const fwr_blender *blender = (const fwr_blender *)stage;
    fwr_blend_args job;
    inner_inputs inputs;
    const fwr_step inner = plan_step(blender, step, &job, &inputs);

    if (fwr_device_is_cuda(stage->device))
        FWR_TRY(fwr_blend_cuda_launch(blender, &job, step->stream));
    else
        fwr_blend_cpu_run(stage->device, &job);
    return blender->inner->ops->run(blender->inner, &inner);
}

static void record(const fwr_stage *stage, const fwr_step *step, fwr_launch *launches) {
    const fwr_blender *blender = (const fwr_blender *)stage;
    fwr_blend_args job;
    inner_inputs inputs;
    const fwr_step inner = plan_step(blender, step, &job, &inputs);

    fwr_blend_cuda_record(blender, &job, launches);
    blender->inner->ops->record(blender->inner, &inner, launches + blender->launch_count);
}

static void release(fwr_blender *blender) {
    fwr_device *device = blender->stage.device;

    for (int lens = 0; lens < FWR_RIG_MAX_LENSES; lens++)
        fwr_pool_destroy(&blender->pools[lens]);
    if (blender->block)
        device->ops->free(device, FWR_MEMORY_DEVICE, blender->block);
    if (blender->module)
        device->ops->module_unload(device, blender->module);
    fwr_survey_destroy(&blender->survey);
    free(blender->launches);
    free(blender);
}

static void destroy(fwr_stage *stage) {
    fwr_blender *blender = (fwr_blender *)stage;

    blender->inner->ops->destroy(blender->inner);
    release(blender);
}

static const fwr_stage_ops blend_ops = {
    .prepare = prepare,
    .run = run,
    .record = record,
    .destroy = destroy,
};

static void describe(fwr_blender *blender, const fwr_blend_desc *desc) {
    const fwr_rational rate = desc->source->frame_rate;
    fwr_format format = desc->source->format;

    blender->pixel = format.pixel;
    blender->time_base = desc->source->time_base;
    blender->plan.coding = fwr_blend_coding_of(&format);
    blender->plan.multiband = desc->multiband;
    blender->plan.exposure = desc->exposure;
    blender->plan.period = rate.num > 0 ? (float)rate.den / rate.num : 1.0F / 30;

    blender->stage.device_bytes += plan_bytes(blender);
    for (int lens = 0; lens < desc->rig->lens_count; lens++) {
        format.width = desc->rig->lenses[lens].width;
        format.height = desc->rig->lenses[lens].height;
        blender->stage.device_bytes += fwr_frame_bytes(&format);
    }
}

fwr_status fwr_blend_wrap(const fwr_blend_desc *desc, fwr_stage **stage) {
    if ((!desc->multiband && !desc->exposure) || desc->rig->lens_count == 1)
        return FWR_OK;

    fwr_blender *blender = calloc(1, sizeof *blender);
    if (!blender) {
        (*stage)->ops->destroy(*stage);
        return fwr_out_of_memory();
    }
    blender->inner = *stage;
    blender->stage = **stage;
    blender->stage.ops = &blend_ops;
    blender->stage.pure = false;

    const fwr_status status = fwr_survey_create(desc->rig, desc->filter_margin, &blender->survey);
    if (status != FWR_OK) {
        destroy(&blender->stage);
    } else if (blender->survey.overlaps.slot_count == 0) {
        release(blender);
    } else {
        describe(blender, desc);
        *stage = &blender->stage;
    }
    return status;
}

void fwr_blend_set_independent(fwr_stage *stage) {
    if (stage->ops == &blend_ops)
        ((fwr_blender *)stage)->plan.independent = true;
}

fwr_stage *fwr_blend_inner(fwr_stage *stage) {
    return stage->ops == &blend_ops ? ((fwr_blender *)stage)->inner : stage;
}
