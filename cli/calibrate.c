/* frameweir calibrate: footage and a rough rig in, a rig that fits the camera out. */
#include "files.h"
#include "snapshots.h"
#include "verbs.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Frames apart, in a stream whose length is unknown. */
#define STREAM_STRIDE 10

typedef struct calibrating {
    invocation invocation;
    panorama panorama;
    camera camera;
    snapshots snapshots;
    fwr_rig *rig;
} calibrating;

#define FIELD(name) .offset = offsetof(invocation, name)

static const option calibrate_options[] = {
    {"output", "RIG.pto", "the rig to write; - is standard output", read_text, FIELD(output),
     .letter = 'o'},
    {"overwrite", NULL, "replace an existing file, though never an input", FIELD(overwrite)},
    {"start", "TIME", "look from this time on, in seconds or [H:]M:S", read_time, FIELD(start)},
    {"duration", "TIME", "look at only this much", read_duration, FIELD(duration)},
    {"live", NULL, "take network addresses, pipes and cameras", FIELD(live)},
    {"frame-rate", "RATE", "of numbered images; default 30", read_frame_rate, FIELD(frame_rate)},
    {"verbose", NULL, "say more, for a bug report", FIELD(verbose)},
    {0},
};

static void print_help(const option_group *groups) {
    fputs("Usage: frameweir calibrate (--rig START.pto | --dual-fisheye FOV) INPUT... -o RIG.pto\n"
          "Measures a camera's lenses on its footage, and writes a rig for stitch and Hugin.\n"
          "\n"
          "The inputs are those of stitch. Six frames are taken from all along them. Footage\n"
          "with distant detail all around the camera gives the best rig.\n",
          stdout);
    options_print(groups);
    fputs("\n"
          "Examples:\n"
          "  frameweir calibrate --dual-fisheye 190 front.mp4 back.mp4 -o rig.pto\n"
          "  frameweir calibrate --rig template.pto camera.mp4 --start 0:20 -o rig.pto\n",
          stdout);
}

static exit_status take(calibrating *c, const fwr_log *log, stretch wanted) {
    const fwr_status status =
        snapshots_take(&c->snapshots, &c->camera, &c->invocation, log, wanted);

    return report_status(status, c->snapshots.error);
}

/* Frames that are far apart show different things in the overlaps. */
static exit_status take_snapshots(calibrating *c) {
    const invocation *inv = &c->invocation;
    const snapshots *s = &c->snapshots;

    if (snapshots_use_up(&c->camera, inv))
        return take(c, &inv->log,
                    (stretch){inv->start, inv->duration, MAX_SNAPSHOTS, STREAM_STRIDE});

    TRY(take(c, &inv->log, (stretch){inv->start, inv->duration, 1, 1}));
    const int64_t frames = s->frames_left;
    const int count = frames < MAX_SNAPSHOTS ? (int)frames : MAX_SNAPSHOTS;
    const double period = (double)s->frame_rate.den / s->frame_rate.num;

    /* Another input may end sooner, or be damaged further on; the frames so far then do. */
    for (int i = 1; i < count; i++) {
        const int64_t frame = i * frames / count;
        const stretch one = {inv->start + ((double)frame - 0.25) * period, 0, 1, 1};

        if (snapshots_take(&c->snapshots, &c->camera, inv, NULL, one) != FWR_OK)
            break;
    }
    return EXIT_DONE;
}

static exit_status make_dual_fisheye(calibrating *c) {
    const fwr_image *images = c->snapshots.images;
    const picture_size sizes[2] = {{images[0].width, images[0].height},
                                   {images[1].width, images[1].height}};
    const char *const names[2] = {c->camera.footage[0],
                                  c->camera.inputs.count == 2 ? c->camera.footage[1] : NULL};

    return panorama_make_dual_fisheye(&c->panorama, sizes, images[0].data[0] == images[1].data[0],
                                      names);
}

static exit_status calibrate(calibrating *c) {
    fwr_calibration *result = fwr_calibration(.points = 0);
    invocation *inv = &c->invocation;

    inv->log = report_log(inv->verbose);
    TRY(camera_check_options(&c->panorama));
    if (!inv->output)
        return report_usage("there is no output; name one with -o, such as -o rig.pto");
    TRY(input_check_options(inv));
    TRY(camera_take_inputs(&c->camera, &c->panorama, inv));
    TRY(files_check_not_implied("-o", inv->output, ".pto", &inv->files_read));
    TRY(files_check_target("-o", inv->output, &inv->files_read, inv->overwrite));

    TRY(take_snapshots(c));
    if (!c->panorama.rig)
        TRY(make_dual_fisheye(c));

    const int frames = c->snapshots.frames;
    if (fwr_rig_calibrate(fwr_calibrate_params(.rig = c->panorama.rig,
                                               .images = c->snapshots.images, .frames = frames,
                                               .log = inv->log),
                          &c->rig, result) != FWR_OK)
        return report_failure("cannot calibrate on %s: %s", c->camera.footage[0], fwr_last_error());

    TRY(report_call(
        fwr_rig_save(c->rig, fwr_rig_save_params(.path = inv->output, .files = c->camera.footage,
                                                 .log = inv->log, .overwrite = inv->overwrite))));
    report("wrote %s from %d frame%s, with %d lens circle%s and %d control points",
           fwr_path_is_standard(inv->output) ? "the rig" : inv->output, frames,
           frames == 1 ? "" : "s", result->circles, result->circles == 1 ? "" : "s",
           result->points);
    report("median error: %.2f px before, %.2f px after", result->error_before,
           result->error_after);
    return EXIT_DONE;
}

exit_status verb_calibrate(char **words) {
    calibrating c = {0};
    option_group groups[] = {
        {"The camera", camera_options, .settings = &c.panorama},
        {"Its timing", timing_options, .settings = &c.camera.timing},
        {"The job", calibrate_options, .settings = &c.invocation},
        {"Its inputs", input_options, .settings = &c.invocation.sourcing},
        {0},
    };

    if (options_ask_for_help(words)) {
        print_help(groups);
        return EXIT_DONE;
    }

    exit_status status = options_read(groups, words, &c.invocation.sourcing.inputs.names);
    if (status == EXIT_DONE)
        status = calibrate(&c);
    snapshots_free(&c.snapshots);
    invocation_close(&c.invocation);
    fwr_rig_destroy(c.rig);
    fwr_rig_destroy(c.panorama.rig);
    return status;
}
