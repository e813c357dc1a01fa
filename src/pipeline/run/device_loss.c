/* Fails every pipeline of a device that is lost, naming the kernels that were running. */
#include "pipeline/run/device_loss.h"

#include "pipeline/run/failure.h"
#include "pipeline/run/pipeline.h"

#include <stdio.h>
#include <string.h>

/* A kernel that crashes fails whichever driver call comes next, on any thread, and its own step
 * never completes. So the cause is one of the kernels that are running. */
static bool is_running_kernel(const fwr_task *task, const fwr_exec_node *node) {
    const fwr_stage_kind kind = node->last->stage->kind;

    return task->node == node && task->job &&
           (kind == FWR_STAGE_KERNEL || kind == FWR_STAGE_LAUNCH) &&
           (task->state == FWR_TASK_ON_DEVICE || task->state == FWR_TASK_ON_HOST);
}

/* Fails their jobs, and appends their names to `names`. */
static void fail_running_kernels(const fwr_pipeline *p, char *names, size_t size) {
    for (const fwr_exec_node *node = p->nodes; node < p->nodes + p->node_count; node++) {
        bool running = false;
        char name[256];

        for (int i = 0; node->runner && i < node->runner->channel_count * FWR_MAX_DEPTH; i++) {
            const fwr_task *task =
                &node->runner->channels[i / FWR_MAX_DEPTH].tasks[i % FWR_MAX_DEPTH];

            if (is_running_kernel(task, node)) {
                fwr_job_stop(task->job, FWR_OUTCOME_FAILED);
                running = true;
            }
        }
        fwr_exec_node_name(node, name, sizeof name);
        if (running)
            snprintf(names + strlen(names), size - strlen(names), "%s%s", *names ? " or " : "",
                     name);
    }
}

/* With the lock. The driver's message is in fwr_last_error(). */
static void handle_device_loss(fwr_executor *executor) {
    char names[512] = "";
    fwr_pipeline *p;

    executor->device_error.status = FWR_ERR_DEVICE;
    executor->signals_lost = true;
    TAILQ_FOREACH(p, &executor->pipelines, link) {
        if (p->flow)
            fail_running_kernels(p, names, sizeof names);
    }
    snprintf(executor->device_error.message, sizeof executor->device_error.message, "%s: %.400s",
             *names ? names : "work outside the pipelines", fwr_last_error());

    fwr_set_error("%s", executor->device_error.message);
    TAILQ_FOREACH(p, &executor->pipelines, link) {
        /* A pipeline that is only closing its files no longer needs the device. */
        if (p->flow && p->phase == FWR_PHASE_RUNNING) {
            fwr_pipeline_set_error(p, NULL, FWR_ERR_DEVICE);
            fwr_pipeline_cancel_all(p);
        }
    }
}

void fwr_executor_check_device(fwr_executor *executor) {
    fwr_device *device = executor->device;

    if (!device->ops->check_lost || device->ops->check_lost(device) == FWR_OK)
        return;
    fwr_executor_lock(executor);
    if (!fwr_executor_device_lost(executor))
        handle_device_loss(executor);
    fwr_set_error("%s", executor->device_error.message);
    fwr_executor_unlock(executor);
}
