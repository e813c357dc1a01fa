/* What `stitch` and `run` share: a pipeline from files to a file, and the options of both ends. */
#ifndef CLI_INVOCATION_H
#define CLI_INVOCATION_H

#include "input.h"
#include "output.h"

/* Starts zeroed. A verb reads its options into it, checks them and its targets, calls
 * invocation_open(), adds its inputs and stages, and calls invocation_run(); and invocation_close()
 * in any case. */
typedef struct invocation {
    const char *output, *stats, *trace;
    input_settings input_settings;
    output_settings encoding;
    device_choice choice;
    double start, duration;
    fwr_rational frame_rate;
    fwr_timeout stall_after;
    size_t memory;
    int copy_engines, jobs;
    bool live, overwrite, verbose;

    word_list files_read; /* see invocation_will_read() */

    fwr_log log;
    fwr_device *device; /* a batch lends one */
    fwr_pipeline *pipeline;
    fwr_reserved_file *stats_file, *trace_file; /* from the start of the job until written */
} invocation;

extern const option invocation_options[];

/* Fails if the options that were read are inconsistent. */
exit_status invocation_check_options(invocation *inv);

/* Records a file that nothing may overwrite, and fails if it is plainly unreadable. `path` must
 * last as long as the invocation. */
exit_status invocation_will_read(invocation *inv, const char *path);

/* Fails if a file could not be written, or would replace what it must not. */
exit_status invocation_check_targets(const invocation *inv);

/* Opens the device that suits `workload` and the outputs, and makes an empty pipeline. */
exit_status invocation_open(invocation *inv, fwr_workload workload);

/* Fails, with the pipeline's message, if a stage could not be added. */
exit_status invocation_check_port(const invocation *inv, const fwr_port *port);

/* Encodes `source` to the output, shows progress, handles Ctrl-C and writes the reports. */
exit_status invocation_run(invocation *inv, fwr_port *source);

void invocation_close(invocation *inv);

#endif
