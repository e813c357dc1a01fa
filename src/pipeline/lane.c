/* The streams, fences and worker threads behind a lane. */
#include "base/error.h"
#include "base/os/clock.h"
#include "pipeline/executor.h"

#include <stdlib.h>

void *fwr_worker_main(void *arg) {
    fwr_worker *worker = arg;
    fwr_shell *shell = worker->shell;

    /* If this fails, so does the first device call of a chore, which has somebody to tell. */
    shell->device->ops->bind_thread(shell->device);

    for (;;) {
        fwr_lock(&shell->lock);
        while (TAILQ_EMPTY(&worker->chores) && !worker->closing)
            fwr_cond_wait(&worker->wake, &shell->lock, FWR_NEVER);

        fwr_chore *chore = TAILQ_FIRST(&worker->chores);
        if (chore)
            TAILQ_REMOVE(&worker->chores, chore, link);
        fwr_unlock(&shell->lock);

        if (!chore)
            return NULL;
        chore->run(chore);
    }
}

fwr_status fwr_worker_start(fwr_worker *worker, fwr_shell *shell, const char *name,
                            void *(*main)(void *)) {
    worker->shell = shell;
    TAILQ_INIT(&worker->chores);
    fwr_cond_init(&worker->wake);
    return fwr_thread_start(&worker->thread, name, main, worker);
}

void fwr_worker_stop(fwr_worker *worker) {
    if (!worker->shell)
        return;

    fwr_lock(&worker->shell->lock);
    worker->closing = true;
    fwr_wake_one(&worker->wake);
    fwr_unlock(&worker->shell->lock);

    fwr_thread_join(&worker->thread);
    fwr_cond_destroy(&worker->wake);
    *worker = (fwr_worker){0};
}

void fwr_worker_give(fwr_worker *worker, fwr_chore *chore) {
    TAILQ_INSERT_TAIL(&worker->chores, chore, link);
    if (worker == &worker->shell->device_thread)
        fwr_shell_rouse(worker->shell);
    else
        fwr_wake_one(&worker->wake);
}

static fwr_status create_stream(fwr_device *device, fwr_way *way, bool urgent) {
    FWR_TRY(device->ops->stream_create(device, urgent, &way->stream));

    for (int i = 0; i < FWR_MAX_DEPTH; i++) {
        fwr_task *task = &way->tasks[i];

        FWR_TRY(device->ops->fence_create(device, FWR_FENCE_POLLED, &task->fence));
        FWR_TRY(device->ops->fence_create(device, FWR_FENCE_TIMED, &task->timed_begin));
        FWR_TRY(device->ops->fence_create(device, FWR_FENCE_TIMED, &task->timed_end));
    }
    return FWR_OK;
}

static void destroy_stream(fwr_device *device, fwr_way *way) {
    for (int i = 0; i < FWR_MAX_DEPTH; i++) {
        fwr_fence *fences[] = {way->tasks[i].fence, way->tasks[i].timed_begin,
                               way->tasks[i].timed_end};

        for (int f = 0; f < 3 && fences[f]; f++)
            device->ops->fence_destroy(device, fences[f]);
    }
    if (way->stream)
        device->ops->stream_destroy(device, way->stream);
}

fwr_status fwr_track_create(fwr_shell *shell, const fwr_track_plan *plan, fwr_track **result) {
    fwr_track *track = calloc(1, sizeof *track);
    if (!track)
        return fwr_out_of_memory();

    *result = track;
    fwr_lane_init(&track->lane, plan->ways, plan->depth, plan->urgent_way);
    track->name = plan->name;
    track->shell = shell;
    track->way_count = plan->ways + plan->urgent_way;

    for (int i = 0; i < track->way_count; i++) {
        fwr_way *way = &track->ways[i];

        way->number = i;
        for (int t = 0; t < FWR_MAX_DEPTH; t++)
            way->tasks[t].way = way;
        if (plan->streams)
            FWR_TRY(create_stream(shell->device, way, i == plan->ways));

        if (plan->staffing == FWR_STAFF_DEVICE_THREAD) {
            way->worker = &shell->device_thread;
        } else if (plan->staffing == FWR_STAFF_ONE_THREAD && i > 0) {
            way->worker = &track->workers[0];
        } else {
            way->worker = &track->workers[i];
            FWR_TRY(fwr_worker_start(way->worker, shell, plan->name, fwr_worker_main));
        }
    }
    return FWR_OK;
}

void fwr_track_destroy(fwr_track *track) {
    if (!track)
        return;
    for (int i = 0; i < track->way_count; i++)
        fwr_worker_stop(&track->workers[i]);
    for (int i = 0; i < track->way_count; i++)
        destroy_stream(track->shell->device, &track->ways[i]);
    free(track);
}
