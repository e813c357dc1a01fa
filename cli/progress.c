/* Waits for a pipeline to end. A first signal drains it and completes the file; a second aborts it.
 */
#include "progress.h"

#include "base/os/clock.h"
#include "base/os/process.h"
#include "base/os/signals.h"

#include <stdio.h>

double progress_now(void) {
    return 1e-9 * (double)fwr_now();
}

static fwr_counts counts_of(fwr_pipeline *pipeline, const output_spec *o) {
    fwr_counts *counts = fwr_counts(.delivered = 0);

    fwr_pipeline_counts(pipeline, o->sink, counts);
    return *counts;
}

/* Ctrl-C is how a person ends a recording, but it leaves a job over files undone. */
static bool is_interrupted(const output_settings *e, fwr_signal signal) {
    return signal == FWR_SIGNAL_INTERRUPT && !e->open_ended;
}

static exit_status stopped_status(const output_settings *e, fwr_signal signal) {
    return is_interrupted(e, signal) ? EXIT_INTERRUPTED : EXIT_FAILED;
}

static exit_status abort_pipeline(fwr_pipeline *pipeline, const char *name, exit_status status) {
    fwr_pipeline_abort(pipeline);
    report_progress_end();
    report("stopped at once; %s is incomplete", name);

    /* Destroying the pipeline would wait for whatever blocks it. */
    if (fwr_pipeline_wait(pipeline, PROGRESS_ABORT_TIMEOUT) == FWR_TIMEOUT)
        fwr_process_exit_now(status);
    return status;
}

static void report_waits(fwr_pipeline *pipeline) {
    char *text = fwr_pipeline_explain(pipeline);

    report("%s", text ? text : fwr_last_error());
    fwr_free(text);
}

/* The frames after a single still, and a part's pre-roll, are not reported as dropped. */
static void report_result(fwr_pipeline *pipeline, const output_spec *o, bool undone,
                          double seconds) {
    const fwr_counts counts = counts_of(pipeline, o);
    const long long frames = counts.delivered;
    fwr_port_info *video = fwr_port_info(.width = 0);
    char dropped[64] = "";

    if (o->is_gpx) {
        report("wrote %s", o->name);
        return;
    }
    fwr_port_describe(o->sink, video);
    if (o->drop != FWR_DROP_NEVER || ((o->optional || o->live) && counts.dropped))
        snprintf(dropped, sizeof dropped, "; dropped %lld", (long long)counts.dropped);
    report("%s %s (%dx%d); processed %lld frame%s in %.2f s, %.1f frames/s%s",
           fwr_is_address(o->url) ? "sent to"
           : undone               ? "stopped writing"
                                  : "wrote",
           o->name, video->width, video->height, frames, frames == 1 ? "" : "s", seconds,
           (double)frames / seconds, dropped);
}

static exit_status report_results(fwr_pipeline *pipeline, const output_settings *e, bool undone,
                                  double seconds) {
    exit_status status = EXIT_DONE;

    for (const output_spec *o = e->outputs; o < e->outputs + e->count; o++) {
        if (counts_of(pipeline, o).delivered)
            report_result(pipeline, o, undone, seconds);
        if (fwr_encoder_status(o->sink) != FWR_OK)
            status = report_failure("%s", fwr_last_error());
    }
    return status;
}

static exit_status run_to_end(fwr_pipeline *pipeline, const output_settings *e, bool *started) {
    fwr_port_info *video = fwr_port_info(.frame_count = 0);
    const char *name = e->main->name;
    const double began = progress_now();
    fwr_signal stopped_by = FWR_SIGNAL_NONE;

    fwr_port_describe(e->main->sink, video);

    /* A batch runs it to its end, and has the progress line and the signals. */
    fwr_status status =
        e->recording ? fwr_recording_run(e->recording, pipeline) : fwr_pipeline_start(pipeline);
    *started = status == FWR_OK;

    while (*started && (status = fwr_pipeline_wait(pipeline, PROGRESS_TICK)) == FWR_TIMEOUT) {
        const fwr_signal received = fwr_signal_take();

        if (received && stopped_by)
            return abort_pipeline(pipeline, name, stopped_status(e, received));
        if (received) {
            stopped_by = received;
            fwr_pipeline_stop(pipeline);
            report("finishing %s; press Ctrl-C %sto stop at once", name,
                   received == FWR_SIGNAL_INTERRUPT ? "again " : "");
        }
        if (fwr_status_request_take())
            report_waits(pipeline);
        report_progress(counts_of(pipeline, e->main).delivered, video->frame_count,
                        progress_now() - began);
    }
    report_progress_end();
    TRY(report_status(status, e->recording ? fwr_last_error() : fwr_pipeline_error(pipeline)));

    /* A signal to a process group also ends the program that feeds us, which looks like the end of
     * the input. */
    if (!stopped_by && e->open_ended)
        stopped_by = fwr_signal_take();

    if (e->part.count && !fwr_part_is_finished(e->main->sink)) {
        report("%s is unfinished, as the job was stopped; run it again", name);
        return stopped_status(e, stopped_by);
    }
    if (counts_of(pipeline, e->main).delivered == 0 &&
        fwr_encoder_status(e->main->sink) == FWR_OK) {
        report("no frame reached %s; %s", name,
               stopped_by ? "the job was stopped before the first"
                          : "check --start and --duration against the input");
        return stopped_status(e, stopped_by);
    }

    /* A batch system that ends a job, even a recording, must not see success. */
    const bool undone = stopped_by && !e->part.count &&
                        (stopped_by != FWR_SIGNAL_INTERRUPT || is_interrupted(e, stopped_by));
    TRY(report_results(pipeline, e, undone && !e->open_ended, progress_now() - began));
    if (undone) {
        report("%s: the output for %s ends before its input does", fwr_signal_text(stopped_by),
               name);
        return stopped_status(e, stopped_by);
    }
    return EXIT_DONE;
}

exit_status progress_run(fwr_pipeline *pipeline, const output_settings *e, bool *started) {
    *started = false;
    if (fwr_part_is_finished(e->main->sink)) {
        report("%s is part %d of %d already; remove it to have it done again", e->main->name,
               e->part.number, e->part.count);
        return EXIT_DONE;
    }

    if (e->recording)
        return run_to_end(pipeline, e, started);

    /* Before and after, a signal may simply kill the process, since no output is open. */
    fwr_signals_catch();
    const exit_status status = run_to_end(pipeline, e, started);
    fwr_signals_restore();
    return status;
}
