/* The stitch stage, for either device: its output, its views, and the order of a frame's work. */
#include "stages/stitch/stitch.h"

#include "base/error.h"
#include "rig/ray.h"
#include "rig/warp/projection.h"
#include "stages/filter/filter.h"
#include "stages/stitch/describe.h"
#include "stages/stitch/memory.h"
#include "stages/stitch/runner.h"
#include "stages/stitch/view.h"

#include <stdlib.h>
#include <string.h>

/* Degrees. Past that, a row no longer tells when a ray was seen. */
#define MAX_SHUTTER_TURN 20

typedef struct stitcher {
    fwr_stage stage;
    fwr_stitch_desc desc;     /* without what it pointed to */
    fwr_stitch_values values; /* of a frame that is given none */
    fwr_rational time_base;
    fwr_stabilizer stabilizer;
    fwr_view_path path;
    fwr_view_matrix source_view;

    fwr_stitch_plan plan; /* in host memory */
    fwr_stitch_memory memory;
    fwr_schedule schedule; /* of each frame; empty if one mesh serves all */
    fwr_stitch_cuda cuda;
} stitcher;

static const fwr_stage_ops stitch_ops;

bool fwr_stitch_supports(fwr_pixel_format pixel) {
    return pixel == FWR_NV12 || pixel == FWR_I420 || pixel == FWR_I422 || pixel == FWR_I444 ||
           pixel == FWR_GRAY8;
}

static fwr_status check_moving(const fwr_stage *stage) {
    if (stage->ops != &stitch_ops || !((const stitcher *)stage)->desc.moving)
        return fwr_fail(FWR_ERR_USAGE,
                        "%s has no view that can change; add a stitcher with `moving` set",
                        stage->name);
    return FWR_OK;
}

fwr_status fwr_stitch_check_view(const fwr_stage *stage, const fwr_view *view) {
    const stitcher *self = (const stitcher *)stage;

    FWR_TRY(check_moving(stage));
    FWR_TRY(fwr_check_angles(view->yaw, view->pitch, view->roll));
    if (fwr_is_flat(self->desc.window.projection))
        return fwr_check_fov(self->desc.window.projection, view->fov);
    if (view->fov != 0 && view->fov != self->desc.view.fov)
        return fwr_fail(FWR_ERR_USAGE,
                        "a sphere's field of view cannot change, as its metadata states "
                        "it; leave it at zero, or choose a flat projection");
    return FWR_OK;
}

fwr_status fwr_stitch_check_shutter(const fwr_stage *stage, const fwr_rolling_shutter *shutter) {
    const double turn = hypot(hypot(shutter->yaw, shutter->pitch), shutter->roll);

    FWR_TRY(check_moving(stage));
    if (!(turn <= MAX_SHUTTER_TURN))
        return fwr_fail(FWR_ERR_USAGE,
                        "a rig cannot turn by %g° while its rows are read; give at most %d°", turn,
                        MAX_SHUTTER_TURN);
    return FWR_OK;
}

const fwr_window *fwr_stitch_window_of(const fwr_stage *stage) {
    return stage->ops == &stitch_ops ? &((const stitcher *)stage)->desc.window : NULL;
}

void fwr_stitch_set_independent(fwr_stage *stage) {
    if (stage->ops == &stitch_ops)
        ((stitcher *)stage)->plan.independent = true;
}

static void set_shutter(const fwr_stitch_values *values, fwr_stitch_args *args) {
    const fwr_rolling_shutter *given = &values->shutter;
    fwr_shutter_curve curve = values->measured_shutter;
    double turn = 0;

    curve.terms[0] =
        fwr_vec_add(curve.terms[0], (fwr_vec){given->pitch, given->yaw, given->roll}, FWR_DEGREE);
    for (int i = 0; i < 3; i++)
        turn += fwr_vec_length(curve.terms[i]) / (1 << i);

    const double share = fmin(FWR_RADIANS(MAX_SHUTTER_TURN) / (turn + 1e-30), 1);
    for (int i = 0; i < 3 && isfinite(turn); i++) {
        const fwr_vec term = fwr_vec_scale(curve.terms[i], share);

        args->spin[i] = (fwr_ray){(float)term.x, (float)term.y, (float)term.z};
        args->turn = (float)(turn * share);
    }
    args->rolling = args->turn > 0;
}

/* Values that were set as plain bytes have not been checked, and a step cannot refuse them. */
static void aim(const stitcher *self, const fwr_stitch_values *given, int channel,
                fwr_stitch_args *args) {
    const fwr_window *window = &self->desc.window;
    const bool valid = given && fwr_stitch_check_view(&self->stage, &given->view) == FWR_OK &&
                       fwr_stitch_check_shutter(&self->stage, &given->shutter) == FWR_OK;
    const fwr_view *view = valid ? &given->view : &self->values.view;
    const double span = fwr_is_flat(window->projection) && view->fov
                            ? fwr_view_span(window->projection, view->fov) /
                                  fwr_view_span(window->projection, self->desc.view.fov)
                            : 1;

    memset(args, 0, sizeof *args);
    fwr_stitch_memory_bind(&self->memory, channel % self->memory.sets, args);
    args->geometry = fwr_geometry_of(window, view->yaw, view->pitch, view->roll, span);
    set_shutter(valid ? given : &self->values, args);
}

static double time_of(const stitcher *self, const fwr_step *step) {
    const fwr_rational base = self->time_base;

    return base.den ? (double)step->inputs[0]->image.pts * base.num / base.den : 0;
}

/* All but the lenses' frames. */
static void describe_step(const stitcher *self, const fwr_step *step, fwr_stitch_args *args) {
    aim(self, step->values, step->channel, args);
    if (self->plan.corrected)
        args->time = time_of(self, step);
    args->picture = fwr_planes_of(step->output);
    step->output->view_span = args->geometry.step.x / self->desc.window.step_x;
    if (self->desc.moving)
        fwr_stitch_set_frame_view(step->output, step->inputs[0], &self->source_view,
                                  &args->geometry.view);
}

static void record_launch(const stitcher *self, int index, const fwr_stitch_args *args,
                          fwr_launch *launch) {
    if (index < self->schedule.count)
        fwr_stitch_cuda_record_pass(&self->cuda, &self->schedule.passes[index], args, launch);
    else
        fwr_stitch_cuda_record_warp(&self->cuda, index - self->schedule.count, args, launch);
}

static void record(const fwr_stage *stage, const fwr_step *step, fwr_launch *launches) {
    const stitcher *self = (const stitcher *)stage;
    fwr_stitch_args args;

    describe_step(self, step, &args);
    fwr_stitch_cuda_bind(&self->cuda, step, &args);
    for (int i = 0; i < stage->launches; i++)
        record_launch(self, i, &args, &launches[i]);
}

static fwr_status steer(const stitcher *self, const fwr_step *step) {
    fwr_stitch_values *values = step->values;
    const int result =
        self->desc.steer(self->desc.user, &step->inputs[0]->image, step->number, &values->view);

    if (result != 0)
        return fwr_fail(FWR_ERR_CALLBACK, "its steer function returned %d for frame %lld", result,
                        (long long)step->number);
    return fwr_stitch_check_view(&self->stage, &values->view);
}

/* The view that was asked for counts from the steady one. */
static void stabilize(stitcher *self, const fwr_step *step) {
    const fwr_frame *points = step->inputs[step->input_count - 1];
    const fwr_frame_motion motion = fwr_stabilizer_next(
        &self->stabilizer, time_of(self, step),
        self->stabilizer.pictures ? (const fwr_correspondence *)points->image.data[0] : NULL);
    fwr_stitch_values *values = step->values;
    fwr_view *view = &values->view;
    fwr_rotation_double m = fwr_rotation_from_euler(view->yaw, view->pitch, view->roll);

    for (int i = 0; i < 3; i++) {
        const fwr_vec axis =
            fwr_quat_rotate(motion.view, (fwr_vec){m.row[0][i], m.row[1][i], m.row[2][i]});

        m.row[0][i] = axis.x, m.row[1][i] = axis.y, m.row[2][i] = axis.z;
    }
    fwr_rotation_to_euler(&m, &view->yaw, &view->pitch, &view->roll);
    values->measured_shutter = motion.shutter;
}

/* On CUDA, only a stage that aims its view on the host is run; any other is recorded. */
static fwr_status run(fwr_stage *stage, const fwr_step *step) {
    stitcher *self = (stitcher *)stage;
    fwr_device *device = stage->device;
    fwr_source sources[FWR_RIG_MAX_LENSES];
    fwr_stitch_args args;

    if (self->desc.path)
        fwr_view_path_apply(&self->path, time_of(self, step),
                            &((fwr_stitch_values *)step->values)->view);
    if (self->desc.steer)
        FWR_TRY(steer(self, step));
    if (!fwr_stabilizer_is_empty(&self->stabilizer))
        stabilize(self, step);
    describe_step(self, step, &args);

    if (!fwr_device_is_cuda(device)) {
        fwr_stitch_cpu_bind(step, sources, &args);
        fwr_stitch_cpu_run(device, &self->schedule, &args);
        return FWR_OK;
    }

    fwr_stitch_cuda_bind(&self->cuda, step, &args);
    for (int i = 0; i < stage->launches; i++) {
        fwr_launch launch;

        record_launch(self, i, &args, &launch);
        FWR_TRY(device->ops->launch(device, step->stream, &launch));
    }
    return FWR_OK;
}

/* Steps that overlap each need a set, unless the mesh never changes. */
static int sets_for(const stitcher *self, int channels) {
    return self->stage.phases || (self->desc.moving && self->stage.pure) ? channels : 1;
}

static fwr_status build_fixed_mesh(stitcher *self, const fwr_pass *pass) {
    fwr_stitch_args args;

    aim(self, NULL, 0, &args);
    if (fwr_device_is_cuda(self->stage.device))
        return fwr_stitch_cuda_build_mesh(&self->cuda, pass, &args);
    fwr_stitch_cpu_run_pass(self->stage.device, pass, &args);
    return FWR_OK;
}

static fwr_status prepare(fwr_stage *stage, const fwr_stage_setup *setup) {
    stitcher *self = (stitcher *)stage;
    fwr_device *device = stage->device;
    const fwr_schedule schedule = fwr_schedule_of(&self->plan);
    const bool cuda = fwr_device_is_cuda(device),
               changes = self->desc.moving || self->plan.corrected;

    FWR_TRY(fwr_stitch_memory_create(device, &self->plan, sets_for(self, setup->channels),
                                     &self->memory));
    if (cuda)
        FWR_TRY(fwr_stitch_cuda_prepare(&self->cuda, device, &self->plan, setup));
    if (changes)
        self->schedule = schedule;
    else
        FWR_TRY(build_fixed_mesh(self, schedule.passes));
    stage->launches = self->schedule.count + self->cuda.warp_launches;
    return FWR_OK;
}

static void destroy(fwr_stage *stage) {
    stitcher *self = (stitcher *)stage;

    fwr_stitch_cuda_release(&self->cuda);
    if (self->memory.block)
        stage->device->ops->free(stage->device, FWR_MEMORY_DEVICE, self->memory.block);
    fwr_stitch_plan_destroy(&self->plan);
    fwr_stabilizer_free(&self->stabilizer);
    fwr_view_path_free(&self->path);
    free(self);
}

static const fwr_stage_ops stitch_ops = {
    .prepare = prepare, .run = run, .record = record, .destroy = destroy};

static fwr_sphere sphere_of(const fwr_window *window) {
    if (window->projection != FWR_PROJECTION_EQUIRECT)
        return (fwr_sphere){0};

    const int width = FWR_MAX((int)fmin(round(2 * FWR_PI / window->step_x), 1e9), window->width);
    const int height = FWR_MAX((int)fmin(round(FWR_PI / window->step_y), 1e9), window->height);
    const double left = round(width / 2.0 + window->left / window->step_x);
    const double top = round(height / 2.0 + window->top / window->step_y);

    return (fwr_sphere){width, height, (int)FWR_CLAMP(left, 0, width - window->width),
                        (int)FWR_CLAMP(top, 0, height - window->height)};
}

static fwr_status describe_output(const fwr_stitch_desc *desc, fwr_video *video) {
    *video = *desc->source;
    video->format.width = desc->window.width;
    video->format.height = desc->window.height;
    video->format.pixel = desc->pixel;
    video->pixel_aspect = (fwr_rational){0};
    video->sphere = sphere_of(&desc->window);
    video->cubemap = desc->window.projection == FWR_PROJECTION_CUBEMAP;
    video->upright = video->stitched = true;
    fwr_stitch_set_video_view(video, desc->moving, desc->view.yaw, desc->view.pitch,
                              desc->view.roll);
    return fwr_format_complete(&video->format);
}

fwr_status fwr_stitch_create(fwr_device *device, const fwr_stitch_desc *desc, fwr_stage **stage) {
    const bool aims_on_host = desc->steer || desc->stabilizer || desc->path;
    fwr_video video;

    FWR_TRY(describe_output(desc, &video));

    stitcher *self = calloc(1, sizeof *self);
    if (!self)
        return fwr_out_of_memory();
    self->stage = (fwr_stage){.ops = &stitch_ops,
                              .kind = aims_on_host ? FWR_STAGE_LAUNCH : FWR_STAGE_KERNEL,
                              .name = "stitch",
                              .device = device,
                              .video = video,
                              .memory = FWR_MEMORY_DEVICE,
                              .values = desc->moving ? &self->values : NULL,
                              .values_size = desc->moving ? sizeof self->values : 0};
    self->desc = *desc;
    self->desc.rig = NULL;
    self->desc.source = NULL;
    self->desc.stabilizer = NULL;
    if (desc->stabilizer) {
        self->stabilizer = *desc->stabilizer;
        *desc->stabilizer = (fwr_stabilizer){0};
        self->stage.pre_roll = fwr_stabilizer_memory(&self->stabilizer);
    }
    if (desc->path) {
        self->path = *desc->path;
        *desc->path = (fwr_view_path){0};
        self->desc.path = &self->path;
    }
    self->values.view = desc->view;
    self->time_base = desc->source->time_base;
    self->source_view = desc->source->view;

    const fwr_status status = fwr_stitch_plan_create(desc, &video.format, &self->plan);
    if (status != FWR_OK) {
        destroy(&self->stage);
        return status;
    }
    self->plan.avx2 = device->avx2;
    self->stage.pure = !aims_on_host && !self->plan.corrected;
    if (fwr_device_is_cuda(device) && !aims_on_host && self->plan.corrected &&
        video.frame_count != 1)
        self->stage.phases = fwr_stitch_cuda_phases(&self->plan, self->stage.phase_ends);
    self->stage.device_bytes = fwr_stitch_memory_size(&self->plan, sets_for(self, 0));
    self->stage.channel_bytes =
        fwr_stitch_memory_size(&self->plan, sets_for(self, 1)) - self->stage.device_bytes;
    *stage = &self->stage;
    return FWR_OK;
}
