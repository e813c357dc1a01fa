/* The watchdog thread: logs a wait report when a pipeline stalls, and drops the last frames of a
 * dropping sink whose consumer does not take them.
 *
 * It runs no step and calls no driver, so it works wherever the other threads are blocked. */
#include "pipeline/report/watchdog.h"

#include "base/arith.h"
#include "base/log.h"
#include "base/os/blocking_call.h"
#include "base/os/clock.h"
#include "pipeline/report/wait_report.h"
#include "pipeline/run/pipeline.h"

#include <stdlib.h>
#include <string.h>

/* How long, after the input's end, the last frames wait for a caller or display that may drop. */
#define DRAIN_TIMEOUT FWR_SECONDS(1)

static _Thread_local const fwr_pipeline *reported;

bool fwr_this_thread_reports_on(const fwr_pipeline *p) {
    return reported == p;
}

static bool waits_for_live_input(const fwr_exec_node *node) {
    return node->plan.role == FWR_ROLE_READER &&
           (node->last->stage->live ||
            (node->sched_node->gate_closed && node->sched_node->running == 0));
}

static bool has_running_stage(const fwr_pipeline *p) {
    for (const fwr_exec_node *node = p->nodes; node < p->nodes + p->node_count; node++) {
        if (node->sched_node->running > 0 && !waits_for_live_input(node))
            return true;
    }
    return p->finishing > 0;
}

/* A caller that stops pushing or pulling is no stall, unless another call is blocked by that. */
static bool job_is_blocked(const fwr_pipeline *p, const fwr_job *job) {
    bool pusher_waits = false;

    for (const fwr_exec_node *node = p->nodes; node < p->nodes + p->node_count; node++) {
        if (waits_for_live_input(node) &&
            fwr_step_at(job, node->sched_node)->progress <= FWR_STEP_RUNNING)
            return false;
        pusher_waits |= node->plan.role == FWR_ROLE_PUSHED && node->waiters > 0;
    }
    if (job->missing_frames > 0)
        return pusher_waits;

    for (const fwr_exec_node *node = p->nodes; node < p->nodes + p->node_count; node++) {
        if (node->plan.role == FWR_ROLE_PULLED && node->sched_node->next &&
            fwr_node_block_reason(node->sched_node) != FWR_BLOCKED_INPUT)
            return p->waiters > 0;
    }
    return true;
}

static bool has_pending_work(const fwr_pipeline *p) {
    const fwr_job *oldest =
        TAILQ_EMPTY(&p->flow->live) ? TAILQ_FIRST(&p->flow->waiting) : TAILQ_FIRST(&p->flow->live);

    return has_running_stage(p) || (oldest && job_is_blocked(p, oldest));
}

static void consider(const fwr_pipeline *p, int64_t *since, int64_t time) {
    if (time > p->reported_since && time < *since)
        *since = time;
}

/* When the stall began; FWR_NEVER if there is none, or it has been reported. */
static int64_t stalled_since(const fwr_pipeline *p) {
    fwr_blocking_call calls[FWR_MAX_BLOCKING_CALLS];
    int64_t since = FWR_NEVER;

    /* Compiling and building may be slow, but no single driver call should be. */
    for (int i = p->in_driver ? fwr_blocking_calls(FWR_NEVER, calls) - 1 : -1; i >= 0; i--)
        consider(p, &since, FWR_MAX(calls[i].since, p->progress_at));
    if (!p->flow || p->phase == FWR_PHASE_ENDED)
        return since;

    /* The rest of the pipeline goes on past a branch that is stuck. */
    for (const fwr_exec_node *node = p->nodes; node < p->nodes + p->node_count; node++) {
        if (node->plan.role == FWR_ROLE_SINK && node->sched_node->branch &&
            node->sched_node->branch->count > 0)
            consider(p, &since, node->progress_at);
    }
    if (has_pending_work(p))
        consider(p, &since, p->progress_at);
    return since;
}

/* Drops the frames that a branch's consumer has not taken, so that the pipeline can end. Returns
 * the time of the next check. */
static int64_t drop_unclaimed_frames(fwr_pipeline *p) {
    const int64_t now = p->executor->sched.now;
    int64_t next = FWR_NEVER;

    for (int i = 0; p->closed_at && p->phase == FWR_PHASE_RUNNING && i < p->node_count; i++) {
        fwr_exec_node *node = &p->nodes[i];
        const fwr_stage *stage = node->last->stage;

        if (!stage->sink || !node->sched_node->branch || (node->runner && !stage->ops->gate))
            continue;

        const fwr_block_reason obstacle = fwr_node_block_reason(node->sched_node);
        const int64_t due = FWR_MAX(p->closed_at, node->progress_at) + DRAIN_TIMEOUT;
        if (due <= now && (obstacle == FWR_NOT_BLOCKED || obstacle == FWR_BLOCKED_KEPT ||
                           obstacle == FWR_BLOCKED_GATE))
            fwr_branch_shed(node->sched_node->branch);
        next = FWR_MIN(next, due > now ? due : now + DRAIN_TIMEOUT / 10);
    }
    return next;
}

/* With the lock, which it releases while it calls the log. */
static void report(fwr_pipeline *p, int64_t since) {
    const double seconds = 1e-9 * (double)(p->executor->sched.now - since);
    char *text = fwr_wait_report_locked(p), *rest = text;

    /* Whatever stopped at about the same time counts as the same stall. */
    p->reported_since = FWR_MAX(since, p->executor->sched.now - p->params.stall_after / 2);
    p->stalls++;
    p->references++;
    fwr_executor_unlock(p->executor);

    reported = p;
    fwr_warn(&p->params.log, "no progress for %.1f s; who waits for what:", seconds);
    for (const char *line; (line = strsep(&rest, "\n")) && *line;)
        fwr_warn(&p->params.log, "  %s", line);
    reported = NULL;
    free(text);

    fwr_executor_lock(p->executor);
    if (--p->references == 0)
        fwr_cond_broadcast(&p->changed);
}

/* Returns the time of the next check. */
static int64_t check_for_stall(fwr_pipeline *p) {
    const int64_t now = p->executor->sched.now, limit = p->params.stall_after;

    if (limit < 0 || limit > FWR_NEVER / 2 ||
        !(p->in_driver || (p->flow && p->phase != FWR_PHASE_ENDED)))
        return FWR_NEVER;

    const int64_t since = stalled_since(p);
    if (since == FWR_NEVER)
        return now + limit;
    if (since + limit > now)
        return since + limit;
    report(p, since);
    return now + limit;
}

void *fwr_watchdog_main(void *arg) {
    fwr_worker *worker = arg;
    fwr_executor *executor = worker->executor;

    fwr_executor_lock(executor);
    while (!worker->closing) {
        int64_t next = FWR_NEVER;
        fwr_pipeline *p;

        executor->watchdog_woken = false;
        TAILQ_FOREACH(p, &executor->pipelines, link) {
            const int64_t drain = drop_unclaimed_frames(p), stall = check_for_stall(p);

            next = FWR_MIN(next, FWR_MIN(drain, stall));
        }
        fwr_executor_dispatch(executor);
        if (!executor->watchdog_woken && !worker->closing)
            fwr_executor_sleep(executor, &worker->wake, next);
    }
    fwr_executor_unlock(executor);
    return NULL;
}
