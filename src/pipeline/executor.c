/* A device's scheduler under its lock, and the lanes that all its pipelines share. */
#include "pipeline/executor.h"

#include "base/error.h"
#include "base/os/clock.h"
#include "pipeline/pipeline.h"

#include <stdlib.h>

static fwr_status create_cpu_tracks(fwr_shell *shell) {
    /* Each kernel uses the whole team; a second way fills the cores that the first leaves idle. */
    const fwr_track_plan compute = {"compute", 2, 1, true, false, FWR_STAFF_THREAD_PER_WAY};
    const fwr_status status = fwr_track_create(shell, &compute, &shell->compute);

    shell->upload = shell->download = shell->compute;
    return status;
}

static fwr_status create_cuda_tracks(fwr_shell *shell) {
    /* Copy engines ignore priority and starve one stream for another, so everybody's copies go on
     * one stream per engine, in the scheduler's order. Two at a time leave the engine no gap. */
    const bool one_engine = shell->device->info.copy_engines < 2;
    const fwr_track_plan compute = {"compute", 4, 2, true, true, FWR_STAFF_DEVICE_THREAD};
    fwr_track_plan copy = {one_engine ? "copy" : "upload", 1, 2, false, true,
                           FWR_STAFF_DEVICE_THREAD};

    FWR_TRY(fwr_track_create(shell, &compute, &shell->compute));
    FWR_TRY(fwr_track_create(shell, &copy, &shell->upload));
    if (one_engine) {
        shell->download = shell->upload;
    } else {
        copy.name = "download";
        FWR_TRY(fwr_track_create(shell, &copy, &shell->download));
    }
    return fwr_device_clock_start(&shell->clock, shell->device);
}

fwr_status fwr_shell_create(fwr_device *device) {
    fwr_shell *shell = calloc(1, sizeof *shell);
    if (!shell)
        return fwr_out_of_memory();

    device->shell = shell;
    shell->device = device;
    fwr_mutex_init(&shell->lock);
    fwr_sched_init(&shell->sched);
    TAILQ_INIT(&shell->new_watches);
    TAILQ_INIT(&shell->pipelines);
    TAILQ_INIT(&shell->timelines);

    FWR_TRY(fwr_device_is_cuda(device) ? create_cuda_tracks(shell) : create_cpu_tracks(shell));
    FWR_TRY(fwr_worker_start(&shell->watchdog, shell, "watchdog", fwr_watchdog_main));
    return fwr_worker_start(&shell->device_thread, shell, "device", fwr_device_thread_main);
}

void fwr_shell_destroy(fwr_shell *shell) {
    if (!shell)
        return;

    fwr_worker_stop(&shell->device_thread);
    fwr_worker_stop(&shell->watchdog);
    fwr_device_clock_stop(&shell->clock);
    if (shell->download != shell->upload)
        fwr_track_destroy(shell->download);
    if (shell->upload != shell->compute)
        fwr_track_destroy(shell->upload);
    fwr_track_destroy(shell->compute);
    fwr_mutex_destroy(&shell->lock);
    free(shell);
}

void fwr_device_retain(fwr_device *device) {
    atomic_fetch_add(&device->references, 1);
}

void fwr_device_release(fwr_device *device) {
    if (atomic_fetch_sub(&device->references, 1) > 1)
        return;
    fwr_shell_destroy(device->shell);
    fwr_device_destroy(device);
}

static void obey(fwr_shell *shell) {
    fwr_command command;

    while (fwr_sched_next(&shell->sched, &command)) {
        switch (command.kind) {
        case FWR_COMMAND_START:
            fwr_task_start(command.node->plan.user, command.job, command.way, command.piece);
            break;
        case FWR_COMMAND_OFFERED:
            /* Its sink has been idle until now, not stuck. */
            if (command.branch->count == 1 && command.branch->sink)
                ((fwr_unit *)command.branch->sink->plan.user)->moved_at = shell->sched.now;
            break;
        case FWR_COMMAND_JOB_ENDED:
            fwr_pipeline_job_ended(command.flow->plan.user, command.job);
            break;
        case FWR_COMMAND_PARTY_READY:
            ((fwr_guest *)command.party)->ready((fwr_guest *)command.party);
            break;
        case FWR_COMMAND_FLOW_CHANGED:
            fwr_pipeline_changed(command.flow->plan.user);
            break;
        }
    }
}

void fwr_shell_pump(fwr_shell *shell) {
    do
        obey(shell);
    while (shell->signals_lost && fwr_shell_end_hopeless_waits(shell));

    if (shell->sched.next_deadline < shell->asleep_until)
        fwr_shell_rouse(shell);
}

static void catch_up(fwr_shell *shell) {
    const bool had_deadline = shell->sched.next_deadline != FWR_NEVER;

    fwr_sched_advance(&shell->sched, fwr_now());
    if (had_deadline)
        fwr_shell_pump(shell);
}

void fwr_shell_enter(fwr_shell *shell) {
    fwr_lock_briskly(&shell->lock);
    catch_up(shell);
}

void fwr_shell_leave(fwr_shell *shell) {
    fwr_shell_pump(shell);
    fwr_unlock(&shell->lock);
}

bool fwr_shell_sleep(fwr_shell *shell, fwr_cond *cond, int64_t deadline) {
    const bool in_time = fwr_cond_wait(cond, &shell->lock, deadline);

    catch_up(shell);
    return in_time;
}
