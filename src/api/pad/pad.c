/* Adds the filter that pads or letterboxes. */
#include "stages/pad/pad.h"

#include "api/deinterlace.h"
#include "api/filters.h"
#include "api/graph.h"
#include "base/params.h"
#include "stages/filter/filter.h"
#include "stages/tensor/geometry.h"

static fwr_status check_params(const fwr_pad_params *params) {
    FWR_TRY(FWR_CHECK_RESERVED(params->reserved));
    if (params->width < 1 || params->width > FWR_MAX_SIDE || params->height < 1 ||
        params->height > FWR_MAX_SIDE)
        return fwr_fail(FWR_ERR_USAGE, "cannot pad to %dx%d; each side must be 1 to %d",
                        params->width, params->height, FWR_MAX_SIDE);
    if ((unsigned)params->placement > FWR_PAD_AT)
        return fwr_fail(FWR_ERR_USAGE, "%d is no placement; use one of fwr_pad_placement",
                        (int)params->placement);
    if (params->placement != FWR_PAD_AT && (params->x || params->y))
        return fwr_fail(FWR_ERR_USAGE, "a pad's x and y need the placement FWR_PAD_AT");
    return FWR_OK;
}

/* A side with a border ends where a chroma sample does, so that the border takes no tint. */
static int letterboxed_side(int fitting, int side, int chroma_shift) {
    return fitting == side ? side : FWR_MIN(FWR_ROUND_UP(fitting, 1 << chroma_shift), side);
}

static fwr_status scale_to_fit(fwr_pipeline *p, fwr_port **port, const fwr_pad_params *params) {
    const fwr_video from = *fwr_port_video(*port);
    const fwr_pixel_layout *layout = fwr_layout_of(from.format.pixel);
    const fwr_tensor_geometry fit = fwr_tensor_geometry_of(
        fwr_tensor_params(.width = params->width, .height = params->height, .fit = FWR_LETTERBOX),
        from.format.width, from.format.height, &(fwr_tensor_crop){0});

    if (fit.x.to_count == from.format.width && fit.y.to_count == from.format.height)
        return FWR_OK;

    fwr_port *scaled =
        fwr_add_scale(p, *port,
                      fwr_scale_params(.width = letterboxed_side(fit.x.to_count, params->width,
                                                                 layout->chroma_shift_x),
                                       .height = letterboxed_side(fit.y.to_count, params->height,
                                                                  layout->chroma_shift_y),
                                       .as_stored = true));
    FWR_TRY(fwr_graph_check(p, &scaled, 1));

    /* Rounding a side must not change the pixel aspect ratio. */
    scaled->stage->video.pixel_aspect = from.pixel_aspect;
    *port = scaled;
    return FWR_OK;
}

static fwr_status place(const fwr_format *from, fwr_pad_params *params) {
    const fwr_pixel_layout *layout = fwr_layout_of(from->pixel);
    const int spare_x = params->width - from->width, spare_y = params->height - from->height;
    const int x = params->placement == FWR_PAD_AT ? params->x : FWR_MAX(spare_x, 0) / 2;
    const int y = params->placement == FWR_PAD_AT ? params->y : FWR_MAX(spare_y, 0) / 2;

    if (x < 0 || x > spare_x || y < 0 || y > spare_y)
        return fwr_fail(FWR_ERR_USAGE,
                        "a picture of %dx%d at %d,%d does not fit in %dx%d; pad to a larger size, "
                        "or letterbox it",
                        from->width, from->height, x, y, params->width, params->height);
    params->x = x >> layout->chroma_shift_x << layout->chroma_shift_x;
    params->y = y >> layout->chroma_shift_y << layout->chroma_shift_y;
    return FWR_OK;
}

static fwr_status add_pad(fwr_pipeline *p, fwr_port **port, const fwr_pad_params *given) {
    fwr_pad_params params;
    fwr_stage *stage;

    FWR_TRY(fwr_graph_check(p, port, 1));
    FWR_TRY(FWR_READ_PARAMS(&params, given));
    FWR_TRY(check_params(&params));
    if (!params.as_stored)
        FWR_TRY(fwr_graph_autorotate(p, &(fwr_container){0}, port));
    if (params.placement == FWR_PAD_LETTERBOX)
        FWR_TRY(scale_to_fit(p, port, &params));

    const fwr_format from = fwr_port_video(*port)->format;
    FWR_TRY(place(&from, &params));
    if (params.width == from.width && params.height == from.height)
        return FWR_OK;

    /* At an odd width, the spare luma sample of packed 4:2:2 would show. */
    fwr_format format = from;
    if (fwr_is_packed_422(from.pixel) && from.width % 2)
        format.pixel = FWR_I422;
    FWR_TRY(fwr_graph_deinterlace(p, port));
    FWR_TRY(fwr_graph_adapt(p, port, &format, FWR_MEMORY_DEVICE));
    FWR_TRY(fwr_pad_create(fwr_graph_device(p), fwr_port_video(*port), &params, &stage));
    FWR_TRY(fwr_graph_add(p, stage, (fwr_port *[]){*port}, 1, port));

    format = stage->video.format;
    format.pixel = from.pixel;
    return fwr_graph_adapt(p, port, &format, FWR_MEMORY_DEVICE);
}

fwr_port *fwr_add_pad(fwr_pipeline *p, fwr_port *source, const fwr_pad_params *params) {
    return fwr_graph_record_error(p, add_pad(p, &source, params)) ? source : NULL;
}
