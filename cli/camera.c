/* Shares the inputs out among the lenses. */
#include "camera.h"

#include "files.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

const option camera_options[] = {
    {"rig", "RIG.pto", "a rig from Hugin, for footage of its shape", read_text,
     .offset = offsetof(panorama, rig_file)},
    {"dual-fisheye", "FOV",
     "two fisheyes back to back, of FOV degrees each:\nside by side in one input, or an input each",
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
        return report_usage("--dual-fisheye got %d inputs; give one with the lenses side by side, "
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
    if (!files_may_read(path))
        return report_failure("%s, line %d: cannot open %s: %s; put that file beside the rig, or "
                              "name the inputs on the command line",
                              p->rig_file, info->line, path, strerror(errno));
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

static exit_status take_rig_inputs(camera *c, const panorama *p) {
    int file_of_lens[FWR_MAX_INPUTS];
    const int files = panorama_number_files(p, file_of_lens);

    c->lens_count = fwr_rig_lens_count(p->rig);
    for (int lens = 0; lens < c->lens_count; lens++) {
        if (c->inputs.count == 0)
            TRY(take_named_file(c, p, lens));
        else if (c->inputs.count == c->lens_count)
            c->footage[lens] = c->inputs.items[lens];
        else if (c->inputs.count == files)
            c->footage[lens] = c->inputs.items[file_of_lens[lens]];
        else
            return refuse_input_count(c, p, files);
    }
    return EXIT_DONE;
}

exit_status camera_take_inputs(camera *c, panorama *p, job *j) {
    TRY(panorama_load(p, j));
    TRY(p->rig ? take_rig_inputs(c, p) : take_dual_fisheye_inputs(c));
    for (int lens = 0; lens < c->lens_count; lens++)
        TRY(job_will_read(j, c->footage[lens]));
    return EXIT_DONE;
}
