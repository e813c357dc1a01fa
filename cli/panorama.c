/* Turns the stitcher's settings into a rig and a stage. */
#include "panorama.h"

#include <stdlib.h>
#include <string.h>

#define FIELD(name) .offset = offsetof(panorama, name)

const option panorama_options[] = {
    {"size", "WxH", "default: the rig's; for a dual fisheye, twice\none lens's width, at 2:1",
     read_size, FIELD(size)},
    {"blend", "NAME",
     "multiband (the default) avoids near objects;\n"
     "feather fades between lenses;\n"
     "none takes the best lens",
     read_blend, FIELD(blend)},
    {"exposure", "MODE",
     "auto (the default) evens out the lenses' light;\noff applies only the rig's", read_exposure,
     FIELD(exposure)},
    {"yaw", "DEGREES", "turn the view to the right", read_angle, FIELD(yaw)},
    {"pitch", "DEGREES", "then tilt it up", read_angle, FIELD(pitch)},
    {"roll", "DEGREES", "then roll it clockwise", read_angle, FIELD(roll)},
    {"projection", "NAME",
     "equirect (the default) or cubemap for a sphere;\nrectilinear or stereographic for a flat "
     "view",
     read_projection, FIELD(projection)},
    {"fov", "DEGREES", "across the picture; default: 90 if rectilinear,\n270 if stereographic",
     read_view_fov, FIELD(view_fov)},
    {"interpolation", "NAME", "linear (the default), or cubic, which is sharper",
     read_interpolation, FIELD(interpolation)},
    {0},
};

exit_status panorama_load(panorama *p, invocation *inv) {
    if (!p->rig_file)
        return EXIT_DONE;
    TRY(report_call(fwr_rig_load(p->rig_file, &inv->log, &p->rig)));
    return invocation_will_read(inv, p->rig_file);
}

int panorama_number_files(const panorama *p, int file_of_lens[FWR_MAX_INPUTS]) {
    int count = 0;

    for (int lens = 0; lens < fwr_rig_lens_count(p->rig); lens++) {
        const char *own = fwr_rig_lens_file(p->rig, lens);

        file_of_lens[lens] = count;
        for (int earlier = 0; own && earlier < lens; earlier++) {
            const char *theirs = fwr_rig_lens_file(p->rig, earlier);

            if (theirs && strcmp(own, theirs) == 0)
                file_of_lens[lens] = file_of_lens[earlier];
        }
        count += file_of_lens[lens] == count;
    }
    return count;
}

bool panorama_is_two_squares(int width, int height) {
    return abs(width - 2 * height) <= 2 || abs(height - 2 * width) <= 2;
}

exit_status panorama_make_dual_fisheye(panorama *p, const picture_size sizes[2], bool one_file,
                                       const char *const names[2]) {
    const picture_size *video = &sizes[0], *second = &sizes[1];
    const char *name = names[0];

    if (video->width != second->width || video->height != second->height)
        return report_failure(
            "%s is %dx%d, but %s is %dx%d; give two lenses of one size, or use --rig", name,
            video->width, video->height, names[1], second->width, second->height);

    /* A file with both lenses may be named for each, as it may with a rig. */
    const bool shared =
        one_file && (!names[1] || panorama_is_two_squares(video->width, video->height));
    if (fwr_rig_dual_fisheye(fwr_dual_fisheye_params(.fov = p->fov, .width = video->width,
                                                     .height = video->height,
                                                     .images = shared ? 1 : 2),
                             &p->rig) != FWR_OK)
        return report_failure("%s: %s", name, fwr_last_error());

    if (shared && video->height > video->width)
        report("%s is %dx%d, so its lenses are one above the other", name, video->width,
               video->height);
    if (!shared && video->width != video->height) {
        const int side = video->width < video->height ? video->width : video->height;

        report("%s is %dx%d, so the %g degrees span the %dx%d square in its middle", name,
               video->width, video->height, p->fov, side, side);
    }
    if (p->fov < 180)
        report("warning: two lenses of %g degrees leave a black gap between them", p->fov);
    return EXIT_DONE;
}

exit_status panorama_make_rig(panorama *p, fwr_port *const *lenses, const char *const names[2]) {
    picture_size sizes[2];

    if (p->rig)
        return EXIT_DONE;
    for (int i = 0; i < 2; i++) {
        fwr_port_info *video = fwr_port_info(.width = 0);

        TRY(report_call(fwr_port_describe(lenses[i], video)));
        sizes[i] = (picture_size){video->width, video->height};
    }
    return panorama_make_dual_fisheye(p, sizes, lenses[0] == lenses[1], names);
}

exit_status panorama_add(panorama *p, invocation *inv, fwr_port *const *lenses, fwr_port **port) {
    fwr_port_info *first = fwr_port_info(.width = 0);

    TRY(report_call(fwr_port_describe(lenses[0], first)));

    const bool deep = first->format == FWR_P010 && output_keeps_ten_bits(&inv->encoding);
    *port = fwr_add_stitch(
        inv->pipeline, lenses, fwr_rig_lens_count(p->rig),
        fwr_stitch_params(.rig = p->rig, .width = p->size.width, .height = p->size.height,
                          .blend = p->blend, .exposure = p->exposure, .yaw = p->yaw,
                          .pitch = p->pitch, .roll = p->roll, .projection = p->projection,
                          .fov = p->view_fov, .interpolation = p->interpolation,
                          .format = deep ? FWR_P010 : FWR_FORMAT_AUTO));
    return invocation_check_port(inv, *port);
}
