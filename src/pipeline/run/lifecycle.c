/* A running pipeline's state: how it fails, how it ends, and how callers wait for it. */
#include "base/os/clock.h"
#include "pipeline/run/pipeline.h"

#include <stdio.h>
#include <string.h>

/* A stage of one pipeline sleeps in a call on another. */
typedef struct fwr_dependency {
    const fwr_pipeline *on;
    TAILQ_ENTRY(fwr_dependency) link;
} fwr_dependency;

fwr_status fwr_prefix_error(const char *name, fwr_status status) {
    return fwr_fail(status, "%s: %s", name, fwr_last_error());
}

void fwr_pipeline_set_error(fwr_pipeline *p, const fwr_exec_node *node, fwr_status status) {
    char name[256] = "";

    if (p->status != FWR_OK)
        return;
    if (node)
        fwr_exec_node_name(node, name, sizeof name);

    /* From a stage, results such as FWR_TIMEOUT would tell a caller to try again. */
    p->status = node && status < FWR_ERR_USAGE ? FWR_ERR_CALLBACK : status;

    /* The thread's own message stays as it is: a device that fails does so for every pipeline. */
    snprintf(p->message, sizeof p->message, "%s%s%s", name, node ? ": " : "", fwr_last_error());

    for (int i = 0; p->flow && i < p->flow->plan.jobs; i++) {
        if (p->flow->jobs[i].in_use)
            fwr_participant_lose_signals(&p->flow->jobs[i].participant, p->status, p->message);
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
    fwr_wake_all(&p->changed);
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

fwr_status fwr_pipeline_status(const fwr_pipeline *p) {
    return p->status == FWR_OK ? FWR_OK : fwr_fail(p->status, "%s", p->message);
}

fwr_status fwr_pipeline_usable(const fwr_pipeline *p) {
    FWR_TRY(fwr_pipeline_status(p));
    if (p->phase == FWR_PHASE_BUILDING)
        return fwr_fail(FWR_ERR_USAGE,
                        "the pipeline has not started; call fwr_pipeline_start() first");
    return FWR_OK;
}

static bool depends_on(const fwr_pipeline *p, const fwr_pipeline *other) {
    const fwr_dependency *dependency;

    if (p == other)
        return true;
    TAILQ_FOREACH(dependency, &p->dependencies, link) {
        if (depends_on(dependency->on, other))
            return true;
    }
    return false;
}

fwr_status fwr_pipeline_sleep(fwr_pipeline *p, fwr_cond *cond, int64_t deadline, const char *call) {
    fwr_pipeline *own = fwr_this_thread_pipeline();
    fwr_dependency dependency = {.on = p};

    if (deadline <= p->executor->sched.now)
        return fwr_fail(FWR_TIMEOUT, "%s timed out; fwr_pipeline_explain() says what waits", call);

    /* Every job passes every stage, so a pipeline that makes us wait may be waiting for any of
     * them. */
    if (own && own->executor != p->executor)
        own = NULL;
    if (own && depends_on(p, own))
        return fwr_fail(FWR_ERR_DEADLOCK,
                        "%s was called from a stage, and would wait for that stage; call it from "
                        "another thread, or with FWR_NO_WAIT",
                        call);

    if (own)
        TAILQ_INSERT_TAIL(&own->dependencies, &dependency, link);
    p->waiters++;
    fwr_executor_sleep(p->executor, cond, deadline);
    p->waiters--;
    if (own)
        TAILQ_REMOVE(&own->dependencies, &dependency, link);
    return FWR_OK;
}

void fwr_pipeline_end_input(fwr_pipeline *p) {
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

void fwr_pipeline_job_ended(fwr_pipeline *p, const fwr_job *job) {
    const bool lost =
        job->outcome == FWR_OUTCOME_DELIVERED && job->dropped_at == p->flow->sink_count;
    const fwr_outcome outcome = lost ? FWR_OUTCOME_DROPPED : job->outcome;

    p->job_history[job->number % FWR_JOB_HISTORY] =
        (uint64_t)(job->number + 1) * FWR_OUTCOMES + outcome;
    if (job->admitted && outcome == FWR_OUTCOME_DELIVERED)
        fwr_histogram_add(&p->latency, p->executor->sched.now - job->admitted_at);

    memcpy(p->values + (size_t)job->entry * p->values_size, p->default_values, p->values_size);
}

void fwr_pipeline_stage_finished(fwr_pipeline *p) {
    if (--p->finishing > 0 || p->phase != FWR_PHASE_FINISHING)
        return;
    p->phase = FWR_PHASE_ENDED;
    p->ended_at = p->executor->sched.now;
    fwr_wake_all(&p->changed);
}

static void finish_stage(fwr_exec_node *node) {
    if (node->finished || !node->owns_runner || !node->last->stage->ops->finish)
        return;
    node->finished = true;
    node->pipeline->finishing++;
    fwr_task_start(node, NULL, 0, 0);
}

static void finish_stages(fwr_pipeline *p) {
    p->phase = FWR_PHASE_FINISHING;
    p->finishing++;
    for (int i = 0; i < p->node_count; i++)
        finish_stage(&p->nodes[i]);
    fwr_pipeline_stage_finished(p);
}

/* A recording is closed when it has its last frame, however long a preview takes over its own, or
 * after a failure some stage over its step. So is a surface's stage, for which others wait. */
static void finish_drained_sinks(fwr_pipeline *p) {
    for (int i = 0; i < p->node_count; i++) {
        const fwr_node *sched_node = p->nodes[i].sched_node;
        const fwr_stage *stage = p->nodes[i].last->stage;

        if ((stage->sink || stage->ops->gate) && sched_node->running == 0 &&
            fwr_node_exhausted(sched_node))
            finish_stage(&p->nodes[i]);
    }
}

void fwr_pipeline_changed(fwr_pipeline *p) {
    for (int i = 0; i < p->node_count; i++) {
        if (!p->nodes[i].runner)
            fwr_endpoint_update(&p->nodes[i]);
    }
    if (p->job_waiters > 0)
        fwr_wake_all(&p->changed);
    if (p->branch_count > 0 && p->flow->closed && !p->closed_at) {
        p->closed_at = p->executor->sched.now;
        fwr_executor_wake_watchdog(p->executor);
    }
    if (p->flow->drained && p->phase == FWR_PHASE_RUNNING)
        finish_stages(p);
    else if (p->flow->closed && (p->branch_count > 0 || p->status != FWR_OK))
        finish_drained_sinks(p);
}
