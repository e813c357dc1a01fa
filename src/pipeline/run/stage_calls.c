/* Answers a stage's calls through the node that runs it. */
#include "pipeline/run/stage_calls.h"

#include "pipeline/run/failure.h"
#include "pipeline/run/pipeline.h"
#include "pipeline/run/reentrancy.h"

bool fwr_step_wanted(const fwr_step *step, int64_t index) {
    fwr_executor *executor = step->node->pipeline->executor;

    fwr_executor_lock(executor);
    const bool wanted = fwr_node_wants(step->node->sched_node, index);
    fwr_executor_unlock(executor);
    return wanted;
}

bool fwr_step_is_requested(const fwr_step *step) {
    return step->node->pipeline->on_demand;
}

void fwr_stage_update_gate(fwr_stage *stage) {
    const fwr_exec_node *node = stage->node;

    if (node && stage->ops->gate)
        fwr_node_set_gate(node->sched_node, stage->ops->gate->open(stage));
}

void fwr_stage_fail(fwr_stage *stage, fwr_status status) {
    if (!stage->node || stage->node->pipeline->phase != FWR_PHASE_RUNNING)
        return;
    fwr_pipeline_set_error(stage->node->pipeline, stage->node, status);
    fwr_pipeline_cancel_all(stage->node->pipeline);
}

const char *fwr_stage_pipeline_error(const fwr_stage *stage) {
    return stage->node->pipeline->error.message;
}

bool fwr_this_thread_in_pipeline_of(const fwr_stage *stage) {
    return stage->node && stage->node->pipeline == fwr_this_thread_pipeline();
}
