/* Allocates and loads all that a pipeline needs before its first frame (rule 2), and frees it
 * again. */
#include "pipeline/build/prepare.h"

#include "base/arith.h"
#include "pipeline/build/pins.h"
#include "pipeline/run/lease.h"
#include "pipeline/run/lifecycle.h"
#include "pipeline/run/pipeline.h"

#include <stdlib.h>
#include <string.h>

enum {
    DEFAULT_REQUESTS = 1024
};

/* Kernels load whole words, which may reach into a row's padding, so it must be initialised. */
static fwr_status clear_padding(fwr_device *device, const fwr_pool *pool) {
    const fwr_format *format = &pool->format;
    const size_t bytes = fwr_frame_bytes(format);

    if (!fwr_device_is_cuda(device) ||
        bytes == fwr_image_size(format->pixel, format->width, format->height))
        return FWR_OK;
    for (int i = 0; i < pool->count; i++)
        FWR_TRY(device->ops->clear(device, pool->frames[i].image.data[0], bytes));
    return FWR_OK;
}

static fwr_status create_pool(fwr_port *port) {
    const fwr_stage *stage = port->stage;
    const fwr_exec_node *node = port->node;
    fwr_device *device = port->pipeline->device;
    const fwr_allocator allocator =
        port->host_reads ? fwr_device_pinned_allocator(device) : fwr_device_allocator(device);

    port->input_pools = calloc((size_t)port->input_count + 1, sizeof(fwr_pool *));
    if (!port->input_pools)
        return fwr_out_of_memory();
    for (int i = 0; i < port->input_count; i++)
        port->input_pools[i] = &port->inputs[i]->pool;

    if (stage->sink)
        return FWR_OK;
    if (port->buffers)
        return fwr_pool_adopt(&port->pool, &stage->video.format, port->buffers, port->buffer_count);
    FWR_TRY(fwr_pool_create(&port->pool, &stage->video.format, stage->memory,
                            port == node->last ? node->plan.slots : node->scratch_sets,
                            &allocator));
    return stage->memory == FWR_MEMORY_DEVICE && !port->host_reads
               ? clear_padding(device, &port->pool)
               : FWR_OK;
}

static fwr_status create_lane(fwr_exec_node *node) {
    fwr_pipeline *p = node->pipeline;
    const fwr_stage *stage = node->last->stage;
    const bool launches = stage->kind == FWR_STAGE_LAUNCH && fwr_device_is_cuda(p->device);

    if (node->plan.role == FWR_ROLE_PUSHED || node->plan.role == FWR_ROLE_PULLED) {
        node->lane_owner = node;
        return FWR_OK;
    }

    if (!node->runner) {
        const fwr_lane_runner_plan plan = {
            .name = stage->name,
            .channels = node->plan.channels,
            .depth = launches ? FWR_MAX_DEPTH : 1,
            .urgent_channel = launches,
            .streams = launches,
            .threading = launches ? FWR_THREADING_ONE_THREAD : FWR_THREADING_PER_CHANNEL,
        };
        node->owns_runner = true;
        node->meter.capacity = node->lane_meter.capacity = plan.channels;
        FWR_TRY(fwr_lane_runner_create(p->executor, &plan, &node->runner));
    }
    node->plan.lane = &node->runner->lane;

    node->lane_owner = p->nodes;
    while (node->lane_owner->runner != node->runner)
        node->lane_owner++;
    return FWR_OK;
}

static fwr_status create_leases(fwr_exec_node *node) {
    fwr_pipeline *p = node->pipeline;
    const bool pushed = node->plan.role == FWR_ROLE_PUSHED;

    if (node->plan.keeps == 0)
        return FWR_OK;

    const fwr_pool *pool = pushed ? &node->last->pool : &node->first->inputs[0]->pool;
    const bool fenced = node->plan.role != FWR_ROLE_SINK && fwr_device_is_cuda(p->device) &&
                        node->last->stage->memory == FWR_MEMORY_DEVICE;

    node->leases = calloc((size_t)pool->count, sizeof *node->leases);
    if (!node->leases)
        return fwr_out_of_memory();
    node->lease_count = pool->count;

    for (int i = 0; i < pool->count; i++) {
        fwr_frame_lease *lease = &node->leases[i];

        lease->node = node;
        if (fenced)
            FWR_TRY(p->device->ops->fence_create(p->device, FWR_FENCE_POLLED, &lease->poll.fence));
        if (node->first->input_count > 1) {
            lease->side_data = malloc(fwr_side_data_offset(node->first, node->first->input_count));
            if (!lease->side_data)
                return fwr_out_of_memory();
        }
        if (pushed && p->values_size) {
            lease->values = malloc(p->values_size);
            lease->values_set = calloc((size_t)p->port_count, sizeof(bool));
            if (!lease->values || !lease->values_set)
                return fwr_out_of_memory();
        }
    }
    return FWR_OK;
}

static int job_count(const fwr_pipeline *p) {
    int jobs = 1;

    if (p->on_demand)
        return p->params.max_requests ? p->params.max_requests : DEFAULT_REQUESTS;
    for (int i = 0; i < p->node_count; i++)
        jobs += p->nodes[i].plan.slots;
    return FWR_MIN(jobs, FWR_MAX_JOBS);
}

static fwr_status create_job_storage(fwr_pipeline *p) {
    const size_t jobs = (size_t)job_count(p);

    p->job_history = calloc(FWR_JOB_HISTORY, sizeof *p->job_history);
    p->default_values = calloc(p->values_size + 1, 1);
    p->values = malloc(jobs * p->values_size + 1);
    p->spans = calloc(p->params.trace ? FWR_TRACE_SPANS : 1, sizeof *p->spans);
    if (!p->job_history || !p->default_values || !p->values || !p->spans)
        return fwr_out_of_memory();

    for (int i = 0; i < p->port_count; i++) {
        const fwr_port *port = p->ports[i];

        if (port->stage->values)
            memcpy(p->default_values + port->values_at, port->stage->values,
                   port->stage->values_size);
    }
    for (size_t i = 0; i < jobs; i++)
        memcpy(p->values + i * p->values_size, p->default_values, p->values_size);
    return FWR_OK;
}

static fwr_status name_node_error(const fwr_exec_node *node, fwr_status status) {
    char name[256];

    if (status == FWR_OK)
        return FWR_OK;
    fwr_exec_node_name(node, name, sizeof name);
    return fwr_prefix_error(name, status);
}

static fwr_status prepare_stages(fwr_exec_node *node) {
    for (int i = 0; i < node->port_count; i++) {
        fwr_port *port = node->ports[i];
        fwr_stage *stage = port->stage;
        const fwr_stage_setup setup = {port->input_pools, port->input_count,
                                       stage->sink ? NULL : &port->pool, node->scratch_sets};
        const fwr_status status = stage->ops->prepare ? stage->ops->prepare(stage, &setup) : FWR_OK;

        if (status != FWR_OK)
            return fwr_prefix_error(stage->name, status);
    }
    return name_node_error(node, fwr_exec_node_prepare_launches(node));
}

fwr_status fwr_pipeline_prepare(fwr_pipeline *p) {
    for (int i = 0; i < p->node_count; i++) {
        fwr_exec_node *node = &p->nodes[i];

        for (int k = 0; k < node->port_count; k++) {
            const fwr_status status = create_pool(node->ports[k]);

            if (status != FWR_OK)
                return fwr_prefix_error(node->ports[k]->stage->name, status);
        }
        FWR_TRY(name_node_error(node, create_lane(node)));
        FWR_TRY(name_node_error(node, create_leases(node)));
    }
    FWR_TRY(fwr_pipeline_pin_buffers(p));
    FWR_TRY(create_job_storage(p));

    for (int sinks = 0; sinks <= 1; sinks++) {
        for (int i = 0; i < p->node_count; i++) {
            if (p->nodes[i].last->stage->sink == sinks)
                FWR_TRY(prepare_stages(&p->nodes[i]));
        }
    }
    return fwr_lifecycle_start(p, job_count(p));
}

static void free_node(fwr_exec_node *node) {
    fwr_device *device = node->pipeline->device;

    if (node->owns_runner)
        fwr_lane_runner_destroy(node->runner);
    for (int i = 0; i < node->lease_count; i++) {
        if (node->leases[i].poll.fence)
            device->ops->fence_destroy(device, node->leases[i].poll.fence);
        free(node->leases[i].side_data);
        free(node->leases[i].values);
        free(node->leases[i].values_set);
    }
    free(node->leases);
    free(node->ports);
    fwr_eventfd_close(&node->eventfd);
    fwr_cond_destroy(&node->ready_cond);
}

void fwr_pipeline_free_resources(fwr_pipeline *p) {
    /* With the flow gone, fwr_release() from a stage's `destroy` does nothing. */
    fwr_executor_lock(p->executor);
    if (p->flow)
        fwr_flow_destroy(p->flow);
    p->flow = NULL;
    p->closed_at = 0;
    for (int i = 0; i < p->node_count; i++)
        p->nodes[i].last->stage->node = NULL;
    fwr_executor_unlock(p->executor);

    for (int i = 0; i < p->node_count; i++)
        fwr_exec_node_free_launches(&p->nodes[i]);
    for (int i = p->port_count - 1; i >= 0; i--)
        p->ports[i]->stage->ops->destroy(p->ports[i]->stage);
    for (int i = 0; i < p->node_count; i++)
        free_node(&p->nodes[i]);

    fwr_pipeline_unpin_buffers(p);
    for (int i = 0; i < p->port_count; i++) {
        fwr_pool_destroy(&p->ports[i]->pool);
        free(p->ports[i]->input_pools);
        free(p->ports[i]->inputs);
        free(p->ports[i]->buffers);
        free(p->ports[i]);
    }
    free(p->nodes);
    free(p->branches);
    free(p->job_history);
    free(p->default_values);
    free(p->values);
    free(p->spans);
}
