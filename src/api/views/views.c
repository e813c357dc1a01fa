/* Adds the flat views of a sphere, each a stitcher that takes the sphere as its lenses. */
#include "api/camera/stitched.h"
#include "api/encoder.h"
#include "api/graph.h"
#include "api/stitch.h"
#include "api/views/dataset.h"
#include "base/os/path.h"
#include "base/params.h"
#include "rig/warp/projection.h"

#include <frameweir/address.h>

#include <stdio.h>

#define DEFAULT_FOV 90

enum {
    SIDE_UNIT = 16, /* pixels, of the default size */
    CUBE_FACES = 6,
};

static fwr_status check_params(const fwr_port *sphere, const fwr_views_params *params) {
    const fwr_video *video = fwr_port_video(sphere);

    FWR_TRY(FWR_CHECK_RESERVED(params->reserved));
    if (params->count < 0 || params->count > FWR_MAX_VIEWS)
        return fwr_fail(FWR_ERR_USAGE,
                        "a sphere cannot have %d views; give 1 to %d, or 0 for a cube",
                        params->count, FWR_MAX_VIEWS);
    if (!fwr_is_sphere(video) || video->stereo.packing)
        return fwr_fail(FWR_ERR_USAGE,
                        "%s gives no monoscopic sphere to take views of; stitch one first",
                        sphere->stage->name);
    return fwr_check_fov(FWR_PROJECTION_RECTILINEAR, params->fov);
}

static fwr_status read_encoder(const fwr_encoder_params *given, fwr_encoder_params *encoder) {
    FWR_TRY(FWR_READ_PARAMS(encoder, given));
    encoder->struct_size = sizeof *encoder;
    if (!encoder->url || !*fwr_path_basename(encoder->url) || fwr_is_address(encoder->url) ||
        fwr_path_is_pipe(encoder->url))
        return fwr_fail(FWR_ERR_USAGE, "views are written to files, in a folder for each; give a "
                                       "name such as scan/%%04d.jpg");
    return FWR_OK;
}

/* A wide view would need many times the sphere's pixels to keep its resolution. */
static int default_side(const fwr_rig *rig, double fov) {
    const double equator = rig->panorama.width;
    const double natural = fwr_view_span(FWR_PROJECTION_RECTILINEAR, fov) * equator / (2 * FWR_PI);

    return SIDE_UNIT * (int)fmax(round(fmin(natural, equator / 2) / SIDE_UNIT), 1);
}

/* The sphere has been interpolated once already, so bilinear reads would soften it visibly. */
static fwr_status add_view(fwr_pipeline *p, fwr_port *sphere, const fwr_rig *rig,
                           const fwr_views_params *params, const fwr_view *view, fwr_port **port) {
    const int side = params->width    ? params->width
                     : params->height ? params->height
                                      : default_side(rig, view->fov);
    fwr_port *lenses[CUBE_FACES];

    for (int i = 0; i < CUBE_FACES; i++)
        lenses[i] = sphere;
    return fwr_graph_add_stitch(p, lenses, rig->lens_count,
                                fwr_stitch_params(.rig = rig, .width = side,
                                                  .height = params->height ? params->height : side,
                                                  .yaw = view->yaw, .pitch = view->pitch,
                                                  .fov = view->fov,
                                                  .projection = FWR_PROJECTION_RECTILINEAR,
                                                  .interpolation = FWR_INTERPOLATION_CUBIC),
                                &(fwr_stitch_outputs){.deep = true}, NULL, port);
}

static fwr_status add_stitchers(fwr_pipeline *p, fwr_port *sphere, const fwr_views_params *params,
                                const fwr_view_layout *layout, fwr_port **ports) {
    const fwr_video *video = fwr_port_video(sphere);
    fwr_rig *rig = NULL;
    fwr_status status = fwr_rig_of_sphere(fwr_tagged_layout(video), video, &rig);

    for (int i = 0; i < layout->count && status == FWR_OK; i++) {
        status = add_view(p, sphere, rig, params, &layout->views[i], &ports[i]);
        if (status == FWR_OK) {
            fwr_stage *stage = fwr_graph_unadapted(ports[i])->stage;

            snprintf(stage->name, sizeof stage->name, "warp %s", layout->names[i]);
        }
    }
    fwr_rig_destroy(rig);
    return status;
}

/* Replaces `*port` with the encoder's. */
static fwr_status add_encoder(fwr_pipeline *p, fwr_encoder_params encoder, const char *view,
                              fwr_port **port) {
    const fwr_format *format = &fwr_port_video(*port)->format;
    fwr_bytes url = {0};

    fwr_dataset_path(encoder.url, view, fwr_path_basename(encoder.url), &url);
    encoder.url = url.data;

    const fwr_status status = url.failed
                                  ? fwr_out_of_memory()
                                  : fwr_graph_add_encoder(p, *port, &encoder, NULL, NULL, port);
    fwr_bytes_free(&url);
    FWR_TRY(status);

    /* The principal point would be half a pixel off. */
    const fwr_format *written = &fwr_port_video(*port)->format;
    if (written->width != format->width || written->height != format->height)
        return fwr_fail(FWR_ERR_USAGE, "%s would crop views of %dx%d; give them even sides",
                        (*port)->stage->detail, format->width, format->height);
    return FWR_OK;
}

static fwr_status add_views(fwr_pipeline *p, fwr_port **port, const fwr_views_params *given) {
    fwr_port *ports[FWR_MAX_VIEWS] = {0};
    fwr_encoder_params encoder = {0};
    fwr_views_params params;
    fwr_view_layout layout;

    FWR_TRY(fwr_graph_check(p, port, 1));
    FWR_TRY(FWR_READ_PARAMS(&params, given));
    FWR_TRY(check_params(*port, &params));
    if (params.encoder)
        FWR_TRY(read_encoder(params.encoder, &encoder));

    fwr_view_layout_make(params.count, params.fov ? params.fov : DEFAULT_FOV, &layout);
    const int count = layout.count;

    FWR_TRY(add_stitchers(p, *port, &params, &layout, ports));
    for (int i = 0; i < count; i++) {
        if (params.ports)
            params.ports[i] = ports[i];
        if (params.views)
            params.views[i] = layout.views[i];
    }

    if (params.encoder)
        FWR_TRY(fwr_graph_add_dataset(p, ports[0], &layout, &encoder));
    for (int i = 0; params.encoder && i < count; i++)
        FWR_TRY(add_encoder(p, encoder, layout.names[i], &ports[i]));
    *port = ports[0];
    return FWR_OK;
}

fwr_port *fwr_add_views(fwr_pipeline *p, fwr_port *sphere, const fwr_views_params *params) {
    return fwr_graph_record_error(p, add_views(p, &sphere, params)) ? sphere : NULL;
}
