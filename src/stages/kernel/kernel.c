/* What all kinds of user kernel share: arguments, scratch memory, values and hooks. */
#include "stages/kernel/kernel.h"

#include "stages/kernel/function_launcher.h"
#include "stages/kernel/graph_launcher.h"
#include "stages/kernel/module_launcher.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(sizeof(fwr_kernel_args) == 2816 && offsetof(fwr_kernel_args, values) == 256 &&
                   offsetof(fwr_kernel_args, input) == 768,
               "compiled kernels depend on this layout");
_Static_assert(sizeof(fwr_kernel_args) <= FWR_LAUNCH_ARGS_SIZE, "the arguments fit a launch");

typedef struct kernel_stage {
    fwr_stage stage;
    fwr_launcher *launcher; /* NULL on the CPU device */

    int (*cpu)(void *user, const fwr_kernel_args *args);
    int (*update)(void *user, const fwr_kernel_args *args, void *values);
    int (*prepare)(void *user, const fwr_kernel_args *args, void *stream);
    void *user;

    /* The kernel gets no frame index or timestamp, so the same buffers mean the same arguments. */
    bool frame_independent;
    /* All that is the same for every frame, and the initial values. */
    fwr_kernel_args base_args;
} kernel_stage;

static void describe_pool(fwr_kernel_image *image, const fwr_pool *pool) {
    const fwr_format *format = &pool->format;

    image->width = format->width;
    image->height = format->height;
    image->format = (int)format->pixel;
    image->matrix = (unsigned char)format->color.matrix;
    image->range = (unsigned char)format->color.range;
    image->siting = (unsigned char)format->color.siting;
    for (int i = 0; i < FWR_MAX_PLANES; i++)
        image->stride[i] = (int)pool->frames[0].image.stride[i];
}

static fwr_status call_prepare(const kernel_stage *kernel, fwr_stream *stream) {
    const int result = kernel->prepare(kernel->user, &kernel->base_args, stream);

    return result ? fwr_fail(FWR_ERR_CALLBACK, "its .prepare function returned %d", result)
                  : FWR_OK;
}

static fwr_status call_prepare_and_wait(const kernel_stage *kernel, fwr_stream *stream,
                                        fwr_fence *fence) {
    fwr_device *device = kernel->stage.device;
    const bool entered = device->ops->enter(device);
    const fwr_status status = call_prepare(kernel, stream);
    device->ops->leave(entered);

    /* Even a hook that failed may have queued work on the scratch memory. */
    FWR_TRY(device->ops->fence_record(device, fence, stream));
    FWR_TRY(device->ops->fence_wait(device, fence));
    return status;
}

static fwr_status call_prepare_on_stream(const kernel_stage *kernel) {
    fwr_device *device = kernel->stage.device;
    fwr_stream *stream = NULL;
    fwr_fence *fence = NULL;
    fwr_status status = device->ops->stream_create(device, false, &stream);

    if (status == FWR_OK)
        status = device->ops->fence_create(device, FWR_FENCE_SLEEPING, &fence);
    if (status == FWR_OK)
        status = call_prepare_and_wait(kernel, stream, fence);
    device->ops->fence_destroy(device, fence);
    device->ops->stream_destroy(device, stream);
    return status;
}

static fwr_status kernel_prepare(fwr_stage *stage, const fwr_stage_setup *setup) {
    kernel_stage *kernel = (kernel_stage *)stage;
    fwr_kernel_args *base_args = &kernel->base_args;
    fwr_device *device = stage->device;

    base_args->input_count = setup->input_count;
    for (int i = 0; i < setup->input_count; i++)
        describe_pool(&base_args->input[i], setup->inputs[i]);
    describe_pool(&base_args->output, setup->output);

    if (base_args->scratch_size) {
        FWR_TRY(device->ops->alloc(device, FWR_MEMORY_DEVICE, base_args->scratch_size,
                                   &base_args->scratch));
        FWR_TRY(device->ops->clear(device, base_args->scratch, base_args->scratch_size));
    }
    if (kernel->launcher && kernel->launcher->prepare)
        FWR_TRY(kernel->launcher->prepare(kernel->launcher, setup));
    if (!kernel->prepare)
        return FWR_OK;
    return kernel->launcher ? call_prepare_on_stream(kernel) : call_prepare(kernel, NULL);
}

static void fill_args(const kernel_stage *kernel, const fwr_step *step, fwr_kernel_args *args) {
    memcpy(args, &kernel->base_args, sizeof *args);
    for (int i = 0; i < step->input_count; i++)
        fwr_kernel_image_set_planes(&args->input[i], &step->inputs[i]->image);
    fwr_kernel_image_set_planes(&args->output, &step->output->image);
    if (step->values)
        memcpy(args->values, step->values, kernel->stage.values_size);
}

static void set_frame_info(const kernel_stage *kernel, const fwr_step *step,
                           fwr_kernel_args *args) {
    const fwr_rational unit = kernel->stage.video.time_base;
    const fwr_image *first = &step->inputs[0]->image;

    args->index = step->number;
    args->pts = first->pts;
    args->time = (double)first->pts * unit.num / unit.den;
    args->tag = first->tag;
}

static void kernel_record(const fwr_stage *stage, const fwr_step *step, fwr_launch *launch) {
    const kernel_stage *kernel = (const kernel_stage *)stage;
    fwr_kernel_args args;

    fill_args(kernel, step, &args);
    if (!kernel->frame_independent)
        set_frame_info(kernel, step, &args);
    kernel->launcher->describe(kernel->launcher, launch);
    memcpy(launch->args, &args, launch->args_size);
}

static fwr_status kernel_run(fwr_stage *stage, const fwr_step *step) {
    const kernel_stage *kernel = (kernel_stage *)stage;
    fwr_kernel_args args;

    fill_args(kernel, step, &args);
    if (kernel->update) {
        fwr_kernel_args seen = args;

        set_frame_info(kernel, step, &seen);
        FWR_TRY(
            fwr_callback_status(kernel->update(kernel->user, &seen, args.values), ".update", step));
    }
    if (!kernel->frame_independent)
        set_frame_info(kernel, step, &args);

    if (kernel->launcher)
        return kernel->launcher->run(kernel->launcher, step, &args);
    return fwr_callback_status(kernel->cpu(kernel->user, &args), ".cpu", step);
}

static void kernel_destroy(fwr_stage *stage) {
    kernel_stage *kernel = (kernel_stage *)stage;

    if (kernel->launcher)
        kernel->launcher->destroy(kernel->launcher);
    if (kernel->base_args.scratch)
        stage->device->ops->free(stage->device, FWR_MEMORY_DEVICE, kernel->base_args.scratch);
    free(kernel);
}

static const fwr_stage_ops kernel_ops = {.prepare = kernel_prepare,
                                         .run = kernel_run,
                                         .record = kernel_record,
                                         .destroy = kernel_destroy};

static fwr_status check_code_fields(const fwr_kernel_params *p, bool on_cuda) {
    const int compiled = !!p->source + !!p->file + !!p->module;
    const int kinds = compiled + !!p->launch + !!p->graph;
    const bool shaped = p->block[0] || p->block[1] || p->block[2] || p->grid[0] || p->grid[1] ||
                        p->grid[2] || p->shared_size;

    if (kinds > 1)
        return fwr_fail(FWR_ERR_USAGE,
                        "set only one of .source, .file, .module, .launch and .graph");
    if (on_cuda && kinds == 0)
        return fwr_fail(FWR_ERR_USAGE, "it has no code for the CUDA device; set .source, .file, "
                                       ".module, .launch or .graph, or use fwr_add_host_stage()");
    if (!on_cuda && !p->cpu)
        return fwr_fail(FWR_ERR_UNSUPPORTED,
                        "it has no code for the CPU device, which cannot run CUDA code; use a CUDA "
                        "device, or give it a .cpu function");

    if (kinds && !compiled && (p->entry || p->options || shaped))
        return fwr_fail(FWR_ERR_USAGE, ".entry, .options, .block, .grid and .shared_size only go "
                                       "with .source, .file or .module");
    if (kinds && !p->graph && (p->graph_inputs || p->graph_output || p->graph_args))
        return fwr_fail(FWR_ERR_USAGE, ".graph_inputs, .graph_output and .graph_args need .graph");
    if (kinds && !p->launch && p->capture)
        return fwr_fail(FWR_ERR_USAGE,
                        ".capture needs .launch; the other kinds of code are replayed anyway");
    return FWR_OK;
}

static fwr_status check_sizes(const fwr_kernel_params *p) {
    if (p->values_size > FWR_KERNEL_MAX_VALUES)
        return fwr_fail(
            FWR_ERR_USAGE,
            "its values are %zu bytes, but at most %d fit; keep tables in the scratch memory",
            p->values_size, FWR_KERNEL_MAX_VALUES);
    if ((p->values || p->update) && !p->values_size)
        return fwr_fail(FWR_ERR_USAGE, ".values and .update need .values_size");
    if (p->scratch_size > PTRDIFF_MAX / FWR_PLANE_ALIGN)
        return fwr_fail(FWR_ERR_MEMORY, "no device has %zu bytes for scratch memory",
                        p->scratch_size);
    return FWR_OK;
}

static fwr_status create_launcher(kernel_stage *kernel, const fwr_log *log,
                                  const fwr_kernel_params *params) {
#ifdef FWR_HAVE_CUDA
    if (params->launch)
        return fwr_function_launcher_create(&kernel->stage, params, &kernel->launcher);
    if (params->graph)
        return fwr_graph_launcher_create(&kernel->stage, params, &kernel->launcher);
    return fwr_module_launcher_create(&kernel->stage, log, params, &kernel->launcher);
#else
    (void)kernel;
    (void)log;
    (void)params;
    return fwr_fail(FWR_ERR_UNSUPPORTED, "this build has no CUDA");
#endif
}

static fwr_status set_up(kernel_stage *kernel, const fwr_log *log,
                         const fwr_kernel_params *params) {
    fwr_stage *stage = &kernel->stage;
    const bool on_cuda = fwr_device_is_cuda(stage->device);

    FWR_TRY(check_code_fields(params, on_cuda));
    FWR_TRY(check_sizes(params));

    kernel->cpu = params->cpu;
    kernel->update = params->update;
    kernel->prepare = params->prepare;
    kernel->user = params->user;
    kernel->frame_independent = params->pure || params->capture;
    kernel->base_args.scratch_size = stage->device_bytes = params->scratch_size;
    kernel->base_args.values_size = (int)params->values_size;
    if (params->values)
        memcpy(kernel->base_args.values, params->values, params->values_size);
    stage->values = kernel->base_args.values;
    stage->values_size = params->values_size;

    if (on_cuda)
        FWR_TRY(create_launcher(kernel, log, params));

    /* Only a kernel without user code on the host may run in the shared lane. */
    if (kernel->launcher && kernel->launcher->describe && !params->update) {
        stage->kind = FWR_STAGE_KERNEL;
        stage->launches = 1;
        stage->pure = params->pure;
    }
    return FWR_OK;
}

static void name_stage(fwr_stage *stage, const fwr_kernel_params *params) {
    const char *name = params->name ? params->name : params->entry;

    if (!name && params->file) {
        const char *slash = strrchr(params->file, '/');

        name = slash ? slash + 1 : params->file;
    }
    snprintf(stage->name, sizeof stage->name, "kernel%s%s", name ? " " : "", name ? name : "");
}

fwr_status fwr_kernel_create(fwr_device *device, const fwr_log *log,
                             const fwr_kernel_params *params, const fwr_video *output,
                             fwr_stage **stage) {
    kernel_stage *kernel = calloc(1, sizeof *kernel);

    if (!kernel)
        return fwr_out_of_memory();
    kernel->stage = (fwr_stage){.ops = &kernel_ops,
                                .kind = FWR_STAGE_LAUNCH,
                                .device = device,
                                .video = *output,
                                .memory = FWR_MEMORY_DEVICE};
    name_stage(&kernel->stage, params);

    const fwr_status status = set_up(kernel, log, params);
    if (status != FWR_OK) {
        fwr_set_error("%s: %s", kernel->stage.name, fwr_last_error());
        kernel_destroy(&kernel->stage);
        return status;
    }
    *stage = &kernel->stage;
    return FWR_OK;
}
