/* The track stage, for either device: where its patches lie, its memory and its launches. */
#include "stages/track/track.h"

#include "base/error.h"
#include "base/warp.h"
#include "rig/model.h"
#include "rig/ray.h"
#include "stages/filter/filter.h"
#include "stages/track/cpu.h"

#include <stdlib.h>
#include <string.h>

extern const unsigned char fwr_track_kernels[];

_Static_assert(sizeof(fwr_track_args) <= FWR_LAUNCH_ARGS_SIZE, "the arguments fit a launch");

enum {
    PYRAMID,
    PATCHES,
    KEEP,
    KERNELS,
    /* Pixels of the first level from a patch's centre to the last that its gradients read. */
    PATCH_REACH = FWR_PATCH_SIDE + 2,
};

/* The head of the stage's memory on the device. The two pyramids follow it. */
typedef struct tables {
    _Alignas(16) fwr_track_picture pictures[FWR_RIG_MAX_LENSES];
    fwr_track_lens lenses[FWR_RIG_MAX_LENSES];
    fwr_track_patch patches[FWR_CORRESPONDENCES];
} tables;

typedef struct tracker {
    fwr_stage stage;
    tables tables;
    int picture_count, pyramid_size;
    fwr_extent largest;

    void *block;
    fwr_module *module;
    fwr_function *kernels[KERNELS];
} tracker;

static fwr_track_args args_of(const tracker *self, const fwr_step *step) {
    tables *head = self->block;
    uint8_t *pyramids = (uint8_t *)(head + 1);
    fwr_track_args args;

    memset(&args, 0, sizeof args);
    args.pictures = head->pictures;
    args.lenses = head->lenses;
    args.patches = head->patches;
    args.pyramids[0] = pyramids;
    args.pyramids[1] = pyramids + self->pyramid_size;
    args.pyramid_size = self->pyramid_size;
    for (int i = 0; i < self->picture_count; i++) {
        args.inputs[i] = step->inputs[i]->image.data[0];
        args.strides[i] = (int)step->inputs[i]->image.stride[0];
    }
    args.points = step->output->image.data[0];
    return args;
}

static fwr_status run(fwr_stage *stage, const fwr_step *step) {
    const tracker *self = (const tracker *)stage;
    fwr_track_args args = args_of(self, step);

    fwr_track_cpu(stage->device, &args, self->picture_count);
    return FWR_OK;
}

static void record(const fwr_stage *stage, const fwr_step *step, fwr_launch *launches) {
    const tracker *self = (const tracker *)stage;
    const fwr_track_args args = args_of(self, step);
    const fwr_extent blocks[KERNELS] = {{32, 8}, {FWR_TRACK_WARPS * FWR_WARP_SIZE, 1}, {256, 1}};
    const fwr_extent threads[KERNELS] = {
        self->largest, {FWR_CORRESPONDENCES * FWR_WARP_SIZE, 1}, {self->pyramid_size / 16, 1}};

    for (int i = 0; i < KERNELS; i++)
        fwr_filter_record(&(fwr_filter){.function = self->kernels[i]},
                          (fwr_extent){FWR_DIV_UP(threads[i].x, blocks[i].x),
                                       FWR_DIV_UP(threads[i].y, blocks[i].y)},
                          blocks[i], &args, sizeof args, &launches[i]);
    launches[PYRAMID].grid[2] = (unsigned)self->picture_count;
}

/* The pyramids start black, in which no patch is found. */
static fwr_status prepare(fwr_stage *stage, const fwr_stage_setup *setup) {
    static const char *const names[KERNELS] = {"fwr_track_pyramid", "fwr_track_patches",
                                               "fwr_track_keep"};
    tracker *self = (tracker *)stage;
    fwr_device *device = stage->device;
    tables *head = calloc(1, stage->device_bytes);

    (void)setup;
    if (!head)
        return fwr_out_of_memory();
    *head = self->tables;

    const fwr_status status = fwr_device_upload(device, head, stage->device_bytes, &self->block);
    free(head);
    if (status != FWR_OK || !fwr_device_is_cuda(device))
        return status;

    FWR_TRY(device->ops->module_load(device, fwr_track_kernels, &self->module));
    for (int i = 0; i < KERNELS; i++)
        FWR_TRY(device->ops->function_get(device, self->module, names[i], &self->kernels[i]));
    return FWR_OK;
}

static void destroy(fwr_stage *stage) {
    tracker *self = (tracker *)stage;

    if (self->block)
        stage->device->ops->free(stage->device, FWR_MEMORY_DEVICE, self->block);
    if (self->module)
        stage->device->ops->module_unload(stage->device, self->module);
    free(self);
}

static const fwr_stage_ops track_ops = {
    .prepare = prepare, .run = run, .record = record, .destroy = destroy};

static void plan_pictures(tracker *self, const fwr_track_desc *desc) {
    self->picture_count = desc->picture_count;
    for (int i = 0; i < desc->picture_count; i++) {
        const fwr_format *format = &desc->pictures[i]->format;

        self->largest.x = FWR_MAX(self->largest.x, format->width);
        self->largest.y = FWR_MAX(self->largest.y, format->height);
        for (int level = 0; level < FWR_TRACK_LEVELS; level++) {
            const fwr_track_level own = {format->width >> level, format->height >> level,
                                         self->pyramid_size};

            self->tables.pictures[i].levels[level] = own;
            self->pyramid_size += FWR_ROUND_UP(own.width * own.height + 1, 16);
        }
    }
}

static fwr_track_lens plan_lens(const fwr_track_desc *desc, const fwr_rig_model *rig, int index) {
    const fwr_lens *lens = &desc->rig->lenses[index];
    const fwr_format *format = &desc->pictures[desc->lens_pictures[index]]->format;
    const fwr_lens_bounds bounds = fwr_lens_bounds_of(&rig->lenses[index]);

    return (fwr_track_lens){
        rig->lenses[index],
        {(float)lens->width / format->width, (float)lens->height / format->height},
        bounds.first.y,
        desc->rolling_shutter ? bounds.size.y : 0,
        desc->lens_pictures[index]};
}

/* In the lens that has the most room around the ray, if it has enough. */
static fwr_track_patch plan_patch(const tracker *self, const fwr_rig_model *rig, fwr_ray ray) {
    fwr_track_patch best = {.lens = -1};
    float most = PATCH_REACH + 2;

    for (int i = 0; i < rig->lens_count; i++) {
        const fwr_track_lens *lens = &self->tables.lenses[i];
        const fwr_track_level *picture = self->tables.pictures[lens->picture].levels;
        fwr_xy point;

        if (!fwr_lens_project(&rig->lenses[i], ray, &point))
            continue;

        const float room = fwr_lens_margin(&rig->lenses[i], rig->mask_data, point) / lens->scale.x;
        const int x = 4 * (int)lroundf(point.x / lens->scale.x / 4);
        const int y = 4 * (int)lroundf(point.y / lens->scale.y / 4);
        if (room > most && FWR_MIN(x, y) >= PATCH_REACH &&
            FWR_MIN(picture->width - x, picture->height - y) >= PATCH_REACH) {
            most = room;
            best = (fwr_track_patch){i, x, y, ray};
        }
    }
    return best;
}

static fwr_status plan(tracker *self, const fwr_track_desc *desc) {
    fwr_rig_model rig;
    const fwr_status status = fwr_rig_model_create(desc->rig, &FWR_LUMA_SAMPLING, 0, &rig);

    if (status == FWR_OK) {
        plan_pictures(self, desc);
        for (int i = 0; i < rig.lens_count; i++)
            self->tables.lenses[i] = plan_lens(desc, &rig, i);
        for (int i = 0; i < FWR_CORRESPONDENCES; i++)
            self->tables.patches[i] =
                plan_patch(self, &rig, fwr_lattice_ray(i, FWR_CORRESPONDENCES));
    }
    fwr_rig_model_destroy(&rig);
    return status;
}

fwr_status fwr_track_create(fwr_device *device, const fwr_track_desc *desc, fwr_stage **stage) {
    tracker *self = calloc(1, sizeof *self);

    if (!self)
        return fwr_out_of_memory();
    self->stage = (fwr_stage){.ops = &track_ops,
                              .kind = FWR_STAGE_KERNEL,
                              .name = "track",
                              .device = device,
                              .video = *desc->pictures[0],
                              .memory = FWR_MEMORY_DEVICE,
                              .launches = KERNELS};
    self->stage.video.format.width = FWR_CORRESPONDENCES * sizeof(fwr_correspondence);
    self->stage.video.format.height = 1;

    const fwr_status status = plan(self, desc);
    if (status != FWR_OK) {
        destroy(&self->stage);
        return status;
    }
    self->stage.device_bytes = sizeof(tables) + 2 * (size_t)self->pyramid_size;
    *stage = &self->stage;
    return FWR_OK;
}
