/* Records the signals that a failure has lost, and fails the waits that depended on them. */
#include "pipeline/sync/wait_error.h"

#include "base/arith.h"
#include "pipeline/run/failure.h"
#include "pipeline/run/pipeline.h"
#include "pipeline/sync/timeline_internal.h"

#include <stdio.h>

fwr_status fwr_timeline_timeout_error(const fwr_timeline *timeline, uint64_t value) {
    return fwr_fail(
        FWR_TIMEOUT, "timed out waiting for timeline \"%s\" to reach %llu; it is at %llu",
        timeline->name, (unsigned long long)value, (unsigned long long)timeline->counter.value);
}

static void record_lost_signal(fwr_timeline *timeline, uint64_t value, fwr_status status,
                               const char *cause) {
    if (value <= timeline->counter.value)
        return;
    if (timeline->lost_value <= timeline->counter.value) {
        timeline->error.status = status;
        snprintf(timeline->error.message, sizeof timeline->error.message, "%s", cause);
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

    return !fwr_wait_signaller(wait) && (timeline->lost_value > timeline->counter.value ||
                                         fwr_executor_device_lost(timeline->device->executor));
}

fwr_status fwr_wait_status(const fwr_sync_point *wait) {
    if (!is_unsatisfiable(wait))
        return FWR_OK;

    const fwr_timeline *timeline = FWR_CONTAINER_OF(wait->counter, fwr_timeline, counter);
    const bool signal_lost = timeline->lost_value > timeline->counter.value;
    return fwr_fail(signal_lost ? timeline->error.status : FWR_ERR_DEVICE,
                    "timeline \"%s\" will not reach %llu, since %s failed: %s", timeline->name,
                    (unsigned long long)wait->value, signal_lost ? "its signaller" : "the device",
                    signal_lost ? timeline->error.message
                                : timeline->device->executor->device_error.message);
}

static const fwr_sync_point *unsatisfiable_wait(const fwr_participant *participant) {
    for (int i = 0; i < participant->wait_count; i++) {
        if (participant->waits[i].counter && is_unsatisfiable(&participant->waits[i]))
            return &participant->waits[i];
    }
    return NULL;
}

/* The failure belongs to another thread's call, so this thread's fwr_last_error() is restored. */
static void fail_waiting_job(fwr_job *job, const fwr_sync_point *wait) {
    fwr_pipeline *p = job->flow->plan.user;
    char saved[FWR_MESSAGE_SIZE];

    snprintf(saved, sizeof saved, "%s", fwr_last_error());
    const fwr_status status = fwr_wait_status(wait);
    fwr_set_error("job %lld cannot start: %s", fwr_job_id_of(job), fwr_last_error());
    fwr_pipeline_set_error(p, NULL, status);
    fwr_job_stop(job, FWR_OUTCOME_FAILED);
    fwr_pipeline_cancel_all(p);
    fwr_set_error("%s", saved);
}

bool fwr_fail_unsatisfiable_waits(fwr_executor *executor) {
    const fwr_timeline *timeline;
    fwr_participant *participant;

    executor->signals_lost = fwr_executor_device_lost(executor);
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
