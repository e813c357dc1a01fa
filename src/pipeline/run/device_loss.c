/* How a failure reaches those who depend on it: other pipelines of a device that is lost, and
 * whoever waits for a signal that will not come. */
#include "base/arith.h"
#include "pipeline/run/pipeline.h"
#include "pipeline/sync/timeline.h"

#include <stdio.h>
#include <string.h>

static void record_lost_signal(fwr_timeline *timeline, uint64_t value, fwr_status status,
                               const char *cause) {
    if (value <= timeline->counter.value)
        return;
    if (timeline->lost_value <= timeline->counter.value) {
        timeline->failure = status;
        snprintf(timeline->cause, sizeof timeline->cause, "%.1000s", cause);
    }
    timeline->lost_value = FWR_MAX(timeline->lost_value, value);
    timeline->device->executor->signals_lost = true;
}

void fwr_participant_lose_signals(const fwr_participant *participant, fwr_status status,
                                  const char *cause) {
    for (int i = 0; status >= FWR_ERR_USAGE && i < participant->signal_count; i++) {
        const fwr_sync_point *signal = &participant->signals[i];

        if (signal->counter)
            record_lost_signal(FWR_CONTAINER_OF(signal->counter, fwr_timeline, counter),
                               signal->value, status, cause);
    }
}

static bool is_unsatisfiable(const fwr_sync_point *wait) {
    const fwr_timeline *timeline = FWR_CONTAINER_OF(wait->counter, fwr_timeline, counter);

    return !fwr_wait_signaller(wait) &&
           (timeline->lost_value > timeline->counter.value || timeline->device->executor->lost);
}

fwr_status fwr_wait_status(const fwr_sync_point *wait) {
    if (!is_unsatisfiable(wait))
        return FWR_OK;

    const fwr_timeline *timeline = FWR_CONTAINER_OF(wait->counter, fwr_timeline, counter);
    const bool broken = timeline->lost_value > timeline->counter.value;
    return fwr_fail(broken ? timeline->failure : FWR_ERR_DEVICE,
                    "timeline \"%s\" will not reach %llu, since %s failed: %s", timeline->name,
                    (unsigned long long)wait->value, broken ? "its signaller" : "the device",
                    broken ? timeline->cause : timeline->device->executor->loss);
}

static const fwr_sync_point *unsatisfiable_wait(const fwr_participant *participant) {
    for (int i = 0; i < participant->wait_count; i++) {
        if (participant->waits[i].counter && is_unsatisfiable(&participant->waits[i]))
            return &participant->waits[i];
    }
    return NULL;
}

/* The message is another thread's business, so this one's stays as it is. */
static void fail_waiting_job(fwr_job *job, const fwr_sync_point *wait) {
    fwr_pipeline *p = job->flow->plan.user;
    char own[FWR_MESSAGE_SIZE];

    snprintf(own, sizeof own, "%s", fwr_last_error());
    const fwr_status status = fwr_wait_status(wait);
    fwr_set_error("job %lld cannot start: %s", (long long)job->number, fwr_last_error());
    fwr_pipeline_set_error(p, NULL, status);
    fwr_job_stop(job, FWR_OUTCOME_FAILED);
    fwr_pipeline_cancel_all(p);
    fwr_set_error("%s", own);
}

bool fwr_fail_unsatisfiable_waits(fwr_executor *executor) {
    const fwr_timeline *timeline;
    fwr_participant *participant;

    executor->signals_lost = executor->lost;
    TAILQ_FOREACH(timeline, &executor->timelines, link) {
        executor->signals_lost |= timeline->lost_value > timeline->counter.value;
    }

    TAILQ_FOREACH(participant, &executor->sched.participants, link) {
        const fwr_sync_point *wait = unsatisfiable_wait(participant);

        if (wait && participant->job) {
            fail_waiting_job(participant->job, wait);
            return true;
        }
        if (wait)
            ((fwr_external_waiter *)participant)->ready((fwr_external_waiter *)participant);
    }
    return false;
}

/* A kernel that crashes fails whichever call comes next, on any thread, and its own step never
 * completes. So the culprit is among the kernels that are on the device. */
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

/* With the lock. The driver's words are in fwr_last_error(). */
static void handle_device_loss(fwr_executor *executor) {
    char names[512] = "";
    fwr_pipeline *p;

    executor->lost = executor->signals_lost = true;
    TAILQ_FOREACH(p, &executor->pipelines, link) {
        if (p->flow)
            fail_running_kernels(p, names, sizeof names);
    }
    snprintf(executor->loss, sizeof executor->loss, "%s: %.400s",
             *names ? names : "work outside the pipelines", fwr_last_error());

    fwr_set_error("%s", executor->loss);
    TAILQ_FOREACH(p, &executor->pipelines, link) {
        /* One that only closes its files has no more need of the device. */
        if (p->flow && p->phase == FWR_PHASE_RUNNING) {
            fwr_pipeline_set_error(p, NULL, FWR_ERR_DEVICE);
            fwr_pipeline_cancel_all(p);
        }
    }
}

void fwr_executor_check_device(fwr_executor *executor) {
    fwr_device *device = executor->device;

    if (!device->ops->examine || device->ops->examine(device) == FWR_OK)
        return;
    fwr_executor_lock(executor);
    if (!executor->lost)
        handle_device_loss(executor);
    fwr_set_error("%s", executor->loss);
    fwr_executor_unlock(executor);
}
