/* The public functions that make, start and end a pipeline. */
#include "pipeline/run/pipeline.h"
#include "api/graph.h"
#include "api/job.h"
#include "base/os/clock.h"
#include "base/params.h"

#include <stdio.h>
#include <stdlib.h>

#define DEFAULT_STALL FWR_SECONDS(10)

static fwr_status check_params(const fwr_pipeline_params *params) {
    FWR_TRY(FWR_CHECK_RESERVED(params->reserved));
    if (params->stall_after > 0 && params->stall_after < FWR_MS(1))
        return fwr_fail(FWR_ERR_USAGE, "a pipeline's stall_after is in nanoseconds, and at least a "
                                       "millisecond; use FWR_SECONDS()");
    if (params->depth < 0 || params->depth > FWR_MAX_SLOTS / 2 || params->urgent_jobs < 0 ||
        params->urgent_jobs > FWR_MAX_SLOTS / 4)
        return fwr_fail(FWR_ERR_USAGE, "a pipeline's depth is 0 to %d, and its urgent_jobs 0 to %d",
                        FWR_MAX_SLOTS / 2, FWR_MAX_SLOTS / 4);
    if (params->max_requests < 0 || params->max_requests > FWR_MAX_JOBS)
        return fwr_fail(FWR_ERR_USAGE, "a pipeline's max_requests is 0 to %d", FWR_MAX_JOBS);
    return fwr_check_priority(params->priority);
}

fwr_pipeline *fwr_pipeline_create(fwr_device *device, const fwr_pipeline_params *given) {
    fwr_pipeline_params params;

    if (!device) {
        fwr_set_error("the device is NULL; open one with fwr_device_open()");
        return NULL;
    }
    if (FWR_READ_PARAMS(&params, given) != FWR_OK || check_params(&params) != FWR_OK)
        return NULL;

    fwr_pipeline *p = calloc(1, sizeof *p);
    if (!p) {
        (void)fwr_out_of_memory();
        return NULL;
    }

    fwr_device_retain(device);
    p->device = device;
    p->executor = device->executor;
    p->params = params;
    if (!params.log.write)
        p->params.log = device->log;
    p->params.stall_after = params.stall_after ? params.stall_after : DEFAULT_STALL;
    fwr_cond_init(&p->changed);
    TAILQ_INIT(&p->dependencies);

    fwr_executor_lock(p->executor);
    TAILQ_INSERT_TAIL(&p->executor->pipelines, p, link);
    fwr_executor_unlock(p->executor);
    return p;
}

static fwr_status set_drop(fwr_pipeline *p, fwr_port *sink, const fwr_drop_params *given) {
    fwr_drop_params params;

    FWR_TRY(fwr_graph_check(p, NULL, 0));
    FWR_TRY(FWR_READ_PARAMS(&params, given));
    if (!sink || sink->pipeline != p || !sink->stage->sink)
        return fwr_fail(FWR_ERR_USAGE, "only a sink can drop frames; pass one of this pipeline");
    if ((unsigned)params.policy > FWR_DROP_NEWEST || params.frames < 0 ||
        params.frames > FWR_MAX_SLOTS / 4)
        return fwr_fail(FWR_ERR_USAGE,
                        "%s: the policy is one of fwr_drop_policy, and frames is 0 to %d",
                        sink->stage->name, FWR_MAX_SLOTS / 4);
    if (params.policy != FWR_DROP_NEVER && sink->stage->kind == FWR_STAGE_OUTPUT &&
        sink->stage->pure)
        return fwr_fail(FWR_ERR_USAGE,
                        "%s takes frames in any order, so none is its oldest or newest; give its "
                        "jobs a deadline instead, or leave any_order out",
                        sink->stage->name);
    sink->drop = params;
    return FWR_OK;
}

fwr_status fwr_set_drop(fwr_pipeline *p, fwr_port *sink, const fwr_drop_params *params) {
    const fwr_status status = set_drop(p, sink, params);

    fwr_graph_keep(p, status);
    return status;
}

/* Starting and freeing may wait in the driver for all else on the card, which is a stall too. */
static void set_in_driver(fwr_pipeline *p, bool in_driver) {
    fwr_executor_lock(p->executor);
    p->in_driver = in_driver;
    p->progress_at = p->executor->sched.now;
    if (in_driver)
        fwr_executor_wake_watchdog(p->executor);
    fwr_executor_unlock(p->executor);
}

static fwr_status start(fwr_pipeline *p) {
    FWR_TRY(fwr_pipeline_plan(p));
    FWR_TRY(fwr_pipeline_size(p));
    return fwr_pipeline_prepare(p);
}

fwr_status fwr_pipeline_start(fwr_pipeline *p) {
    FWR_TRY(fwr_graph_check(p, NULL, 0));

    set_in_driver(p, true);
    const fwr_status status = start(p);
    set_in_driver(p, false);
    if (status != FWR_OK)
        fwr_executor_check_device(p->executor);
    fwr_graph_keep(p, status);
    return status;
}

void fwr_pipeline_stop(fwr_pipeline *p) {
    if (!p)
        return;
    fwr_executor_lock(p->executor);
    p->stopped |= p->phase <= FWR_PHASE_RUNNING;
    fwr_pipeline_end_input(p);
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

static fwr_status wait_or_finish(fwr_pipeline *p, fwr_timeout timeout, bool finish) {
    if (!p)
        return fwr_graph_check(p, NULL, 0);

    const int64_t deadline = fwr_deadline(timeout);
    fwr_executor_lock(p->executor);
    if (finish)
        fwr_pipeline_end_input(p);
    const fwr_status status =
        await_end(p, deadline, finish ? "fwr_pipeline_finish()" : "fwr_pipeline_wait()");
    fwr_executor_unlock(p->executor);
    return status;
}

fwr_status fwr_pipeline_wait(fwr_pipeline *p, fwr_timeout timeout) {
    return wait_or_finish(p, timeout, false);
}

fwr_status fwr_pipeline_finish(fwr_pipeline *p, fwr_timeout timeout) {
    return wait_or_finish(p, timeout, true);
}

/* With the lock. It leaves this thread's last error alone, since cleaning up often follows one. */
static void abort_pipeline(fwr_pipeline *p) {
    if (p->phase == FWR_PHASE_ENDED)
        return;
    if (p->status == FWR_OK) {
        p->status = FWR_CANCELLED;
        snprintf(p->message, sizeof p->message, "the pipeline was aborted");
    }
    fwr_pipeline_cancel_all(p);
    fwr_executor_dispatch(p->executor);
}

void fwr_pipeline_abort(fwr_pipeline *p) {
    if (!p)
        return;
    fwr_executor_lock(p->executor);
    abort_pipeline(p);
    fwr_executor_unlock(p->executor);
}

const char *fwr_pipeline_error(fwr_pipeline *p) {
    if (!p)
        return fwr_last_error();

    fwr_executor_lock(p->executor);
    const char *message = p->status == FWR_OK ? "" : p->message;
    fwr_executor_unlock(p->executor);
    return message;
}

void fwr_pipeline_destroy(fwr_pipeline *p) {
    if (!p)
        return;

    const bool from_within = fwr_this_thread_pipeline() == p || fwr_this_thread_reports_on(p);
    fwr_executor_lock(p->executor);
    if (from_within)
        fwr_pipeline_set_error(p, NULL,
                               fwr_fail(FWR_ERR_DEADLOCK,
                                        "a stage or log tried to destroy its own pipeline; "
                                        "abort it there, and destroy it elsewhere"));
    abort_pipeline(p);
    while (!from_within && p->flow && (p->phase != FWR_PHASE_ENDED || p->references > 0))
        fwr_executor_sleep(p->executor, &p->changed, FWR_NEVER);
    fwr_executor_unlock(p->executor);
    if (from_within)
        return;

    set_in_driver(p, true);
    fwr_pipeline_free_resources(p);

    fwr_executor_lock(p->executor);
    while (p->references > 0)
        fwr_executor_sleep(p->executor, &p->changed, FWR_NEVER);
    TAILQ_REMOVE(&p->executor->pipelines, p, link);
    fwr_executor_unlock(p->executor);

    fwr_cond_destroy(&p->changed);
    fwr_device_release(p->device);
    free(p);
}
