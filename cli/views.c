/* Reads --views, and checks the other options against it. */
#include "views.h"

#include "base/os/path.h"

#include <stdio.h>
#include <string.h>

exit_status read_views(const char *label, const char *text, void *target) {
    int count = 0;

    if (strcmp(text, "cube") != 0 &&
        (!scan_integers(text, 0, 1, &count) || count < 1 || count > FWR_MAX_VIEWS))
        return report_usage("%s takes cube, or a number from 1 to %d, not '%s'", label,
                            FWR_MAX_VIEWS, text);
    *(fwr_views_params *)target = *fwr_views_params(.count = count);
    return EXIT_DONE;
}

static exit_status check_options(const panorama *p, const output_settings *e) {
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

exit_status views_take_options(panorama *p, invocation *inv) {
    output_settings *e = &inv->encoding;
    output_spec *o = e->outputs;

    if (!p->views.struct_size)
        return EXIT_DONE;
    TRY(check_options(p, e));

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
