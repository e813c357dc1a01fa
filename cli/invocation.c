/* Opens an invocation's pipeline, runs it, and writes its reports. */
#include "invocation.h"

#include "base/os/process.h"
#include "base/os/signals.h"
#include "files.h"
#include "progress.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FIELD(name) .offset = offsetof(invocation, name)

const option invocation_options[] = {
    {"overwrite", NULL, "replace existing files, though never an input", FIELD(overwrite)},
    {"start", "TIME", "skip to this time, in seconds or [H:]M:S", read_time, FIELD(start)},
    {"duration", "TIME", "take only this much", read_duration, FIELD(duration)},
    {"live", NULL,
     "read and send live streams: URLs, pipes and\n"
     "cameras; a file plays in real time",
     FIELD(live)},
    {"frame-rate", "RATE", "of an image sequence; default 30", read_frame_rate, FIELD(frame_rate)},
    {"device", "NAME", "auto (the default), cpu, cuda or cuda:N", read_device, FIELD(choice)},
    {"memory", "AMOUNT", "the most that frames may take on the device,\nsuch as 512M or 2G",
     read_budget, FIELD(memory)},
    {"copy-engines", "N", "order copies as for a GPU with N copy engines", read_engines,
     FIELD(copy_engines)},
    {"jobs", "N",
     "with {name} in the output: recordings at a time on\neach device; default 2, or more for "
     "photographs",
     read_jobs, FIELD(jobs)},
    {"stats", "FILE.json",
     "write counts, each lane's load and the\nbottleneck; - is standard output", read_text,
     FIELD(stats)},
    {"trace", "FILE.json", "write a timeline that Perfetto opens", read_text, FIELD(trace)},
    {"stall-after", "TIME",
     "say who waits for what when nothing has moved\nthis long; default 10, or never", read_timeout,
     FIELD(stall_after)},
    {"verbose", NULL, "say more, for a bug report", FIELD(verbose)},
    {0},
};

exit_status invocation_check_options(invocation *inv) {
    inv->log = report_log(inv->verbose);
    fwr_status_request_catch();
    TRY(input_check_options(inv));

    TRY(output_check_options(inv));
    if (inv->trace && fwr_path_is_standard(inv->trace))
        return refuse_value("--trace", inv->trace, "the name of a file");

    TRY(output_check_distinct(inv, "--stats", inv->stats));
    TRY(output_check_distinct(inv, "--trace", inv->trace));
    return files_check_distinct("--stats", inv->stats, "--trace", inv->trace);
}

exit_status invocation_will_read(invocation *inv, const char *path) {
    if (fwr_is_address(path) && !fwr_path_exists(path)) {
        char shown[1024];

        snprintf(shown, sizeof shown, "%s", path);
        fwr_redact(shown, sizeof shown, true);
        return report_failure("%s is a URL; %sdownload it, and name the file", shown,
                              inv->live ? "" : "add --live for a stream, or ");
    }

    const fwr_os_error error = files_read_error(path);
    if (!error)
        return read_word("an input's name", path, &inv->files_read);
    return report_failure("cannot open %s: %s; check its %s", path, fwr_os_error_text(error),
                          error == FWR_OS_ACCESS_DENIED ? "permissions" : "name and folder");
}

/* A part that is retried finds its own earlier reports. */
static bool may_replace_reports(const invocation *inv) {
    return inv->overwrite || inv->encoding.part.resumes;
}

static fwr_writable_params report_params(const invocation *inv) {
    return *fwr_writable_params(.inputs = inv->files_read.items, .own_extension = ".json",
                                .overwrite = may_replace_reports(inv), .pipeline = inv->pipeline);
}

static exit_status check_reports(const invocation *inv) {
    const fwr_writable_params params = report_params(inv);

    TRY(files_check_writable(inv->stats, &params));
    return files_check_writable(inv->trace, &params);
}

exit_status invocation_check_targets(const invocation *inv) {
    TRY(output_check_targets(inv));
    return check_reports(inv);
}

exit_status invocation_open(invocation *inv, fwr_workload workload) {
    encoder_list encoders;
    const picture_size size =
        output_largest_size(&inv->encoding, (picture_size){workload.width, workload.height});

    workload.encoders = output_list_encoders(&inv->encoding, &encoders);
    workload.width = size.width;
    workload.height = size.height;

    const fwr_status status =
        inv->encoding.recording
            ? FWR_OK
            : fwr_device_open_for(
                  fwr_device_params(.kind = inv->choice.kind, .index = inv->choice.index,
                                    .copy_engines = inv->copy_engines, .log = inv->log),
                  &workload, &inv->device);
    if (status != FWR_OK)
        return report_failure("%s; 'frameweir info' lists the devices, and --device cpu needs no "
                              "GPU",
                              fwr_last_error());

    inv->pipeline = fwr_pipeline_create(
        inv->device, fwr_pipeline_params(.memory = inv->memory, .trace = inv->trace != NULL,
                                         .log = inv->log, .stall_after = inv->stall_after));
    return inv->pipeline ? EXIT_DONE : report_failure("%s", fwr_last_error());
}

exit_status invocation_check_port(const invocation *inv, const fwr_port *port) {
    if (port)
        return EXIT_DONE;

    /* A pipeline that failed to build starts nothing, and gives the status of that failure. */
    const fwr_status status = fwr_pipeline_start(inv->pipeline);
    return report_status(status, fwr_pipeline_error(inv->pipeline));
}

static exit_status reserve_reports(invocation *inv) {
    const fwr_writable_params params = report_params(inv);

    /* Only now are all files of a folder, a pattern or a playlist known. */
    TRY(check_reports(inv));
    if (inv->stats && !fwr_path_is_standard(inv->stats))
        TRY(report_call(fwr_file_reserve(inv->stats, &params, &inv->stats_file)));
    return inv->trace ? report_call(fwr_file_reserve(inv->trace, &params, &inv->trace_file))
                      : EXIT_DONE;
}

/* Frees `text`, which is NULL after a failure. With no file, it goes to standard output. */
static exit_status write_report(fwr_reserved_file **file, char *text) {
    exit_status status = EXIT_DONE;

    if (!text)
        return report_failure("%s", fwr_last_error());

    if (*file) {
        size_t length = strlen(text);

        if (text[length - 1] != '\n')
            text[length++] = '\n';
        status = report_call(fwr_file_commit(*file, text, length));
        *file = NULL;
    } else {
        puts(text);
    }
    fwr_free(text);
    return status;
}

static exit_status write_reports(invocation *inv) {
    const exit_status status =
        inv->stats ? write_report(&inv->stats_file, fwr_pipeline_stats(inv->pipeline)) : EXIT_DONE;

    if (inv->trace)
        TRY(write_report(&inv->trace_file, fwr_pipeline_trace(inv->pipeline)));
    return status;
}

exit_status invocation_run(invocation *inv, fwr_port *source) {
    TRY(reserve_reports(inv));
    TRY(output_add(inv, source));

    bool started;
    const exit_status ran = progress_run(inv->pipeline, &inv->encoding, &started);

    /* The reports matter most when the run failed, but a failed start leaves no file. Nor does a
     * part that ended before its first frame, whose reports would block the next attempt. */
    const bool vanished = inv->encoding.part.count && !fwr_path_exists(inv->encoding.main->url);
    const exit_status reported = started && !vanished ? write_reports(inv) : EXIT_DONE;

    TRY(ran);
    TRY(reported);
    if (fwr_pipeline_input_status(inv->pipeline) == FWR_OK)
        return EXIT_DONE;
    report("%s", fwr_last_error());
    return EXIT_DAMAGED_INPUT;
}

void invocation_close(invocation *inv) {
    fwr_file_discard(inv->stats_file);
    fwr_file_discard(inv->trace_file);
    if (inv->encoding.recording)
        inv->device = NULL;
    if (!fwr_process_is_inspected())
        fwr_device_abandon(inv->device);
    fwr_pipeline_destroy(inv->pipeline);
    fwr_device_close(inv->device);
    input_free(&inv->input_settings);
    output_free(&inv->encoding);
    free(inv->files_read.items);
}
