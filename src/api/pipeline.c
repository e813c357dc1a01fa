/* The public functions that create, start and end a pipeline. */
#include "api/graph.h"
#include "api/job.h"
#include "api/photographs.h"
#include "base/error.h"
#include "base/os/clock.h"
#include "base/params.h"
#include "pipeline/build/setup.h"
#include "pipeline/run/lifecycle.h"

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
    return fwr_setup_create(device, &params);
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

    fwr_graph_record_error(p, status);
    return status;
}

fwr_status fwr_pipeline_start(fwr_pipeline *p) {
    FWR_TRY(fwr_graph_check(p, NULL, 0));
    fwr_graph_separate_photographs(p);

    const fwr_status status = fwr_setup_start(p);
    fwr_graph_record_error(p, status);
    return status;
}

void fwr_pipeline_stop(fwr_pipeline *p) {
    if (p)
        fwr_lifecycle_stop(p);
}

static fwr_status wait_or_finish(fwr_pipeline *p, fwr_timeout timeout, bool finish) {
    return p ? fwr_lifecycle_wait(p, fwr_deadline(timeout), finish) : fwr_graph_check(p, NULL, 0);
}

fwr_status fwr_pipeline_wait(fwr_pipeline *p, fwr_timeout timeout) {
    return wait_or_finish(p, timeout, false);
}

fwr_status fwr_pipeline_finish(fwr_pipeline *p, fwr_timeout timeout) {
    return wait_or_finish(p, timeout, true);
}

void fwr_pipeline_abort(fwr_pipeline *p) {
    if (p)
        fwr_lifecycle_abort(p);
}

const char *fwr_pipeline_error(fwr_pipeline *p) {
    return p ? fwr_lifecycle_error(p) : fwr_last_error();
}

void fwr_pipeline_destroy(fwr_pipeline *p) {
    if (p)
        fwr_setup_destroy(p);
}
