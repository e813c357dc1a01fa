/* The launcher for the caller's own CUDA graph. Its pointers are fixed, so frames are copied to and
 * from the buffers that it names, or their addresses are passed in device memory. */
#include "stages/kernel/graph_launcher.h"

#include "device/cuda/context.h"
#include "stages/kernel/graph_validate.h"

#include <limits.h>
#include <stdlib.h>

/* A buffer of the graph's; its data is NULL where the graph accesses the frame in place. */
typedef struct graph_buffer {
    fwr_image image;
    const fwr_format *format;
} graph_buffer;

typedef struct graph_launcher {
    fwr_launcher launcher;
    const fwr_stage *stage;
    CUgraphExec exec;
    graph_buffer inputs[FWR_KERNEL_MAX_INPUTS], output;

    fwr_kernel_args *device_args;
    /* Pinned, with a slot for each output frame, which no other step uses until this one is
     * done. */
    fwr_kernel_args *staged_args;
} graph_launcher;

static fwr_status check_device_range(const fwr_device *device, const void *start, size_t size) {
    CUpointer_attribute attributes[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE};
    unsigned first = 0, last = 0;
    const bool entered = fwr_cuda_enter(device);

    fwr_cuda.pointer_attributes(1, attributes, (void *[]){&first}, fwr_cuda_address(start));
    fwr_cuda.pointer_attributes(1, attributes, (void *[]){&last},
                                fwr_cuda_address(start) + size - 1);
    fwr_cuda_leave(entered);
    if (first != CU_MEMORYTYPE_DEVICE || last != CU_MEMORYTYPE_DEVICE)
        return fwr_fail(
            FWR_ERR_USAGE,
            "the %zu bytes at %p are not device memory; allocate them with cudaMalloc()", size,
            start);
    return FWR_OK;
}

static fwr_status complete_buffer(const fwr_device *device, graph_buffer *buffer,
                                  const fwr_pool *pool) {
    const fwr_format *format = buffer->format = &pool->format;
    fwr_image *image = &buffer->image;

    if (!image->data[0])
        return FWR_OK;
    FWR_TRY(fwr_image_complete(image, format));

    for (int i = 0; i < fwr_layout_of(format->pixel)->planes; i++) {
        if (image->stride[i] < 0 || image->stride[i] > INT_MAX)
            return fwr_fail(FWR_ERR_USAGE, "plane %d has a stride of %td; give one from 1 to %d", i,
                            image->stride[i], INT_MAX);
        FWR_TRY(check_device_range(device, image->data[i],
                                   (size_t)image->stride[i] *
                                           (size_t)(fwr_plane_height(format, i) - 1) +
                                       fwr_plane_row_bytes(format, i)));
    }
    return FWR_OK;
}

static fwr_status graph_prepare(fwr_launcher *launcher, const fwr_stage_setup *setup) {
    graph_launcher *g = (graph_launcher *)launcher;
    fwr_device *device = g->stage->device;

    for (int i = 0; i < setup->input_count; i++) {
        if (complete_buffer(device, &g->inputs[i], setup->inputs[i]) != FWR_OK)
            return fwr_fail(FWR_ERR_USAGE, ".graph_inputs[%d]: %s", i, fwr_last_error());
    }
    if (complete_buffer(device, &g->output, setup->output) != FWR_OK)
        return fwr_fail(FWR_ERR_USAGE, ".graph_output: %s", fwr_last_error());
    if (!g->device_args)
        return FWR_OK;

    if (check_device_range(device, g->device_args, sizeof *g->device_args) != FWR_OK)
        return fwr_fail(FWR_ERR_USAGE, ".graph_args: %s", fwr_last_error());
    return device->ops->alloc(device, FWR_MEMORY_HOST,
                              (size_t)setup->output->count * sizeof *g->staged_args,
                              (void **)&g->staged_args);
}

static fwr_status copy_image(const graph_launcher *g, const fwr_step *step,
                             const fwr_format *format, const fwr_image *to, const fwr_image *from) {
    return fwr_device_transfer(g->stage->device, step->stream,
                               &(fwr_image_transfer){.format = format,
                                                     .to = to,
                                                     .from = from,
                                                     .to_memory = FWR_MEMORY_DEVICE,
                                                     .from_memory = FWR_MEMORY_DEVICE});
}

static fwr_status send_args(const graph_launcher *g, const fwr_step *step,
                            const fwr_kernel_args *args) {
    fwr_device *device = g->stage->device;
    fwr_kernel_args *staged = &g->staged_args[step->output->slot];

    *staged = *args;
    return device->ops->copy(device, step->stream,
                             &(fwr_copy){.to = g->device_args,
                                         .from = staged,
                                         .bytes = sizeof *args,
                                         .rows = 1,
                                         .to_memory = FWR_MEMORY_DEVICE,
                                         .from_memory = FWR_MEMORY_HOST});
}

static fwr_status graph_run(fwr_launcher *launcher, const fwr_step *step, fwr_kernel_args *args) {
    const graph_launcher *g = (graph_launcher *)launcher;
    const bool copies_output = g->output.image.data[0];

    for (int i = 0; i < step->input_count; i++) {
        const graph_buffer *input = &g->inputs[i];

        if (!input->image.data[0])
            continue;
        FWR_TRY(copy_image(g, step, input->format, &input->image, &step->inputs[i]->image));
        fwr_kernel_image_set_planes(&args->input[i], &input->image);
    }
    if (copies_output)
        fwr_kernel_image_set_planes(&args->output, &g->output.image);
    if (g->device_args)
        FWR_TRY(send_args(g, step, args));

    FWR_TRY(fwr_cuda_check(fwr_cuda.exec_launch(g->exec, (CUstream)step->stream), "cuGraphLaunch"));
    return copies_output
               ? copy_image(g, step, g->output.format, &step->output->image, &g->output.image)
               : FWR_OK;
}

static void graph_destroy(fwr_launcher *launcher) {
    graph_launcher *g = (graph_launcher *)launcher;
    fwr_device *device = g->stage->device;
    const bool entered = fwr_cuda_enter(device);

    if (g->exec)
        fwr_cuda.exec_destroy(g->exec);
    fwr_cuda_leave(entered);
    device->ops->free(device, FWR_MEMORY_HOST, g->staged_args);
    free(g);
}

static fwr_status take_buffers(graph_launcher *g, const fwr_kernel_params *params) {
    bool all_named = params->graph_output && params->graph_output->data[0];

    if (params->graph_output)
        g->output.image = *params->graph_output;
    for (size_t i = 0; i <= params->more_input_count; i++) {
        if (params->graph_inputs)
            g->inputs[i].image = params->graph_inputs[i];
        all_named = all_named && g->inputs[i].image.data[0];
    }

    g->device_args = params->graph_args;
    if (!g->device_args && !all_named)
        return fwr_fail(FWR_ERR_USAGE, "its graph could not find the frames; set .graph_inputs and "
                                       ".graph_output, or .graph_args");
    if (!g->device_args && (params->values_size || params->scratch_size))
        return fwr_fail(
            FWR_ERR_USAGE,
            "its graph could not find the values or the scratch memory; set .graph_args");
    return FWR_OK;
}

fwr_status fwr_graph_launcher_create(const fwr_stage *stage, const fwr_kernel_params *params,
                                     fwr_launcher **launcher) {
    graph_launcher *g = calloc(1, sizeof *g);

    if (!g)
        return fwr_out_of_memory();
    *launcher = &g->launcher;
    g->launcher =
        (fwr_launcher){.prepare = graph_prepare, .run = graph_run, .destroy = graph_destroy};
    g->stage = stage;
    FWR_TRY(take_buffers(g, params));

    const bool entered = fwr_cuda_enter(stage->device);
    fwr_status status = fwr_validate_cuda_graph(params->graph);

    if (status == FWR_OK)
        status = fwr_cuda_instantiate(stage->device, params->graph, &g->exec);
    fwr_cuda_leave(entered);
    return status;
}
