/* Hands the stitcher's options to fwr_add_camera(). */
#include "panorama.h"

#include "base/os/path.h"

#include <stdio.h>
#include <string.h>

#define FIELD(name) .offset = offsetof(panorama, name)

static exit_status read_align(const char *label, const char *text, void *target) {
    if (strcmp(text, "auto") != 0 && strcmp(text, "off") != 0)
        return refuse_value(label, text, "auto or off");
    *(fwr_align *)target = strcmp(text, "off") == 0 ? FWR_ALIGN_OFF : FWR_ALIGN_AUTO;
    return EXIT_DONE;
}

static exit_status read_stabilize(const char *label, const char *text, void *target) {
    static const char *const names[] = {[FWR_STABILIZE_AUTO] = "auto",
                                        [FWR_STABILIZE_OFF] = "off",
                                        [FWR_STABILIZE_FOLLOW] = "follow",
                                        [FWR_STABILIZE_LOCK] = "lock"};

    for (fwr_stabilize mode = FWR_STABILIZE_AUTO; mode <= FWR_STABILIZE_LOCK; mode++) {
        if (strcmp(text, names[mode]) == 0) {
            *(fwr_stabilize *)target = mode;
            return EXIT_DONE;
        }
    }
    return refuse_value(label, text, "auto, off, follow or lock");
}

static exit_status read_given_projection(const char *label, const char *text, void *target) {
    panorama *p = target;

    p->projection_given = true;
    return read_projection(label, text, &p->projection);
}

/* A colon that no number follows belongs to the file's name. */
static exit_status read_nadir(const char *label, const char *text, void *target) {
    panorama *p = target;
    const char *colon = strrchr(text, ':');
    const bool has_angle = colon && !colon[1 + strspn(colon + 1, "0123456789.,+-")];
    const size_t length = has_angle ? (size_t)(colon - text) : strlen(text);

    if (length == 0 || length >= sizeof p->nadir_logo)
        return refuse_value(label, text, "IMAGE[:DEGREES] or blur[:DEGREES]");
    snprintf(p->nadir_logo, sizeof p->nadir_logo, "%.*s", (int)length, text);
    p->nadir = *fwr_nadir_params(.logo = strcmp(p->nadir_logo, "blur") ? p->nadir_logo : NULL);
    return has_angle ? read_nadir_angle(label, colon + 1, &p->nadir.degrees) : EXIT_DONE;
}

static exit_status read_views(const char *label, const char *text, void *target) {
    int count = 0;

    if (strcmp(text, "cube") != 0 &&
        (!scan_integers(text, 0, 1, &count) || count < 1 || count > FWR_MAX_VIEWS))
        return report_usage("%s takes cube, or a number from 1 to %d, not '%s'", label,
                            FWR_MAX_VIEWS, text);
    *(fwr_views_params *)target = *fwr_views_params(.count = count);
    return EXIT_DONE;
}

const option editing_options[] = {
    {"keyframes", "FILE.csv",
     "moves a flat view smoothly through its rows of\ntime, yaw, pitch, roll and fov", read_text,
     FIELD(keyframes)},
    {"nadir", "IMAGE|blur[:DEG]",
     "covers the tripod with a logo or a blur, up to\nDEG from straight down; default 30",
     read_nadir, .offset = 0},
    {"views", "cube|N",
     "writes flat views of each frame, a folder for\neach, and their rig for COLMAP; --size and "
     "--fov\nare then those of a view",
     read_views, FIELD(views)},
    {0},
};

const option motion_options[] = {
    {"stabilize", "MODE",
     "follow levels the horizon and smooths the heading;\n"
     "lock levels it and fixes the heading; off;\n"
     "auto (the default) is follow if there is\nmotion data, and else off",
     read_stabilize, FIELD(stabilize)},
    {"gyro", "LOG.gcsv", "motion data from an outside logger", read_text, FIELD(gyro)},
    {0},
};

const option align_options[] = {
    {"align", "WHEN",
     "auto (the default) calibrates a dual fisheye on\nits first frames; off keeps the ideal "
     "geometry",
     read_align, FIELD(align)},
    {0},
};

const option panorama_options[] = {
    {"size", "WxH", "default: the rig's; for a dual fisheye, twice\none lens's width, at 2:1",
     read_size, FIELD(size)},
    {"blend", "NAME",
     "flow (the default) removes parallax;\n"
     "multiband only avoids near objects;\n"
     "feather fades between lenses;\n"
     "none takes the best lens",
     read_blend, FIELD(blend)},
    {"exposure", "MODE",
     "auto (the default) matches the lenses' exposure;\noff applies only the rig's", read_exposure,
     FIELD(exposure)},
    {"yaw", "DEGREES", "pan the view to the right", read_angle, FIELD(yaw)},
    {"pitch", "DEGREES", "then tilt it up", read_angle, FIELD(pitch)},
    {"roll", "DEGREES", "then roll it clockwise", read_angle, FIELD(roll)},
    {"projection", "NAME",
     "equirect (the default) or cubemap for a sphere;\nrectilinear or stereographic for a flat "
     "view",
     read_given_projection, .offset = 0},
    {"fov", "DEGREES", "across the picture; default: 90 if rectilinear,\n270 if stereographic",
     read_view_fov, FIELD(view_fov)},
    {"interpolation", "NAME", "linear (the default), or cubic, which is sharper",
     read_interpolation, FIELD(interpolation)},
    {0},
};

static exit_status check_views(const panorama *p, const output_settings *e) {
    if (p->keyframes || (p->projection_given && p->projection != FWR_PROJECTION_RECTILINEAR))
        return report_usage("--views are rectilinear and fixed; leave out %s",
                            p->keyframes ? "--keyframes" : "--projection");
    if (e->count > 1 || e->main->stream)
        return report_usage("--views writes files in a folder for each view; give one -o, such as "
                            "-o scan/%%04d.jpg");
    if (e->part.count)
        return report_usage("--part writes one file, and --views several; share the job out with "
                            "--start and --duration");
    if (e->main->size.width)
        return report_usage(
            "--views takes the size of each view from --size; leave out --output-size");
    if (e->main->drop != FWR_DROP_NEVER)
        return report_usage("--views needs each frame in every view; leave out --drop");
    return EXIT_DONE;
}

exit_status panorama_take_views(panorama *p, invocation *inv) {
    output_settings *e = &inv->encoding;
    output_spec *o = e->outputs;

    if (!p->views.struct_size)
        return EXIT_DONE;
    TRY(check_views(p, e));

    e->views = p->views;
    e->views.width = p->size.width;
    e->views.height = p->size.height;
    e->views.fov = p->view_fov;
    p->size = (picture_size){0};
    p->view_fov = 0;
    p->projection = FWR_PROJECTION_EQUIRECT;

    const char *file = fwr_path_basename(o->url);
    snprintf(o->name, sizeof o->name, "%.*s*/%s", (int)(file - o->url), o->url, file);
    return EXIT_DONE;
}

exit_status panorama_will_read(const panorama *p, invocation *inv) {
    const char *const files[] = {p->gyro, p->keyframes, p->nadir.logo};

    for (size_t i = 0; i < sizeof files / sizeof *files; i++) {
        if (files[i])
            TRY(invocation_will_read(inv, files[i]));
    }
    return EXIT_DONE;
}

exit_status panorama_add(const panorama *p, fwr_camera *handle, const invocation *inv,
                         fwr_port **port) {
    const fwr_projection projection =
        p->keyframes && !p->projection_given ? FWR_PROJECTION_RECTILINEAR : p->projection;
    const fwr_stitch_params *stitch =
        fwr_stitch_params(.width = p->size.width, .height = p->size.height, .blend = p->blend,
                          .exposure = p->exposure, .yaw = p->yaw, .pitch = p->pitch,
                          .roll = p->roll, .projection = projection, .fov = p->view_fov,
                          .interpolation = p->interpolation, .keyframes = p->keyframes,
                          .full_resolution = p->views.struct_size != 0);
    encoder_list list;
    const fwr_encoder_params *const *encoders = output_list_encoders(&inv->encoding, &list);

    *port = fwr_add_camera(inv->pipeline, handle,
                           fwr_camera_stitch_params(.stitch = stitch, .encoders = encoders,
                                                    .source = *port, .align = p->align,
                                                    .stabilize = p->stabilize, .gyro = p->gyro));
    if (*port && p->nadir.struct_size)
        *port = fwr_add_nadir(inv->pipeline, *port, &p->nadir);
    return invocation_check_port(inv, *port);
}
