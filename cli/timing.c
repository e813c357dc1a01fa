/* Reads --sync and --offset, and reports the offsets that the library measures. */
#include "timing.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_OFFSET 86400 /* seconds */

static exit_status read_sync(const char *label, const char *text, void *target) {
    if (strcmp(text, "timestamps") != 0 && strcmp(text, "audio") != 0)
        return refuse_value(label, text, "timestamps or audio");
    *(bool *)target = strcmp(text, "audio") == 0;
    return EXIT_DONE;
}

static exit_status read_offset(const char *label, const char *text, void *target) {
    input_offsets *offsets = target;
    char *rest;
    const long number = strtol(text, &rest, 10);
    double seconds;

    if (rest == text || *rest != '=')
        return refuse_value(label, text, "N=SECONDS, such as 2=1.5 if input 2 began 1.5 s later");
    if (number < 2 || number > FWR_MAX_INPUTS)
        return report_usage("%s %s: inputs count from 1, and offsets from the first one's start; "
                            "the second input's is %s 2=SECONDS",
                            label, text, label);
    if (offsets->given[number - 1])
        return report_usage("%s is given twice for input %ld; keep one", label, number);

    TRY(read_signed_time(label, rest + 1, &seconds));
    if (fabs(seconds) > MAX_OFFSET)
        return refuse_value(label, text, "an offset of up to a day");
    offsets->given[number - 1] = true;
    offsets->seconds[number - 1] = seconds;
    return EXIT_DONE;
}

const option timing_options[] = {
    {"sync", "HOW",
     "timestamps (the default) takes the inputs to have\nbegun together; audio matches their audio "
     "tracks",
     read_sync, .offset = offsetof(timing, by_audio)},
    {"offset", "N=SECONDS",
     "input N, counted from 1, began this much after the\nfirst; negative if before; may be "
     "repeated",
     read_offset, .offset = offsetof(timing, offsets), .repeats = true},
    {0},
};

static exit_status sync_by_audio(fwr_camera *handle, int count) {
    fwr_camera_input_info *first = fwr_camera_input_info(.url = NULL);
    fwr_camera_input_info *input = fwr_camera_input_info(.url = NULL);
    char error[4096];

    const fwr_status status = fwr_camera_sync_audio(handle);
    snprintf(error, sizeof error, "%s", fwr_last_error());
    if (status == FWR_ERR_USAGE)
        return report_usage("--sync audio: %s (--offset N=SECONDS)", error);

    /* Offsets are measured in order, so a failure is that of the first unknown one. */
    TRY(report_call(fwr_camera_describe_input(handle, 0, first)));
    for (int i = 1; i < count; i++) {
        TRY(report_call(fwr_camera_describe_input(handle, i, input)));
        if (!input->offset_known)
            return report_failure("--sync audio: %s (--offset %d=SECONDS)", error, i + 1);
        if (input->offset_measured)
            report("by their audio, %s began %.3f s %s %s (--offset %d=%.3f)", input->url,
                   fabs(input->offset), input->offset < 0 ? "before" : "after", first->url, i + 1,
                   input->offset);
        if (input->offset_measured && input->drift != 0)
            report("the clock of %s is %.1f ppm %s than that of %s, which is corrected too",
                   input->url, fabs(input->drift) * 1e6, input->drift > 0 ? "slower" : "faster",
                   first->url);
    }
    if (count == 1)
        report("warning: --sync audio has no effect on a single input");
    return EXIT_DONE;
}

exit_status timing_apply(const timing *t, fwr_camera *handle, int count) {
    for (int i = 1; i < FWR_MAX_INPUTS; i++) {
        if (!t->offsets.given[i])
            continue;
        if (i >= count)
            return report_usage("--offset names input %d, but there %s only %d; they count from 1",
                                i + 1, count == 1 ? "is" : "are", count);
        if (fwr_camera_set_offset(handle, i, t->offsets.seconds[i]) != FWR_OK)
            return report_usage("%s", fwr_last_error());
    }
    return t->by_audio ? sync_by_audio(handle, count) : EXIT_DONE;
}
