/* Opens a job's pipeline, runs it, and writes its reports. */
#include "job.h"

#include "files.h"
#include "signals.h"
#include "watch.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define FIELD(name) .offset = offsetof(job, name)

const option job_options[] = {
    {"overwrite", NULL, "replace existing files, though never an input", FIELD(overwrite)},
    {"start", "TIME", "skip to this time, in seconds or [H:]M:S", read_time, FIELD(start)},
    {"duration", "TIME", "take only this much", read_duration, FIELD(duration)},
    {"live", NULL,
     "take and send streams as they come: network\n"
     "addresses, pipes and cameras; a file plays in\nreal time",
     FIELD(live)},
    {"frame-rate", "RATE", "of numbered images; default 30", read_frame_rate, FIELD(frame_rate)},
    {"device", "NAME", "auto (the default), cpu, cuda or cuda:N", read_device, FIELD(choice)},
    {"memory", "AMOUNT", "the most that frames may take on the device,\nsuch as 512M or 2G",
     read_budget, FIELD(memory)},
    {"copy-engines", "N", "order copies as for a card with N copy engines", read_engines,
     FIELD(copy_engines)},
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

exit_status job_check_options(job *j) {
    j->log = report_log(j->verbose);
    signals_allow_questions();
    TRY(input_check_options(j));

    TRY(output_check_options(j));
    if (j->trace && files_is_standard(j->trace))
        return refuse_value("--trace", j->trace, "the name of a file");

    TRY(output_check_distinct(j, "--stats", j->stats));
    TRY(output_check_distinct(j, "--trace", j->trace));
    return files_check_distinct("--stats", j->stats, "--trace", j->trace);
}

exit_status job_will_read(job *j, const char *path) {
    if (fwr_is_address(path) && access(path, F_OK) != 0) {
        char shown[1024];

        snprintf(shown, sizeof shown, "%s", path);
        fwr_redact(shown, sizeof shown, true);
        return report_failure("%s is a network address; %sdownload it, and name the file", shown,
                              j->live ? "" : "add --live for a stream, or ");
    }
    if (files_may_read(path))
        return read_word("an input's name", path, &j->files_read);
    return report_failure("cannot open %s: %s; check its %s", path, strerror(errno),
                          errno == EACCES ? "permissions" : "name and folder");
}

/* A part that is taken up again finds its own earlier reports. */
static bool may_replace_reports(const job *j) {
    return j->overwrite || j->encoding.part.resumes;
}

static exit_status check_report(const job *j, const char *label, const char *path) {
    if (!path)
        return EXIT_DONE;
    TRY(files_check_not_implied(label, path, ".json", &j->files_read));
    return files_check_target(label, path, &j->files_read, may_replace_reports(j));
}

exit_status job_open(job *j) {
    TRY(output_check_targets(j));
    TRY(check_report(j, "--stats", j->stats));
    TRY(check_report(j, "--trace", j->trace));

    const fwr_status status =
        fwr_device_open(fwr_device_params(.kind = j->choice.kind, .index = j->choice.index,
                                          .copy_engines = j->copy_engines, .log = j->log),
                        &j->device);
    if (status != FWR_OK)
        return report_failure("%s; 'frameweir info' lists the devices, and --device cpu needs no "
                              "GPU",
                              fwr_last_error());

    j->pipeline = fwr_pipeline_create(
        j->device, fwr_pipeline_params(.memory = j->memory, .trace = j->trace != NULL,
                                       .stall_after = j->stall_after));
    return j->pipeline ? EXIT_DONE : report_failure("%s", fwr_last_error());
}

exit_status job_check_port(const job *j, const fwr_port *port) {
    if (port)
        return EXIT_DONE;

    /* A pipeline that failed to build starts nothing, and gives the status of that failure. */
    const fwr_status status = fwr_pipeline_start(j->pipeline);
    return report_status(status, fwr_pipeline_error(j->pipeline));
}

exit_status job_add_input(job *j, fwr_decoder_params *params, fwr_port **port) {
    input_complete(j, params);
    params->frame_rate = j->frame_rate;
    params->in_parts = j->encoding.part.count > 0;
    if (!params->follow) {
        params->start = j->start;
        params->duration = j->duration;
    }
    *port = fwr_add_decoder(j->pipeline, params);
    TRY(job_check_port(j, *port));

    fwr_port_info *video = fwr_port_info(.width = 0);
    TRY(report_call(fwr_port_describe(*port, video)));

    const fwr_rational own = video->frame_rate, asked = j->frame_rate;
    if (!params->follow && (int64_t)own.num * asked.den != (int64_t)asked.num * own.den)
        report("warning: %s keeps its own %.5g frames/s; --frame-rate is for numbered images",
               params->url, (double)own.num / own.den);
    return EXIT_DONE;
}

static FILE *open_stats(const job *j) {
    struct stat info;

    if (files_is_standard(j->stats))
        return stdout;

    /* A file may have taken the name while the job ran. */
    const bool special = stat(j->stats, &info) == 0 && !S_ISREG(info.st_mode);
    return fopen(j->stats, may_replace_reports(j) || special ? "w" : "wx");
}

static exit_status write_stats(const job *j) {
    char *text = fwr_pipeline_stats(j->pipeline);
    if (!text)
        return report_failure("%s", fwr_last_error());

    FILE *file = open_stats(j);
    bool written = file && fprintf(file, "%s\n", text) >= 0;
    if (file && file != stdout)
        written &= fclose(file) == 0;
    if (!written)
        report("cannot write %s: %s", j->stats, strerror(errno));
    fwr_free(text);
    return written ? EXIT_DONE : EXIT_FAILED;
}

static exit_status write_reports(const job *j) {
    const exit_status status = j->stats ? write_stats(j) : EXIT_DONE;

    if (j->trace)
        TRY(report_call(fwr_pipeline_write_trace(j->pipeline, j->trace)));
    return status;
}

exit_status job_run(job *j, fwr_port *source) {
    TRY(output_add(j, source));

    bool started;
    const exit_status ran = watch_pipeline(j->pipeline, &j->encoding, &started);

    /* The reports matter most when the job failed, but a failed start leaves no file. Nor does a
     * part that ended before its first frame, whose reports would be in the next try's way. */
    const bool vanished = j->encoding.part.count && access(j->encoding.main->url, F_OK) != 0;
    const exit_status reported = started && !vanished ? write_reports(j) : EXIT_DONE;
    return ran != EXIT_DONE ? ran : reported;
}

void job_close(job *j) {
    fwr_pipeline_destroy(j->pipeline);
    fwr_device_close(j->device);
    input_free(&j->sourcing);
    output_free(&j->encoding);
    free(j->files_read.items);
}
