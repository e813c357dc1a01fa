/* Describes what each stage, timeline waiter and driver call is waiting for. */
#include "pipeline/report/wait_report.h"

#include "base/arith.h"
#include "base/os/blocking_call.h"
#include "pipeline/run/pipeline.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MIN_CALL_TIME = 1000000, /* nanoseconds; shorter driver calls are not listed */
    MAX_WAITS = 16
};

static const char *name_of(const fwr_node *sched_node) {
    return ((const fwr_exec_node *)sched_node->plan.user)->last->stage->name;
}

static void explain_input(FILE *out, const fwr_node *sched_node) {
    if (sched_node->running > 0)
        fprintf(out, "waits for the caller's stream to finish %d frames; ", sched_node->running);

    if (sched_node->flow->closed)
        fprintf(out, "has ended");
    else if (sched_node->next)
        fprintf(out, "waits for the caller to push the frame of job %lld",
                fwr_job_id_of(sched_node->next));
    else if (fwr_node_can_lease(sched_node, 0))
        fprintf(out, "waits for the caller to push");
    else
        fprintf(out, "is full");
    if (sched_node->leased > 0)
        fprintf(out, "; the caller holds %d of its frames", sched_node->leased);
}

static const fwr_node *missing_input(const fwr_node *sched_node) {
    int i = 0;

    while (fwr_step_at(sched_node->next, fwr_node_input(sched_node, i))->progress == FWR_STEP_DONE)
        i++;
    return fwr_node_input(sched_node, i);
}

static void explain_next(FILE *out, const fwr_exec_node *node) {
    const fwr_node *sched_node = node->sched_node;
    const bool pulled = sched_node->plan.role == FWR_ROLE_PULLED;
    const fwr_stage *stage = node->last->stage;
    char outside[256];

    if (!sched_node->next) {
        fprintf(out, "has no job waiting");
        return;
    }

    const long long job = fwr_job_id_of(sched_node->next);
    switch (fwr_node_block_reason(sched_node)) {
    case FWR_NOT_BLOCKED:
        fprintf(out, "job %lld waits for the caller to pull it", job);
        break;
    case FWR_BLOCKED_NO_JOB:
        break;
    case FWR_BLOCKED_INPUT:
        fprintf(out, "job %lld waits for %s", job, name_of(missing_input(sched_node)));
        break;
    case FWR_BLOCKED_POOL:
        fprintf(out, "job %lld waits for one of the %d frames of its pool", job,
                sched_node->plan.slots);
        break;
    case FWR_BLOCKED_KEPT:
        fprintf(out, "job %lld waits for %s to release one of %d frames", job,
                pulled ? "the caller" : "the stage", sched_node->leased);
        break;
    case FWR_BLOCKED_GATE:
        stage->ops->gate->explain(stage, outside, sizeof outside);
        fprintf(out, "job %lld waits for %s", job, outside);
        break;
    case FWR_BLOCKED_BRANCH:
        fprintf(out, "job %lld waits to enter a branch that may drop, which works on %d frames",
                job, sched_node->branch->inside);
        break;
    case FWR_BLOCKED_LANE:
        fprintf(out, "job %lld waits for the lane \"%s\"", job,
                node->runner ? node->runner->name : "");
        break;
    }
}

typedef struct calls {
    int count;
    fwr_blocking_call open[FWR_MAX_BLOCKING_CALLS];
    int64_t now;
} calls;

static double seconds_since(const calls *c, int64_t time) {
    return 1e-9 * (double)FWR_MAX(c->now - time, 0);
}

static const fwr_blocking_call *call_of(const calls *c, const fwr_worker *worker) {
    for (int i = 0; i < c->count; i++) {
        if (c->open[i].thread == fwr_thread_id_of(&worker->thread))
            return &c->open[i];
    }
    return NULL;
}

/* Uses the documented name, without the symbol's version suffix. */
static void explain_call(FILE *out, const fwr_blocking_call *call) {
    fprintf(out, "in the driver's %.*s", (int)strcspn(call->name, "_"), call->name);
}

static void explain_host_work(FILE *out, const calls *c, const fwr_task *task) {
    const fwr_stage *stage = task->node->last->stage;
    const fwr_blocking_call *call = call_of(c, task->channel->worker);
    char outside[256] = "";

    if (stage->ops->explain)
        stage->ops->explain(stage, outside, sizeof outside);

    if (call)
        explain_call(out, call);
    else if (*outside)
        fprintf(out, "and waits for %s", outside);
    else if (stage->kind == FWR_STAGE_DECODE || stage->kind == FWR_STAGE_ENCODE)
        fprintf(out, "in its codec or file");
    else if (stage->kind == FWR_STAGE_HOST ||
             (stage->kind == FWR_STAGE_LAUNCH && !stage->ops->gate))
        fprintf(out, "in the caller's function");
    else
        fprintf(out, "on the host");
}

static void explain_task(FILE *out, const calls *c, const fwr_task *task) {
    const fwr_worker *worker = task->channel->worker;

    if (task->job)
        fprintf(out, "runs job %lld", fwr_job_id_of(task->job));
    else
        fprintf(out, "is finishing");
    fprintf(out, " for %.1f s, ", seconds_since(c, task->queued_at));

    switch (atomic_load(&task->state)) {
    case FWR_TASK_QUEUED:
        fprintf(out, "and waits for %s",
                worker == &worker->executor->device_thread ? "the device thread" : "its thread");
        break;
    case FWR_TASK_ON_HOST:
        explain_host_work(out, c, task);
        break;
    default:
        fprintf(out, "on the device");
    }
    fprintf(out, "; ");
}

static void explain_node(FILE *out, const calls *c, const fwr_exec_node *node) {
    char name[256];

    fwr_exec_node_name(node, name, sizeof name);
    fprintf(out, "%s: ", name);
    for (int channel = 0; node->runner && channel < node->runner->channel_count; channel++) {
        for (int i = 0; i < FWR_MAX_DEPTH; i++) {
            if (node->runner->channels[channel].tasks[i].node == node)
                explain_task(out, c, &node->runner->channels[channel].tasks[i]);
        }
    }
    if (node->plan.role == FWR_ROLE_PUSHED)
        explain_input(out, node->sched_node);
    else
        explain_next(out, node);
    if (node->waiters > 0)
        fprintf(out, "; %d of the caller's threads wait%s here", node->waiters,
                node->waiters == 1 ? "s" : "");
    fputc('\n', out);
}

/* The flow's own jobs, and the caller's threads and launches, which may be what they wait for. */
static void explain_timelines(FILE *out, const fwr_flow *flow) {
    const fwr_participant *participant;
    int count = 0;

    TAILQ_FOREACH(participant, &flow->sched->participants, link) {
        const fwr_sync_point *wait = fwr_participant_unmet_wait(participant);
        if (!wait || (participant->job && participant->job->flow != flow) || ++count > MAX_WAITS)
            continue;

        const fwr_sync_point *signal = fwr_wait_signaller(wait);
        char waiter[96], signaller[96] = "nobody";
        fwr_participant_describe(participant, waiter, sizeof waiter);
        if (signal)
            fwr_participant_describe(signal->participant, signaller, sizeof signaller);
        fprintf(out,
                "%s waits for timeline \"%s\" to reach %llu; it is at %llu, and %s has declared "
                "that signal\n",
                waiter, wait->counter->name, (unsigned long long)wait->value,
                (unsigned long long)wait->counter->value, signaller);
    }
    if (count > MAX_WAITS)
        fprintf(out, "%d more wait for timelines\n", count - MAX_WAITS);
}

/* A call that synchronises the context blocks other threads' launches, so all calls are listed. */
static void explain_calls(FILE *out, const calls *c, const fwr_executor *executor) {
    for (const fwr_blocking_call *call = c->open; call < c->open + c->count; call++) {
        fprintf(out, "%s has been ",
                call == call_of(c, &executor->device_thread) ? "the device thread" : "a thread");
        explain_call(out, call);
        fprintf(out, " for %.1f s\n", seconds_since(c, call->since));
    }
}

char *fwr_wait_report_locked(const fwr_pipeline *p) {
    const bool running = p->flow && p->phase != FWR_PHASE_ENDED;
    calls c = {.now = p->executor->sched.now};
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);

    if (!out)
        return NULL;
    c.count = fwr_blocking_calls(c.now - MIN_CALL_TIME, c.open);

    if (!running && p->in_driver)
        fprintf(out, "the pipeline is being %s\n",
                p->error.status == FWR_OK && p->phase == FWR_PHASE_BUILDING ? "started" : "freed");
    else if (!running)
        fprintf(out, "the pipeline is not running\n");
    for (int i = 0; running && i < p->node_count; i++)
        explain_node(out, &c, &p->nodes[i]);
    if (running)
        explain_timelines(out, p->flow);
    if (running || p->in_driver)
        explain_calls(out, &c, p->executor);

    const bool whole = !ferror(out);
    if (fclose(out) == 0 && whole)
        return text;
    free(text);
    return NULL;
}

char *fwr_wait_report(fwr_pipeline *p) {
    fwr_executor_lock(p->executor);
    char *text = fwr_wait_report_locked(p);
    fwr_executor_unlock(p->executor);

    if (!text)
        (void)fwr_out_of_memory();
    return text;
}
