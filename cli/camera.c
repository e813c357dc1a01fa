/* Shares the inputs out among the lenses. */
#include "camera.h"

#include "files.h"

#include <stdio.h>
#include <string.h>

const option camera_options[] = {
    {"rig", "RIG.pto", "a rig from Hugin, for footage of its shape", read_text,
     .offset = offsetof(panorama, rig_file)},
    {"dual-fisheye", "FOV",
     "two fisheyes back to back, of FOV degrees each:\nside by side, one above the other, "
     "in two tracks\nof one input, or in an input each",
     read_fov, .offset = offsetof(panorama, fov)},
    {0},
};

exit_status camera_check_options(const panorama *p) {
    if (p->rig_file && p->fov > 0)
        return report_usage("--rig and --dual-fisheye both describe the camera; keep one");
    if (!p->rig_file && p->fov == 0)
        return report_usage("the camera is not described; give --rig RIG.pto, or for two fisheyes "
                            "--dual-fisheye FOV, such as --dual-fisheye 193");
    return EXIT_DONE;
}

static const char *plural(int count) {
    return count == 1 ? "" : "s";
}

static exit_status take_dual_fisheye_inputs(camera *c) {
    if (c->inputs.count < 1 || c->inputs.count > 2)
        return report_usage("--dual-fisheye got %d inputs; give one with both lenses, "
                            "or one for each of the two lenses",
                            c->inputs.count);

    c->lens_count = 2;
    c->footage[0] = c->inputs.items[0];
    c->footage[1] = c->inputs.items[c->inputs.count - 1];
    return EXIT_DONE;
}

static exit_status take_named_file(camera *c, const panorama *p, int lens) {
    const char *path = fwr_rig_lens_file(p->rig, lens);
    fwr_rig_info *info = fwr_rig_info(.line = 0);

    TRY(report_call(fwr_rig_describe(p->rig, lens, info)));
    if (!path)
        return report_usage("%s, line %d: image %d names no file; name the inputs after the rig, "
                            "one for each lens",
                            p->rig_file, info->line, lens + 1);
    if (fwr_is_address(path) || fwr_path_is_pipe(path))
        return report_failure("%s, line %d: %s is no file, and a rig may name only files; name the "
                              "inputs on the command line",
                              p->rig_file, info->line, path);

    const fwr_os_error error = files_read_error(path);
    if (error)
        return report_failure("%s, line %d: cannot open %s: %s; put that file beside the rig, or "
                              "name the inputs on the command line",
                              p->rig_file, info->line, path, fwr_os_error_text(error));
    c->footage[lens] = path;
    return EXIT_DONE;
}

static exit_status refuse_input_count(const camera *c, const panorama *p, int files) {
    char fewer[64] = "";

    if (files < c->lens_count)
        snprintf(fewer, sizeof fewer, ", %d for the file%s that they share", files, plural(files));
    return report_usage("%s has %d lens%s, but got %d input%s; give %d in the rig's order%s, or "
                        "none to take the files that it names",
                        p->rig_file, c->lens_count, c->lens_count == 1 ? "" : "es", c->inputs.count,
                        plural(c->inputs.count), c->lens_count, fewer);
}

static bool has_track_for_each_lens(const camera *c) {
    fwr_file_info *info = fwr_file_info(.tracks = 0);

    return c->inputs.count == 1 && !fwr_path_is_pipe(c->inputs.items[0]) &&
           fwr_file_describe(c->inputs.items[0], info) == FWR_OK && info->tracks == c->lens_count;
}

static exit_status take_rig_inputs(camera *c, const panorama *p) {
    int file_of_lens[FWR_MAX_INPUTS];
    const int files = panorama_number_files(p, file_of_lens);

    c->lens_count = fwr_rig_lens_count(p->rig);
    const bool in_tracks = files > 1 && has_track_for_each_lens(c);
    for (int lens = 0; lens < c->lens_count; lens++) {
        if (c->inputs.count == 0)
            TRY(take_named_file(c, p, lens));
        else if (c->inputs.count == c->lens_count)
            c->footage[lens] = c->inputs.items[lens];
        else if (c->inputs.count == files)
            c->footage[lens] = c->inputs.items[file_of_lens[lens]];
        else if (in_tracks)
            c->footage[lens] = c->inputs.items[0];
        else
            return refuse_input_count(c, p, files);
    }
    return EXIT_DONE;
}

exit_status camera_take_inputs(camera *c, panorama *p, invocation *inv) {
    c->inputs = inv->sourcing.inputs.names;
    TRY(panorama_load(p, inv));
    TRY(p->rig ? take_rig_inputs(c, p) : take_dual_fisheye_inputs(c));
    for (int lens = 0; lens < c->lens_count; lens++)
        TRY(input_will_read(inv, c->footage[lens]));
    for (int lens = 0; inv->live && c->timing.by_sound && lens < c->lens_count; lens++)
        if (input_is_stream(inv, c->footage[lens]))
            return report_usage("--sync audio needs files; live streams are paired as they arrive, "
                                "and --offset N=SECONDS corrects that");
    return timing_find(&c->timing, &c->inputs, c->footage, c->lens_count, c->began);
}

int camera_first_sharer(const camera *c, int lens) {
    int first = 0;

    while (first < lens && !fwr_paths_are_same(c->footage[first], c->footage[lens]))
        first++;
    return first;
}

int camera_track(const camera *c, int lens, const fwr_port *first) {
    fwr_file_info *video = fwr_file_info(.width = 0);
    int sharers = 0, earlier = 0;

    for (int other = 0; other < c->lens_count; other++) {
        const bool shares = fwr_paths_are_same(c->footage[other], c->footage[lens]);

        sharers += shares;
        earlier += shares && other < lens;
    }
    if (fwr_decoder_describe(first, video) != FWR_OK || sharers != video->tracks)
        return 0;
    return sharers == 2 && panorama_is_two_squares(video->width, video->height) ? 0 : earlier;
}

/* A track is decoded once, however many lenses it has and however its file's name is spelled. */
static exit_status add_decoder(const camera *c, invocation *inv, int lens, fwr_port **lenses) {
    const char *name = c->footage[lens];
    const int first = camera_first_sharer(c, lens);
    const int track = first < lens ? camera_track(c, lens, lenses[first]) : 0;

    if (first < lens && !track) {
        lenses[lens] = lenses[first];
        return EXIT_DONE;
    }
    return invocation_add_input(inv,
                                fwr_decoder_params(.url = name, .follow = lens ? lenses[0] : NULL,
                                                   .offset = c->began[lens], .track = track,
                                                   .steady = inv->live),
                                &lenses[lens]);
}

static void say_tracks(const camera *c, fwr_port *const *lenses, int lens) {
    fwr_file_info *video = fwr_file_info(.width = 0);
    bool split = false;

    if (fwr_decoder_describe(lenses[lens], video) != FWR_OK || video->tracks < 2 ||
        camera_first_sharer(c, lens) < lens)
        return;
    for (int later = lens + 1; later < c->lens_count; later++)
        split |= camera_first_sharer(c, later) == lens && lenses[later] != lenses[lens];
    report("%s has %d video tracks; %s", c->footage[lens], video->tracks,
           split ? "taking a lens from each" : "taking only the first");
}

exit_status camera_add_decoders(const camera *c, invocation *inv, fwr_port **lenses) {
    for (int lens = 0; lens < c->lens_count; lens++)
        TRY(add_decoder(c, inv, lens, lenses));
    for (int lens = 0; lens < c->lens_count; lens++)
        say_tracks(c, lenses, lens);
    return EXIT_DONE;
}
