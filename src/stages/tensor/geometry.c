/* Clips a frame's crop, and fits it to the tensor. */
#include "stages/tensor/geometry.h"

#include "base/arith.h"

#include <math.h>

static fwr_tensor_span clipped(int start, int length, int limit, int side) {
    const int64_t end = length ? FWR_MIN((int64_t)start + length, limit) : limit;
    const int from = FWR_MAX(start, 0);

    return (fwr_tensor_span){from, (int)FWR_MAX(end - from, 0), 0, side};
}

/* Scales `span` as `other` is scaled, about the middle of the tensor. The centre crop rounds as
 * torchvision's Resize and CenterCrop do. */
static void keep_aspect_ratio(fwr_tensor_fit fit, fwr_tensor_span *span,
                              const fwr_tensor_span *other) {
    const double exact = (double)span->from_count * other->to_count / other->from_count;
    const int side = span->to_count;

    if (fit == FWR_LETTERBOX) {
        span->to_count = FWR_MAX((int)rint(exact), 1);
        span->to = (side - span->to_count) / 2;
    } else {
        span->to_count = (int)exact;
        span->to = -(int)rint((span->to_count - side) / 2.0);
    }
}

fwr_tensor_geometry fwr_tensor_geometry_of(const fwr_tensor_params *params, int width, int height,
                                           const fwr_tensor_crop *crop) {
    fwr_tensor_geometry g = {clipped(crop->x, crop->width, width, params->width),
                             clipped(crop->y, crop->height, height, params->height)};

    if (!g.x.from_count || !g.y.from_count)
        return (fwr_tensor_geometry){0};
    if (params->fit == FWR_STRETCH)
        return g;

    const bool wider =
        (int64_t)g.x.from_count * params->height > (int64_t)g.y.from_count * params->width;
    if (wider == (params->fit == FWR_LETTERBOX))
        keep_aspect_ratio(params->fit, &g.y, &g.x);
    else
        keep_aspect_ratio(params->fit, &g.x, &g.y);
    return g;
}
