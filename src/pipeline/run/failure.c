/* Keeps a pipeline's first error, and cancels its work. */
#include "pipeline/run/failure.h"

#include "pipeline/run/pipeline.h"

#include <stdio.h>

void fwr_pipeline_set_error(fwr_pipeline *p, const fwr_exec_node *node, fwr_status status) {
    char name[256] = "";

    if (p->error.status != FWR_OK)
        return;
    if (node)
        fwr_exec_node_name(node, name, sizeof name);

    /* From a stage, results such as FWR_TIMEOUT would tell a caller to try again. */
    p->error.status = node && status < FWR_ERR_USAGE ? FWR_ERR_CALLBACK : status;

    /* fwr_last_error() is left unchanged: a lost device passes it to every pipeline in turn. */
    snprintf(p->error.message, sizeof p->error.message, "%s%s%s", name, node ? ": " : "",
             fwr_last_error());

    for (int i = 0; p->flow && i < p->flow->plan.jobs; i++) {
        if (p->flow->jobs[i].in_use)
            p->executor->ops->lose_signals(&p->flow->jobs[i].participant, p->error.status,
                                           p->error.message);
    }
}

void fwr_pipeline_cancel_all(fwr_pipeline *p) {
    if (p->phase == FWR_PHASE_BUILDING || p->phase == FWR_PHASE_ENDED)
        return;

    for (int i = 0; i < p->port_count; i++) {
        fwr_stage *stage = p->ports[i]->stage;

        if (stage->ops->interrupt)
            stage->ops->interrupt(stage);
    }
    fwr_flow_abort(p->flow);
    fwr_cond_broadcast(&p->changed);
}

void fwr_pipeline_abort_locked(fwr_pipeline *p) {
    if (p->phase == FWR_PHASE_ENDED)
        return;
    if (p->error.status == FWR_OK) {
        p->error.status = FWR_CANCELLED;
        snprintf(p->error.message, sizeof p->error.message, "the pipeline was aborted");
    }
    fwr_pipeline_cancel_all(p);
    fwr_executor_dispatch(p->executor);
}

fwr_status fwr_pipeline_status(const fwr_pipeline *p) {
    return fwr_first_error_status(&p->error);
}

fwr_status fwr_pipeline_usable(const fwr_pipeline *p) {
    FWR_TRY(fwr_pipeline_status(p));
    if (p->phase == FWR_PHASE_BUILDING)
        return fwr_fail(FWR_ERR_USAGE,
                        "the pipeline has not started; call fwr_pipeline_start() first");
    return FWR_OK;
}
