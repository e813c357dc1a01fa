/* frameweir stitch: the inputs of a camera's lenses in, a panorama out. */
#include "batch.h"
#include "camera.h"
#include "panorama.h"
#include "verbs.h"

#include <stdio.h>

typedef struct stitch_state {
    invocation invocation;
    panorama panorama;
    camera camera;
} stitch_state;

static void print_help(const option_group *groups) {
    fputs("Usage: frameweir stitch [--rig RIG.pto | --dual-fisheye FOV] [INPUT]... -o OUTPUT\n"
          "Stitches videos or stills into a panorama or a flat view.\n"
          "\n"
          "For Insta360, GoPro MAX and Fusion, DJI Osmo 360, Ricoh Theta and Samsung Gear 360,\n"
          "name one of the camera's files. Any other two fisheyes, or a finished sphere, need\n"
          "no option either. Other cameras need --rig.\n"
          "\n"
          "Give an input for each lens, in the rig's order; lenses that share a file need it\n"
          "only once. Without inputs, the files that the rig names are taken from beside it.\n"
          "An input is a video, a still, a folder of numbered images, or - for Y4M; with\n"
          "--live also a URL such as rtsp://..., or a camera such as /dev/video0.\n"
          "\n"
          "With {name} in the output, the inputs are any number of files and folders, and each\n"
          "recording among them gets an output of its own. What is done already is skipped.\n",
          stdout);
    options_print(groups);
    fputs("\n"
          "Examples:\n"
          "  frameweir stitch VID_20270101_120000_00_001.insv -o sphere.mp4\n"
          "  frameweir stitch /media/card -o 'spheres/{name}.mp4'\n"
          "  frameweir stitch --dual-fisheye 193 camera.mp4 -o sphere.mp4\n"
          "  frameweir stitch --rig rig.pto front.mp4 back.mp4 -o sphere.mp4\n"
          "  frameweir stitch --rig rig.pto --sync audio left.mp4 right.mp4 -o sphere.mp4\n"
          "  frameweir stitch --rig rig.pto --size 7680x3840 --codec hevc -o 8k.mp4\n"
          "  frameweir stitch --rig rig.pto --start 1:30 --pitch -4 -o still.jpg\n",
          stdout);
}

static exit_status stitch(stitch_state *s) {
    invocation *inv = &s->invocation;
    fwr_port *stitched = NULL;

    TRY(camera_check_options(&s->camera));
    if (s->panorama.gyro && s->panorama.stabilize == FWR_STABILIZE_OFF)
        return report_usage("--stabilize off has no use for --gyro; keep one");
    TRY(invocation_check_options(inv));
    TRY(panorama_take_views(&s->panorama, inv));
    TRY(camera_open(&s->camera, inv));
    TRY(panorama_will_read(&s->panorama, inv));
    TRY(invocation_check_targets(inv));

    if (s->panorama.align == FWR_ALIGN_AUTO)
        fwr_camera_start_align(s->camera.handle);
    TRY(invocation_open(inv,
                        *fwr_workload(.camera = s->camera.handle, .width = s->panorama.size.width,
                                      .height = s->panorama.size.height)));
    TRY(panorama_add(&s->panorama, s->camera.handle, inv, &stitched));

    const fwr_camera_info info = camera_info(&s->camera);
    TRY(input_check_frame_rate(inv, info.lens_urls[0], stitched));
    inv->encoding.part.rig = info.rig;
    return invocation_run(inv, stitched);
}

static exit_status read_and_stitch(char **words, const batch_item *item) {
    static const batch_verb verb = {read_and_stitch, .each_lens = false};
    stitch_state s = {0};
    option_group groups[] = {
        {"The camera", camera_options, .settings = &s.camera},
        {"Its lenses", align_options, .settings = &s.panorama},
        {"Its timing", timing_options, .settings = &s.camera.timing},
        {"Its motion", motion_options, .settings = &s.panorama},
        {"The panorama", panorama_options, .settings = &s.panorama},
        {"Its editing", editing_options, .settings = &s.panorama},
        {"The job", invocation_options, .settings = &s.invocation},
        {"Its inputs", input_options, .settings = &s.invocation.input_settings},
        {"Its frames and GPS track", sampling_options, .settings = &s.invocation.input_settings},
        {"Its output", output_options, .settings = &s.invocation.encoding},
        {0},
    };

    if (options_ask_for_help(words)) {
        print_help(groups);
        return EXIT_DONE;
    }

    part_record_options(&s.invocation.encoding.part, groups);

    exit_status status = options_read(groups, words, &s.invocation.input_settings.inputs.names);
    if (status == EXIT_DONE)
        status = batch_prepare(item, &s.invocation);
    if (status == EXIT_DONE)
        status =
            batch_is_asked_for(&s.invocation) ? batch_run(&verb, words, &s.invocation) : stitch(&s);
    invocation_close(&s.invocation);
    fwr_camera_close(s.camera.handle);
    return status;
}

exit_status verb_stitch(char **words) {
    return read_and_stitch(words, NULL);
}
