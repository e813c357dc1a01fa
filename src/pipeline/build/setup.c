/* Creates a pipeline, takes it through planning, sizing and preparation, and destroys it. */
#include "pipeline/build/setup.h"

#include "base/os/clock.h"
#include "pipeline/buffer/buffer.h"
#include "pipeline/build/plan.h"
#include "pipeline/build/prepare.h"
#include "pipeline/build/sizing.h"
#include "pipeline/report/watchdog.h"
#include "pipeline/run/device_loss.h"
#include "pipeline/run/failure.h"
#include "pipeline/run/pipeline.h"
#include "pipeline/run/reentrancy.h"

#include <stdlib.h>

#define DEFAULT_STALL FWR_SECONDS(10)

fwr_pipeline *fwr_setup_create(fwr_device *device, const fwr_pipeline_params *params) {
    if (fwr_device_check_process(device) != FWR_OK)
        return NULL;

    fwr_pipeline *p = calloc(1, sizeof *p);
    if (!p) {
        (void)fwr_out_of_memory();
        return NULL;
    }

    fwr_device_retain(device);
    p->device = device;
    p->executor = device->executor;
    p->params = *params;
    if (!params->log.write)
        p->params.log = device->log;
    p->params.stall_after = params->stall_after ? params->stall_after : DEFAULT_STALL;
    fwr_cond_init(&p->changed);
    TAILQ_INIT(&p->dependencies);

    fwr_executor_lock(p->executor);
    TAILQ_INSERT_TAIL(&p->executor->pipelines, p, link);
    fwr_executor_unlock(p->executor);
    return p;
}

/* Starting and freeing may block in the driver behind any work on the GPU, which is a stall too. */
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

fwr_status fwr_setup_start(fwr_pipeline *p) {
    set_in_driver(p, true);
    const fwr_status status = start(p);
    set_in_driver(p, false);
    if (status != FWR_OK)
        fwr_executor_check_device(p->executor);
    return status;
}

void fwr_setup_destroy(fwr_pipeline *p) {
    if (fwr_device_is_inherited(p->device))
        return;

    const bool reentrant = fwr_this_thread_pipeline() == p || fwr_this_thread_reports_on(p);
    fwr_executor_lock(p->executor);
    if (reentrant)
        fwr_pipeline_set_error(p, NULL,
                               fwr_fail(FWR_ERR_DEADLOCK,
                                        "a stage or log tried to destroy its own pipeline; "
                                        "abort it there, and destroy it elsewhere"));
    fwr_pipeline_abort_locked(p);
    while (!reentrant && p->flow && (p->phase != FWR_PHASE_ENDED || p->references > 0))
        fwr_executor_sleep(p->executor, &p->changed, FWR_NEVER);
    if (!reentrant)
        fwr_buffers_detach(p);
    fwr_executor_unlock(p->executor);
    if (reentrant)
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
