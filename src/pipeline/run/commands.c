/* Turns the scheduler's commands into tasks, wake-ups and the end of a pipeline. */
#include "pipeline/run/commands.h"

#include "pipeline/run/endpoint.h"
#include "pipeline/run/pipeline.h"
#include "pipeline/run/task.h"

#include <string.h>

static void job_ended(fwr_pipeline *p, const fwr_job *job) {
    const bool lost =
        job->outcome == FWR_OUTCOME_DELIVERED && job->dropped_sinks == p->flow->sink_count;
    const fwr_outcome outcome = lost ? FWR_OUTCOME_DROPPED : job->outcome;

    p->job_history[job->number % FWR_JOB_HISTORY] =
        (uint64_t)(job->number + 1) * FWR_OUTCOMES + outcome;
    if (job->admitted && outcome == FWR_OUTCOME_DELIVERED)
        fwr_histogram_add(&p->latency, p->executor->sched.now - job->admitted_at);

    memcpy(p->values + (size_t)job->table_index * p->values_size, p->default_values,
           p->values_size);
}

/* A recording is closed as soon as it has its last frame, without waiting for a slow preview, or
 * after a failure for another stage's step. So is a surface's stage, for which others wait. */
static void finish_drained_sinks(fwr_pipeline *p) {
    for (int i = 0; i < p->node_count; i++) {
        const fwr_node *sched_node = p->nodes[i].sched_node;
        const fwr_stage *stage = p->nodes[i].last->stage;

        if ((stage->sink || stage->ops->gate) && sched_node->running == 0 &&
            fwr_node_exhausted(sched_node))
            fwr_task_finish_stage(&p->nodes[i]);
    }
}

static void flow_changed(fwr_pipeline *p) {
    for (int i = 0; i < p->node_count; i++) {
        if (!p->nodes[i].runner)
            fwr_endpoint_update(&p->nodes[i]);
    }
    if (p->job_waiters > 0)
        fwr_cond_broadcast(&p->changed);
    if (p->branch_count > 0 && p->flow->closed && !p->closed_at) {
        p->closed_at = p->executor->sched.now;
        fwr_executor_wake_watchdog(p->executor);
    }
    if (p->flow->drained && p->phase == FWR_PHASE_RUNNING)
        fwr_task_finish_all(p);
    else if (p->flow->closed && (p->branch_count > 0 || p->error.status != FWR_OK))
        finish_drained_sinks(p);
}

void fwr_handle_command(fwr_executor *executor, const fwr_command *command) {
    switch (command->kind) {
    case FWR_COMMAND_START:
        fwr_task_start(command->node->plan.user, command->job, command->channel, command->piece);
        break;
    case FWR_COMMAND_OFFERED:
        /* The branch's sink was idle until now, which the watchdog must not count as a stall. */
        if (command->branch->count == 1 && command->branch->sink)
            ((fwr_exec_node *)command->branch->sink->plan.user)->progress_at = executor->sched.now;
        break;
    case FWR_COMMAND_JOB_ENDED:
        job_ended(command->flow->plan.user, command->job);
        break;
    case FWR_COMMAND_PARTICIPANT_READY:
        ((fwr_external_waiter *)command->participant)
            ->ready((fwr_external_waiter *)command->participant);
        break;
    case FWR_COMMAND_FLOW_CHANGED:
        flow_changed(command->flow->plan.user);
        break;
    }
}
