/* frameweir stitch: the footage of a rig's lenses in, a panorama out. */
#include "files.h"
#include "panorama.h"
#include "verbs.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct stitching {
    job job;
    panorama panorama;
    word_list inputs;

    int lens_count;
    const char *footage[FWR_MAX_INPUTS]; /* of each lens */
} stitching;

static const option rig_options[] = {
    {"rig", "RIG.pto", "a rig from Hugin, for footage of its shape", read_text,
     .offset = offsetof(panorama, rig_file)},
    {"dual-fisheye", "FOV",
     "two fisheyes back to back, of FOV degrees each:\nside by side in one input, or an input each",
     read_fov, .offset = offsetof(panorama, fov)},
    {0},
};

static void print_help(const option_group *groups) {
    fputs("Usage: frameweir stitch (--rig RIG.pto | --dual-fisheye FOV) [INPUT]... -o OUTPUT\n"
          "Stitches videos or stills into an equirectangular panorama.\n"
          "\n"
          "Give an input for each lens, in the rig's order; lenses that share a file need it\n"
          "only once. Without inputs, the files that the rig names are taken from beside it.\n"
          "An input is a video, a still, a folder of numbered images, or - for Y4M.\n",
          stdout);
    options_print(groups);
    fputs("\n"
          "Examples:\n"
          "  frameweir stitch --dual-fisheye 193 camera.mp4 -o sphere.mp4\n"
          "  frameweir stitch --rig rig.pto front.mp4 back.mp4 -o sphere.mp4\n"
          "  frameweir stitch --rig rig.pto --size 7680x3840 --codec hevc -o 8k.mp4\n"
          "  frameweir stitch --rig rig.pto --start 1:30 --pitch -4 -o still.jpg\n",
          stdout);
}

static const char *plural(int count) {
    return count == 1 ? "" : "s";
}

static exit_status take_dual_fisheye_inputs(stitching *s) {
    if (s->inputs.count < 1 || s->inputs.count > 2)
        return report_usage("--dual-fisheye got %d inputs; give one with the lenses side by side, "
                            "or one for each of the two lenses",
                            s->inputs.count);

    s->lens_count = 2;
    s->footage[0] = s->inputs.items[0];
    s->footage[1] = s->inputs.items[s->inputs.count - 1];
    return EXIT_DONE;
}

static exit_status take_named_file(stitching *s, int lens) {
    const panorama *p = &s->panorama;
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
    s->footage[lens] = path;
    return EXIT_DONE;
}

static exit_status refuse_input_count(const stitching *s, int files) {
    char fewer[64] = "";

    if (files < s->lens_count)
        snprintf(fewer, sizeof fewer, ", %d for the file%s that they share", files, plural(files));
    return report_usage("%s has %d lens%s, but got %d input%s; give %d in the rig's order%s, or "
                        "none to take the files that it names",
                        s->panorama.rig_file, s->lens_count, s->lens_count == 1 ? "" : "es",
                        s->inputs.count, plural(s->inputs.count), s->lens_count, fewer);
}

static exit_status take_rig_inputs(stitching *s) {
    int file_of_lens[FWR_MAX_INPUTS];
    const int files = panorama_number_files(&s->panorama, file_of_lens);

    s->lens_count = fwr_rig_lens_count(s->panorama.rig);
    for (int lens = 0; lens < s->lens_count; lens++) {
        if (s->inputs.count == 0)
            TRY(take_named_file(s, lens));
        else if (s->inputs.count == s->lens_count)
            s->footage[lens] = s->inputs.items[lens];
        else if (s->inputs.count == files)
            s->footage[lens] = s->inputs.items[file_of_lens[lens]];
        else
            return refuse_input_count(s, files);
    }
    return EXIT_DONE;
}

/* A file is decoded once, however many lenses it has and however its name is spelled. */
static exit_status add_lens(stitching *s, int lens, fwr_port **lenses) {
    for (int earlier = 0; earlier < lens; earlier++) {
        if (files_are_same(s->footage[earlier], s->footage[lens])) {
            lenses[lens] = lenses[earlier];
            return EXIT_DONE;
        }
    }
    return job_add_input(&s->job, s->footage[lens], &lenses[lens]);
}

static exit_status stitch(stitching *s) {
    panorama *p = &s->panorama;
    fwr_port *lenses[FWR_MAX_INPUTS], *stitched;

    if (p->rig_file && p->fov > 0)
        return report_usage("--rig and --dual-fisheye both describe the camera; keep one");
    if (!p->rig_file && p->fov == 0)
        return report_usage("the camera is not described; give --rig RIG.pto, or for two fisheyes "
                            "--dual-fisheye FOV, such as --dual-fisheye 193");
    TRY(job_check_options(&s->job));

    TRY(panorama_load(p, &s->job));
    TRY(p->rig ? take_rig_inputs(s) : take_dual_fisheye_inputs(s));
    for (int lens = 0; lens < s->lens_count; lens++)
        TRY(job_will_read(&s->job, s->footage[lens]));

    TRY(job_open(&s->job));
    for (int lens = 0; lens < s->lens_count; lens++)
        TRY(add_lens(s, lens, lenses));

    const char *const names[2] = {s->footage[0], s->inputs.count == 2 ? s->footage[1] : NULL};
    TRY(panorama_add(p, &s->job, lenses, names, &stitched));
    return job_run(&s->job, stitched);
}

exit_status verb_stitch(char **words) {
    stitching s = {0};
    option_group groups[] = {
        {"The camera", rig_options, .settings = &s.panorama},
        {"The panorama", panorama_options, .settings = &s.panorama},
        {"The job", job_options, .settings = &s.job},
        {0},
    };

    if (options_ask_for_help(words)) {
        print_help(groups);
        return EXIT_DONE;
    }

    exit_status status = options_read(groups, words, &s.inputs);
    if (status == EXIT_DONE)
        status = stitch(&s);
    job_close(&s.job);
    fwr_rig_destroy(s.panorama.rig);
    free(s.inputs.items);
    return status;
}
