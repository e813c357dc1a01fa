/* frameweir stitch: the footage of a rig's lenses in, a panorama out. */
#include "align.h"
#include "verbs.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct stitching {
    invocation invocation;
    panorama panorama;
    camera camera;
    alignment align;
} stitching;

static const option align_options[] = {
    {"align", "WHEN",
     "auto (the default) calibrates a dual fisheye on\nits first frames; off keeps the ideal "
     "geometry",
     read_alignment, .offset = offsetof(stitching, align)},
    {0},
};

static void print_help(const option_group *groups) {
    fputs("Usage: frameweir stitch (--rig RIG.pto | --dual-fisheye FOV) [INPUT]... -o OUTPUT\n"
          "Stitches videos or stills into a panorama or a flat view.\n"
          "\n"
          "Give an input for each lens, in the rig's order; lenses that share a file need it\n"
          "only once. Without inputs, the files that the rig names are taken from beside it.\n"
          "An input is a video, a still, a folder of numbered images, or - for Y4M; with\n"
          "--live also an address such as rtsp://..., or a camera such as /dev/video0.\n",
          stdout);
    options_print(groups);
    fputs("\n"
          "Examples:\n"
          "  frameweir stitch --dual-fisheye 193 camera.mp4 -o sphere.mp4\n"
          "  frameweir stitch --rig rig.pto front.mp4 back.mp4 -o sphere.mp4\n"
          "  frameweir stitch --rig rig.pto --sync audio left.mp4 right.mp4 -o sphere.mp4\n"
          "  frameweir stitch --rig rig.pto --size 7680x3840 --codec hevc -o 8k.mp4\n"
          "  frameweir stitch --rig rig.pto --start 1:30 --pitch -4 -o still.jpg\n",
          stdout);
}

static exit_status stitch(stitching *s) {
    panorama *p = &s->panorama;
    fwr_port *lenses[FWR_MAX_INPUTS], *stitched;

    TRY(camera_check_options(p));
    TRY(invocation_check_options(&s->invocation));
    TRY(camera_take_inputs(&s->camera, p, &s->invocation));

    TRY(invocation_open(&s->invocation));
    TRY(camera_add_decoders(&s->camera, &s->invocation, lenses));

    const char *const names[2] = {s->camera.footage[0],
                                  s->camera.inputs.count == 2 ? s->camera.footage[1] : NULL};
    TRY(panorama_make_rig(p, lenses, names));
    if (!p->rig_file && s->align == ALIGN_AUTO)
        align_lenses(&s->camera, p, &s->invocation, lenses);
    TRY(panorama_add(p, &s->invocation, lenses, &stitched));
    s->invocation.encoding.part.rig = p->rig;
    return invocation_run(&s->invocation, stitched);
}

exit_status verb_stitch(char **words) {
    stitching s = {0};
    option_group groups[] = {
        {"The camera", camera_options, .settings = &s.panorama},
        {"Its lenses", align_options, .settings = &s},
        {"Its timing", timing_options, .settings = &s.camera.timing},
        {"The panorama", panorama_options, .settings = &s.panorama},
        {"The job", invocation_options, .settings = &s.invocation},
        {"Its inputs", input_options, .settings = &s.invocation.sourcing},
        {"Its output", encoding_options, .settings = &s.invocation.encoding},
        {0},
    };

    if (options_ask_for_help(words)) {
        print_help(groups);
        return EXIT_DONE;
    }

    part_listen(&s.invocation.encoding.part, groups);

    exit_status status = options_read(groups, words, &s.invocation.sourcing.inputs.names);
    if (status == EXIT_DONE)
        status = stitch(&s);
    invocation_close(&s.invocation);
    fwr_rig_destroy(s.panorama.rig);
    return status;
}
