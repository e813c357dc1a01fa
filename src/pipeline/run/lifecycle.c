/* Moves a pipeline through its phases at the caller's request. */
#include "pipeline/run/lifecycle.h"

#include "pipeline/run/failure.h"
#include "pipeline/run/pipeline.h"
#include "pipeline/run/reentrancy.h"
#include "pipeline/run/stage_calls.h"

#include <stdlib.h>

/* With the lock. Ends a running pipeline's inputs; once it is `stopped`, its decoders too. */
static void end_input(fwr_pipeline *p) {
    if (p->phase != FWR_PHASE_RUNNING)
        return;

    for (int i = 0; i < p->port_count; i++) {
        fwr_stage *stage = p->ports[i]->stage;

        if (p->stopped && stage->ops->stop)
            stage->ops->stop(stage);
        if (!p->input_ended && stage->ops->gate && !stage->sink) {
            stage->ops->gate->end_input(stage);
            fwr_stage_update_gate(stage);
        }
    }
    p->input_ended = true;
    if (p->stopped)
        fwr_flow_stop(p->flow);
    else
        fwr_flow_close(p->flow);
    fwr_executor_dispatch(p->executor);
}

fwr_status fwr_lifecycle_start(fwr_pipeline *p, int max_jobs) {
    fwr_node_plan *plans = calloc((unsigned)p->node_count, sizeof *plans);
    if (!plans)
        return fwr_out_of_memory();
    for (int i = 0; i < p->node_count; i++)
        plans[i] = p->nodes[i].plan;

    const fwr_flow_plan plan = {.node_count = p->node_count,
                                .nodes = plans,
                                .branch_count = p->branch_count,
                                .branches = p->branches,
                                .jobs = max_jobs,
                                .on_demand = p->on_demand,
                                .priority = p->params.priority,
                                .urgent = p->params.urgent_jobs > 0 || p->params.priority > 0,
                                .user = p};

    fwr_executor_lock(p->executor);
    fwr_status status = fwr_pipeline_status(p);
    if (status == FWR_OK)
        status = fwr_first_error_status(&p->executor->device_error);
    if (status == FWR_OK)
        status = fwr_flow_create(&p->executor->sched, &plan, &p->flow);
    if (status == FWR_OK) {
        for (int i = 0; i < p->node_count; i++) {
            p->nodes[i].sched_node = &p->flow->nodes[i];
            p->nodes[i].last->stage->node = &p->nodes[i];
            fwr_stage_update_gate(p->nodes[i].last->stage);
        }
        p->phase = FWR_PHASE_RUNNING;
        atomic_store_explicit(&p->started, true, memory_order_release);
        p->started_at = p->progress_at = p->executor->sched.now;
        if (p->stopped)
            end_input(p);
    }
    fwr_executor_unlock(p->executor);

    free(plans);
    return status;
}

bool fwr_lifecycle_started(const fwr_pipeline *p) {
    return atomic_load(&p->started);
}

fwr_status fwr_lifecycle_check_started(fwr_pipeline *p) {
    FWR_TRY(fwr_device_check_process(p->device));
    if (atomic_load_explicit(&p->started, memory_order_acquire))
        return FWR_OK;

    fwr_executor_lock(p->executor);
    const fwr_status status = fwr_pipeline_usable(p);
    fwr_executor_unlock(p->executor);
    return status;
}

void fwr_lifecycle_stop(fwr_pipeline *p) {
    if (fwr_device_is_inherited(p->device))
        return;
    fwr_executor_lock(p->executor);
    p->stopped |= p->phase <= FWR_PHASE_RUNNING;
    end_input(p);
    fwr_executor_unlock(p->executor);
}

/* With the lock. */
static fwr_status await_end(fwr_pipeline *p, int64_t deadline, const char *call) {
    if (p->phase == FWR_PHASE_BUILDING)
        return fwr_pipeline_usable(p);

    while (p->phase != FWR_PHASE_ENDED) {
        const fwr_status status = fwr_pipeline_sleep(p, &p->changed, deadline, call);

        if (status != FWR_OK)
            return status;
    }
    return fwr_pipeline_status(p);
}

fwr_status fwr_lifecycle_wait(fwr_pipeline *p, int64_t deadline, bool finish) {
    FWR_TRY(fwr_device_check_process(p->device));
    fwr_executor_lock(p->executor);
    if (finish)
        end_input(p);
    const fwr_status status =
        await_end(p, deadline, finish ? "fwr_pipeline_finish()" : "fwr_pipeline_wait()");
    fwr_executor_unlock(p->executor);
    return status;
}

void fwr_lifecycle_abort(fwr_pipeline *p) {
    if (fwr_device_is_inherited(p->device))
        return;
    fwr_executor_lock(p->executor);
    fwr_pipeline_abort_locked(p);
    fwr_executor_unlock(p->executor);
}

const char *fwr_lifecycle_error(fwr_pipeline *p) {
    if (fwr_device_check_process(p->device) != FWR_OK)
        return fwr_last_error();
    fwr_executor_lock(p->executor);
    const char *message = p->error.status == FWR_OK ? "" : p->error.message;
    fwr_executor_unlock(p->executor);
    return message;
}
