/* Adds an overlay to a pipeline. */
#include "stages/overlay/overlay.h"

#include "api/graph.h"
#include "api/overlay/picture.h"
#include "base/params.h"
#include "stages/overlay/sprite.h"

#include <frameweir/decoder.h>
#include <frameweir/overlay.h>

#include <math.h>
#include <stdlib.h>

static fwr_status check_params(const fwr_overlay_params *params) {
    FWR_TRY(FWR_CHECK_RESERVED(params->reserved));
    if (!params->file)
        return fwr_fail(FWR_ERR_USAGE, "an overlay needs a picture; set .file");
    if ((unsigned)params->anchor > FWR_ANCHOR_CENTER)
        return fwr_fail(FWR_ERR_USAGE, "%d is no anchor; set one, such as FWR_ANCHOR_BOTTOM_RIGHT",
                        (int)params->anchor);
    if (!(params->opacity >= 0 && params->opacity <= 1))
        return fwr_fail(FWR_ERR_USAGE, "an overlay cannot have an opacity of %g; give up to 1",
                        params->opacity);
    if (params->width < 0 || params->height < 0)
        return fwr_fail(FWR_ERR_USAGE, "an overlay cannot be %dx%d; give positive sides, or 0",
                        params->width, params->height);
    return FWR_OK;
}

static fwr_status resize(const fwr_overlay_params *params, fwr_sprite *sprite) {
    const double scale = params->width    ? (double)params->width / sprite->width
                         : params->height ? (double)params->height / sprite->height
                                          : 1;
    const double width = fmax(round(sprite->width * scale), 1);
    const double height = params->height ? params->height : fmax(round(sprite->height * scale), 1);

    if (fmax(width, height) > FWR_MAX_SIDE)
        return fwr_fail(FWR_ERR_USAGE, "cannot scale %s to %.0fx%.0f; each side must be 1 to %d",
                        params->file, width, height, FWR_MAX_SIDE);
    return fwr_sprite_resize(sprite, (int)width, (int)height);
}

/* Along one axis, where the frame is longer than the picture by `room`. */
static int64_t position(fwr_anchor anchor, bool from_end, int room, int64_t offset) {
    return anchor == FWR_ANCHOR_CENTER ? room / 2 + offset : from_end ? room - offset : offset;
}

static fwr_status add_sprite(fwr_pipeline *p, fwr_port **port, const fwr_overlay_params *params,
                             fwr_sprite *sprite) {
    const fwr_format *format = &fwr_port_video(*port)->format;
    const fwr_anchor anchor = params->anchor;
    fwr_stage *stage;

    FWR_TRY(fwr_sprite_read(params->file, format, params->opacity ? (float)params->opacity : 1,
                            fwr_graph_log(p), sprite));
    FWR_TRY(resize(params, sprite));

    const int64_t x =
        position(anchor, anchor == FWR_ANCHOR_TOP_RIGHT || anchor == FWR_ANCHOR_BOTTOM_RIGHT,
                 format->width - sprite->width, params->x);
    const int64_t y =
        position(anchor, anchor == FWR_ANCHOR_BOTTOM_LEFT || anchor == FWR_ANCHOR_BOTTOM_RIGHT,
                 format->height - sprite->height, params->y);
    if (x >= format->width || y >= format->height || x <= -sprite->width || y <= -sprite->height)
        return fwr_fail(
            FWR_ERR_USAGE,
            "%s, of %dx%d at %lld,%lld, lies outside the frames of %dx%d; change x or y",
            params->file, sprite->width, sprite->height, (long long)x, (long long)y, format->width,
            format->height);

    FWR_TRY(fwr_graph_adapt(p, port, NULL, FWR_MEMORY_DEVICE));
    FWR_TRY(fwr_overlay_create(fwr_graph_device(p), fwr_port_video(*port), sprite, (int)x, (int)y,
                               &stage));
    return fwr_graph_add(p, stage, (fwr_port *[]){*port}, 1, port);
}

static fwr_status add_overlay(fwr_pipeline *p, fwr_port **port, const fwr_overlay_params *given) {
    fwr_overlay_params params;
    fwr_sprite sprite = {0};

    FWR_TRY(fwr_graph_check(p, port, 1));
    FWR_TRY(FWR_READ_PARAMS(&params, given));
    FWR_TRY(check_params(&params));
    if (!params.as_stored)
        *port = fwr_add_upright(p, *port);
    FWR_TRY(fwr_graph_check(p, port, 1));

    const fwr_status status = add_sprite(p, port, &params, &sprite);
    free(sprite.texels);
    return status;
}

fwr_port *fwr_add_overlay(fwr_pipeline *p, fwr_port *source, const fwr_overlay_params *params) {
    return fwr_graph_record_error(p, add_overlay(p, &source, params)) ? source : NULL;
}
