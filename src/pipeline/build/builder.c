/* Adds ports to a pipeline that is being built, and keeps the build's first error. */
#include "pipeline/build/builder.h"

#include "pipeline/build/transfer.h"
#include "pipeline/run/failure.h"
#include "pipeline/run/pipeline.h"

#include <stdlib.h>
#include <string.h>

static fwr_status check_building(fwr_pipeline *p) {
    FWR_TRY(fwr_device_check_process(p->device));
    fwr_executor_lock(p->executor);
    const fwr_status status = p->phase == FWR_PHASE_BUILDING
                                  ? fwr_pipeline_status(p)
                                  : fwr_fail(FWR_ERR_USAGE, "the pipeline has started already; add "
                                                            "every stage first, and start it once");
    fwr_executor_unlock(p->executor);
    return status;
}

fwr_status fwr_graph_check_any(fwr_pipeline *p, fwr_port *const *ports, int count) {
    /* fwr_last_error() still has the more precise message of fwr_pipeline_create(). */
    if (!p)
        return *fwr_last_error() ? FWR_ERR_USAGE : fwr_fail(FWR_ERR_USAGE, "the pipeline is NULL");
    FWR_TRY(check_building(p));

    if (count < 0 || count > FWR_MAX_INPUTS || (count > 0 && !ports))
        return fwr_fail(FWR_ERR_USAGE, "a stage takes an array of up to %d inputs", FWR_MAX_INPUTS);
    for (int i = 0; i < count; i++) {
        if (!ports[i])
            return fwr_fail(FWR_ERR_USAGE, "a stage's input is NULL; pass a port of this pipeline");
        if (ports[i]->pipeline != p)
            return fwr_fail(FWR_ERR_USAGE,
                            "%s belongs to another pipeline; pass a port of this one",
                            ports[i]->stage->name);
        if (ports[i]->stage->sink)
            return fwr_fail(FWR_ERR_USAGE,
                            "%s is a sink and has no frames to give; pass the port "
                            "before it",
                            ports[i]->stage->name);
    }
    return FWR_OK;
}

fwr_status fwr_graph_check(fwr_pipeline *p, fwr_port *const *ports, int count) {
    FWR_TRY(fwr_graph_check_any(p, ports, count));
    for (int i = 0; i < count; i++) {
        if (fwr_is_tensor(fwr_port_video(ports[i])->format.pixel))
            return fwr_fail(
                FWR_ERR_USAGE,
                "%s gives tensors or bytes, which only outputs, kernels and host stages take; "
                "pass the port before it",
                ports[i]->stage->name);
    }
    return FWR_OK;
}

bool fwr_graph_record_error(fwr_pipeline *p, fwr_status status) {
    if (p && status != FWR_OK && !fwr_device_is_inherited(p->device)) {
        fwr_executor_lock(p->executor);
        if (p->phase == FWR_PHASE_BUILDING)
            fwr_pipeline_set_error(p, NULL, status);
        fwr_executor_unlock(p->executor);
    }
    return status == FWR_OK;
}

fwr_device *fwr_graph_device(const fwr_pipeline *p) {
    return p->device;
}

bool fwr_graph_stopped(fwr_pipeline *p) {
    if (fwr_device_is_inherited(p->device))
        return true;
    fwr_executor_lock(p->executor);
    const bool stopped = p->stopped;
    fwr_executor_unlock(p->executor);
    return stopped;
}

bool fwr_graph_interrupted(fwr_pipeline *p) {
    if (fwr_device_is_inherited(p->device))
        return true;
    fwr_executor_lock(p->executor);
    const bool interrupted = p->stopped || p->error.status != FWR_OK;
    fwr_executor_unlock(p->executor);
    return interrupted;
}

const fwr_log *fwr_graph_log(const fwr_pipeline *p) {
    return &p->params.log;
}

size_t fwr_graph_memory_cap(const fwr_pipeline *p) {
    return p->params.memory;
}

fwr_port *fwr_graph_port(const fwr_pipeline *p, int index) {
    return index < p->port_count ? p->ports[index] : NULL;
}

fwr_stage *fwr_graph_stage(const fwr_pipeline *p, int index) {
    return index < p->port_count ? p->ports[index]->stage : NULL;
}

int fwr_graph_count(const fwr_pipeline *p, fwr_stage_kind kind) {
    int count = 0;

    for (int i = 0; i < p->port_count; i++)
        count += p->ports[i]->stage->kind == kind;
    return count;
}

fwr_status fwr_graph_add(fwr_pipeline *p, fwr_stage *stage, fwr_port *const *inputs, int count,
                         fwr_port **result) {
    if (p->port_count == FWR_MAX_PORTS) {
        stage->ops->destroy(stage);
        return fwr_fail(FWR_ERR_USAGE, "a pipeline has at most %d stages", FWR_MAX_PORTS);
    }

    fwr_port *port = calloc(1, sizeof *port);
    fwr_port **kept_inputs = calloc((size_t)count + 1, sizeof(fwr_port *));
    if (!port || !kept_inputs) {
        free(port);
        free(kept_inputs);
        stage->ops->destroy(stage);
        return fwr_out_of_memory();
    }

    for (int i = 0; i < count; i++)
        kept_inputs[i] = inputs[i];
    stage->device = p->device;
    *port = (fwr_port){.pipeline = p,
                       .index = p->port_count,
                       .stage = stage,
                       .input_count = count,
                       .inputs = kept_inputs};
    *result = p->ports[p->port_count++] = port;
    return FWR_OK;
}

fwr_status fwr_port_set_buffers(fwr_port *port, const fwr_image *buffers, size_t count) {
    if (!buffers && count == 0)
        return FWR_OK;
    if (!buffers || count == 0 || count > FWR_MAX_SLOTS)
        return fwr_fail(FWR_ERR_USAGE, "give both buffers and buffer_count, which is 1 to %d",
                        FWR_MAX_SLOTS);
    if (port->stage->memory != FWR_MEMORY_HOST)
        return fwr_fail(FWR_ERR_USAGE, "buffers must be in host memory; for device memory, borrow "
                                       "or pull the pool's frames");

    port->buffers = malloc(count * sizeof *buffers);
    if (!port->buffers)
        return fwr_out_of_memory();
    memcpy(port->buffers, buffers, count * sizeof *buffers);
    port->buffer_count = (int)count;
    return FWR_OK;
}

fwr_status fwr_graph_copy(fwr_pipeline *p, fwr_port *source, fwr_memory memory,
                          const fwr_image *buffers, size_t buffer_count, fwr_port **port) {
    fwr_stage *stage;

    FWR_TRY(fwr_transfer_create(p->device, &source->stage->video, source->stage->memory, memory,
                                !source->buffers && !buffers, &stage));
    FWR_TRY(fwr_graph_add(p, stage, &source, 1, port));
    return fwr_port_set_buffers(*port, buffers, buffer_count);
}
