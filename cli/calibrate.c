/* frameweir calibrate: inputs and an approximate rig in, a rig that fits the camera out. */
#include "camera.h"
#include "files.h"
#include "verbs.h"

#include <stdio.h>

typedef struct calibrate_state {
    invocation invocation;
    camera camera;
    fwr_rig *rig;
} calibrate_state;

#define FIELD(name) .offset = offsetof(invocation, name)

static const option calibrate_options[] = {
    {"output", "RIG.pto", "the rig to write; - is standard output", read_text, FIELD(output),
     .letter = 'o'},
    {"overwrite", NULL, "replace an existing file, though never an input", FIELD(overwrite)},
    {"start", "TIME", "sample from this time on, in seconds or [H:]M:S", read_time, FIELD(start)},
    {"duration", "TIME", "sample only this much", read_duration, FIELD(duration)},
    {"live", NULL, "take network URLs, pipes and cameras", FIELD(live)},
    {"frame-rate", "RATE", "of numbered images; default 30", read_frame_rate, FIELD(frame_rate)},
    {"verbose", NULL, "log more, for a bug report", FIELD(verbose)},
    {0},
};

static void print_help(const option_group *groups) {
    fputs("Usage: frameweir calibrate [--rig START.pto | --dual-fisheye FOV] INPUT... -o RIG.pto\n"
          "Measures a camera's lenses on a recording, and writes a rig for stitch and Hugin.\n"
          "\n"
          "The inputs are those of stitch. Six frames are taken from all along them. A scene\n"
          "with distant detail all around the camera gives the best rig.\n",
          stdout);
    options_print(groups);
    fputs("\n"
          "Examples:\n"
          "  frameweir calibrate --dual-fisheye 190 front.mp4 back.mp4 -o rig.pto\n"
          "  frameweir calibrate --rig template.pto camera.mp4 --start 0:20 -o rig.pto\n",
          stdout);
}

static exit_status calibrate(calibrate_state *c) {
    fwr_calibration *result = fwr_calibration(.points = 0);
    invocation *inv = &c->invocation;

    inv->log = report_log(inv->verbose);
    TRY(camera_check_options(&c->camera));
    if (!inv->output)
        return report_usage("there is no output; name one with -o, such as -o rig.pto");
    TRY(input_check_options(inv));
    TRY(camera_open(&c->camera, inv));
    TRY(files_check_writable(inv->output, fwr_writable_params(.inputs = inv->files_read.items,
                                                              .own_extension = ".pto",
                                                              .overwrite = inv->overwrite)));

    TRY(report_call(fwr_camera_calibrate(c->camera.handle, NULL, &c->rig, result)));
    TRY(report_call(fwr_rig_save(
        c->rig, fwr_rig_save_params(.path = inv->output, .files = camera_info(&c->camera).lens_urls,
                                    .log = inv->log, .overwrite = inv->overwrite))));
    report("wrote %s from %d frame%s, with %d lens circle%s and %d control points",
           fwr_path_is_standard(inv->output) ? "the rig" : inv->output, result->frames,
           result->frames == 1 ? "" : "s", result->circles, result->circles == 1 ? "" : "s",
           result->points);
    report("median error: %.2f px before, %.2f px after", result->error_before,
           result->error_after);
    return EXIT_DONE;
}

exit_status verb_calibrate(char **words) {
    calibrate_state c = {0};
    option_group groups[] = {
        {"The camera", camera_options, .settings = &c.camera},
        {"Its timing", timing_options, .settings = &c.camera.timing},
        {"The job", calibrate_options, .settings = &c.invocation},
        {"Its inputs", input_options, .settings = &c.invocation.input_settings},
        {0},
    };

    if (options_ask_for_help(words)) {
        print_help(groups);
        return EXIT_DONE;
    }

    exit_status status = options_read(groups, words, &c.invocation.input_settings.inputs.names);
    if (status == EXIT_DONE)
        status = calibrate(&c);
    invocation_close(&c.invocation);
    fwr_rig_destroy(c.rig);
    fwr_camera_close(c.camera.handle);
    return status;
}
