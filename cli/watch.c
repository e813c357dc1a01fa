/* The wait for a pipeline's end. A first signal finishes the file, and a second abandons it. */
#include "watch.h"

#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* Signals within one tick count as one, since `timeout` and its kin send each twice. */
#define TICK FWR_MS(100)

/* For closing the file after the second signal. */
#define LAST_WAIT FWR_SECONDS(1)

static atomic_int pending_signal;

static void note_signal(int number) {
    pending_signal = number;
}

static void catch_signals(void) {
    const struct sigaction action = {.sa_handler = note_signal, .sa_flags = SA_RESTART};
    struct sigaction hangup;

    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);

    /* Under nohup it is ignored, and must stay so. */
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
        sigaction(SIGHUP, &action, NULL);
}

static double now(void) {
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static int64_t delivered(fwr_pipeline *pipeline, const fwr_port *sink) {
    fwr_counts *counts = fwr_counts(.delivered = 0);

    fwr_pipeline_counts(pipeline, sink, counts);
    return counts->delivered;
}

static exit_status abandon(fwr_pipeline *pipeline, const char *output) {
    fwr_pipeline_abort(pipeline);
    report_progress_end();
    report("stopped at once; %s is incomplete", output);

    /* Destroying the pipeline would wait for whatever holds it up. */
    if (fwr_pipeline_wait(pipeline, LAST_WAIT) == FWR_TIMEOUT)
        _exit(EXIT_FAILED);
    return EXIT_FAILED;
}

exit_status watch_pipeline(fwr_pipeline *pipeline, const fwr_port *sink, const char *output,
                           bool *started) {
    fwr_port_info *video = fwr_port_info(.frame_count = 0);
    const double began = now();
    int stopped_by = 0;

    if (strcmp(output, "-") == 0)
        output = "standard output";
    fwr_port_describe(sink, video);

    /* Until here a signal may simply kill the process, since no file has been touched. */
    catch_signals();
    fwr_status status = fwr_pipeline_start(pipeline);
    *started = status == FWR_OK;

    while (*started && (status = fwr_pipeline_wait(pipeline, TICK)) == FWR_TIMEOUT) {
        const int number = atomic_exchange(&pending_signal, 0);

        if (number && stopped_by)
            return abandon(pipeline, output);
        if (number) {
            stopped_by = number;
            fwr_pipeline_stop(pipeline);
            report("finishing %s; press Ctrl-C %sto stop at once", output,
                   number == SIGINT ? "again " : "");
        }
        report_progress(delivered(pipeline, sink), video->frame_count, now() - began);
    }
    report_progress_end();
    TRY(report_status(status, fwr_pipeline_error(pipeline)));

    const long long frames = delivered(pipeline, sink);
    const double seconds = now() - began;
    if (frames == 0)
        return report_failure("no frame reached %s; %s", output,
                              stopped_by ? "the job was stopped before the first"
                                         : "check --start and --duration against the input");
    report("wrote %s (%dx%d); processed %lld frame%s in %.2f s, %.1f frames/s", output,
           video->width, video->height, frames, frames == 1 ? "" : "s", seconds,
           (double)frames / seconds);

    /* Ctrl-C is how a person ends a recording. A batch system that ends one must not see success.
     */
    if (stopped_by && stopped_by != SIGINT)
        return report_failure("%s: %s ends before its input does", strsignal(stopped_by), output);
    return EXIT_DONE;
}
