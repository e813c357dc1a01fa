/* Allocates and loads all that a pipeline needs before its first frame (rule 2), and frees it
 * again. */
#include "base/arith.h"
#include "pipeline/run/pipeline.h"

#include <stdlib.h>
#include <string.h>

enum {
    DEFAULT_REQUESTS = 1024
};

/* Kernels load whole words, which may reach into a row's padding, so that must have been written.
 */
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
    const fwr_exec_node *unit = port->unit;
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
                            port == unit->last ? unit->plan.slots : unit->scratch_sets,
                            &allocator));
    return stage->memory == FWR_MEMORY_DEVICE && !port->host_reads
               ? clear_padding(device, &port->pool)
               : FWR_OK;
}

static fwr_status create_track(fwr_exec_node *unit) {
    fwr_pipeline *p = unit->pipeline;
    const fwr_stage *stage = unit->last->stage;
    const bool launches = stage->kind == FWR_STAGE_LAUNCH && fwr_device_is_cuda(p->device);

    if (unit->plan.role == FWR_ROLE_PUSHED || unit->plan.role == FWR_ROLE_PULLED) {
        unit->lane_owner = unit;
        return FWR_OK;
    }

    if (!unit->track) {
        const fwr_lane_runner_plan plan = {
            .name = stage->name,
            .channels = unit->plan.channels,
            .depth = launches ? FWR_MAX_DEPTH : 1,
            .urgent_channel = launches,
            .streams = launches,
            .threading = launches ? FWR_THREADING_ONE_THREAD : FWR_THREADING_PER_CHANNEL,
        };
        unit->owns_track = true;
        unit->meter.capacity = unit->lane_meter.capacity = plan.channels;
        FWR_TRY(fwr_lane_runner_create(p->executor, &plan, &unit->track));
    }
    unit->plan.lane = &unit->track->lane;

    unit->lane_owner = p->units;
    while (unit->lane_owner->track != unit->track)
        unit->lane_owner++;
    return FWR_OK;
}

static fwr_status create_loans(fwr_exec_node *unit) {
    fwr_pipeline *p = unit->pipeline;
    const bool pushed = unit->plan.role == FWR_ROLE_PUSHED;

    if (unit->plan.keeps == 0)
        return FWR_OK;

    const fwr_pool *pool = pushed ? &unit->last->pool : &unit->first->inputs[0]->pool;
    const bool fenced = unit->plan.role != FWR_ROLE_SINK && fwr_device_is_cuda(p->device) &&
                        unit->last->stage->memory == FWR_MEMORY_DEVICE;

    unit->loans = calloc((size_t)pool->count, sizeof *unit->loans);
    if (!unit->loans)
        return fwr_out_of_memory();
    unit->loan_count = pool->count;

    for (int i = 0; i < pool->count; i++) {
        fwr_frame_lease *loan = &unit->loans[i];

        loan->unit = unit;
        if (fenced)
            FWR_TRY(p->device->ops->fence_create(p->device, FWR_FENCE_POLLED, &loan->watch.fence));
        if (pushed && p->values_size) {
            loan->values = malloc(p->values_size);
            loan->values_set = calloc((size_t)p->port_count, sizeof(bool));
            if (!loan->values || !loan->values_set)
                return fwr_out_of_memory();
        }
    }
    return FWR_OK;
}

static int job_count(const fwr_pipeline *p) {
    int jobs = 1;

    if (p->on_demand)
        return p->params.max_requests ? p->params.max_requests : DEFAULT_REQUESTS;
    for (int i = 0; i < p->unit_count; i++)
        jobs += p->units[i].plan.slots;
    return FWR_MIN(jobs, FWR_MAX_JOBS);
}

static fwr_status create_records(fwr_pipeline *p) {
    const size_t jobs = (size_t)job_count(p);

    p->job_record = calloc(FWR_JOB_RECORD, sizeof *p->job_record);
    p->first_values = calloc(p->values_size + 1, 1);
    p->values = malloc(jobs * p->values_size + 1);
    p->spans = calloc(p->params.trace ? FWR_TRACE_SPANS : 1, sizeof *p->spans);
    if (!p->job_record || !p->first_values || !p->values || !p->spans)
        return fwr_out_of_memory();

    for (int i = 0; i < p->port_count; i++) {
        const fwr_port *port = p->ports[i];

        if (port->stage->values)
            memcpy(p->first_values + port->values_at, port->stage->values,
                   port->stage->values_size);
    }
    for (size_t i = 0; i < jobs; i++)
        memcpy(p->values + i * p->values_size, p->first_values, p->values_size);
    return FWR_OK;
}

static fwr_status in_the_name_of(const fwr_exec_node *unit, fwr_status status) {
    char name[256];

    if (status == FWR_OK)
        return FWR_OK;
    fwr_exec_node_name(unit, name, sizeof name);
    return fwr_name_error(name, status);
}

static fwr_status prepare_stages(fwr_exec_node *unit) {
    for (int i = 0; i < unit->port_count; i++) {
        fwr_port *port = unit->ports[i];
        fwr_stage *stage = port->stage;
        const fwr_stage_setup setup = {port->input_pools, port->input_count,
                                       stage->sink ? NULL : &port->pool, unit->scratch_sets};
        const fwr_status status = stage->ops->prepare ? stage->ops->prepare(stage, &setup) : FWR_OK;

        if (status != FWR_OK)
            return fwr_name_error(stage->name, status);
    }
    return in_the_name_of(unit, fwr_exec_node_prepare_launches(unit));
}

static fwr_status set_running(fwr_pipeline *p) {
    fwr_node_plan *nodes = calloc((unsigned)p->unit_count, sizeof *nodes);
    if (!nodes)
        return fwr_out_of_memory();
    for (int i = 0; i < p->unit_count; i++)
        nodes[i] = p->units[i].plan;

    const fwr_flow_plan plan = {.node_count = p->unit_count,
                                .nodes = nodes,
                                .branch_count = p->branch_count,
                                .branches = p->branches,
                                .jobs = job_count(p),
                                .on_demand = p->on_demand,
                                .priority = p->params.priority,
                                .urgent = p->params.urgent_jobs > 0 || p->params.priority > 0,
                                .user = p};

    fwr_executor_lock(p->executor);
    fwr_status status = fwr_pipeline_status(p);
    if (status == FWR_OK && p->executor->lost)
        status = fwr_fail(FWR_ERR_DEVICE, "%s", p->executor->loss);
    if (status == FWR_OK)
        status = fwr_flow_create(&p->executor->sched, &plan, &p->flow);
    if (status == FWR_OK) {
        for (int i = 0; i < p->unit_count; i++) {
            p->units[i].node = &p->flow->nodes[i];
            p->units[i].last->stage->unit = &p->units[i];
            fwr_stage_recheck(p->units[i].last->stage);
        }
        p->phase = FWR_PHASE_RUNNING;
        atomic_store_explicit(&p->started, true, memory_order_release);
        p->started_at = p->moved_at = p->executor->sched.now;
        if (p->stopped)
            fwr_pipeline_end_input(p);
    }
    fwr_executor_unlock(p->executor);

    free(nodes);
    return status;
}

fwr_status fwr_pipeline_prepare(fwr_pipeline *p) {
    for (int i = 0; i < p->unit_count; i++) {
        fwr_exec_node *unit = &p->units[i];

        for (int k = 0; k < unit->port_count; k++) {
            const fwr_status status = create_pool(unit->ports[k]);

            if (status != FWR_OK)
                return fwr_name_error(unit->ports[k]->stage->name, status);
        }
        FWR_TRY(in_the_name_of(unit, create_track(unit)));
        FWR_TRY(in_the_name_of(unit, create_loans(unit)));
    }
    FWR_TRY(fwr_pipeline_pin_buffers(p));
    FWR_TRY(create_records(p));

    for (int sinks = 0; sinks <= 1; sinks++) {
        for (int i = 0; i < p->unit_count; i++) {
            if (p->units[i].last->stage->sink == sinks)
                FWR_TRY(prepare_stages(&p->units[i]));
        }
    }
    return set_running(p);
}

static void free_unit(fwr_exec_node *unit) {
    fwr_device *device = unit->pipeline->device;

    if (unit->owns_track)
        fwr_lane_runner_destroy(unit->track);
    for (int i = 0; i < unit->loan_count; i++) {
        if (unit->loans[i].watch.fence)
            device->ops->fence_destroy(device, unit->loans[i].watch.fence);
        free(unit->loans[i].values);
        free(unit->loans[i].values_set);
    }
    free(unit->loans);
    free(unit->ports);
    fwr_eventfd_close(&unit->flag);
    fwr_cond_destroy(&unit->turn);
}

void fwr_pipeline_dismantle(fwr_pipeline *p) {
    /* With the flow gone, a frame that a stage gives back as it is destroyed is simply forgotten.
     */
    fwr_executor_lock(p->executor);
    if (p->flow)
        fwr_flow_destroy(p->flow);
    p->flow = NULL;
    p->closed_at = 0;
    for (int i = 0; i < p->unit_count; i++)
        p->units[i].last->stage->unit = NULL;
    fwr_executor_unlock(p->executor);

    for (int i = 0; i < p->unit_count; i++)
        fwr_exec_node_free_launches(&p->units[i]);
    for (int i = p->port_count - 1; i >= 0; i--)
        p->ports[i]->stage->ops->destroy(p->ports[i]->stage);
    for (int i = 0; i < p->unit_count; i++)
        free_unit(&p->units[i]);

    fwr_pipeline_unpin_buffers(p);
    for (int i = 0; i < p->port_count; i++) {
        fwr_pool_destroy(&p->ports[i]->pool);
        free(p->ports[i]->input_pools);
        free(p->ports[i]->inputs);
        free(p->ports[i]->buffers);
        free(p->ports[i]);
    }
    free(p->units);
    free(p->branches);
    free(p->job_record);
    free(p->first_values);
    free(p->values);
    free(p->spans);
}
