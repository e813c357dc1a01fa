/* Turns a frame's format, orientation and crop into the plan that the kernels follow. */
#include "stages/tensor/plan.h"

#include "stages/filter/filter.h"
#include "stages/tensor/geometry.h"
#include "stages/tensor/params.h"

#include <string.h>

void fwr_tensor_source_size(const fwr_tensor_params *params, const fwr_tensor_source *source,
                            int *width, int *height) {
    const bool transposed = !params->as_stored && source->degrees % 180;

    *width = transposed ? source->format->height : source->format->width;
    *height = transposed ? source->format->width : source->format->height;
}

/* One of the axes of the frame as it is shown. */
typedef struct shown_axis {
    fwr_tensor_span span;
    int side; /* of the tensor */
    ptrdiff_t step;
    bool flipped;
} shown_axis;

/* Plans the stored axis of `size` pixels that is shown as `shown`, perhaps from last to first.
 * Returns the offset of its first pixel in the tensor. */
static ptrdiff_t plan_axis(fwr_tensor_axis *axis, int size, fwr_grid chroma, bool reversed,
                           shown_axis shown, bool bicubic) {
    const fwr_tensor_span span = shown.span;
    const bool backwards = reversed != shown.flipped;

    axis->count = shown.side;
    axis->origin = backwards ? shown.side - span.to - span.to_count : span.to;
    axis->first = FWR_MAX(axis->origin, 0);
    axis->end = FWR_MIN(axis->origin + span.to_count, shown.side);
    axis->from = reversed ? size - span.from - span.from_count : span.from;
    axis->from_count = span.from_count;

    axis->scale = span.to_count ? (float)span.from_count / (float)span.to_count : 1;
    axis->inverse_width = 1 / FWR_MAX(axis->scale, 1);
    axis->support =
        span.from_count == span.to_count ? 0.5F : (bicubic ? 2 : 1) * FWR_MAX(axis->scale, 1);

    axis->chroma_shift = chroma.shift;
    axis->chroma_count = FWR_DIV_UP(size, 1 << chroma.shift);
    axis->chroma_offset = (float)chroma.offset;

    axis->step = backwards ? -shown.step : shown.step;
    return backwards ? (shown.side - 1) * shown.step : 0;
}

static void plan_geometry(const fwr_tensor_params *params, const fwr_tensor_source *source,
                          const fwr_tensor_crop *crop, fwr_tensor_plan *plan) {
    const fwr_format *format = source->format;
    const int quarters = params->as_stored ? 0 : source->degrees / 90;
    const bool mirror = source->mirror && !params->as_stored;
    const ptrdiff_t pixel = (params->layout == FWR_HWC ? 3 : 1) * plan->element_bytes;
    int width, height;

    fwr_tensor_source_size(params, source, &width, &height);

    const fwr_tensor_geometry geometry = fwr_tensor_geometry_of(params, width, height, crop);
    const shown_axis across = {geometry.x, params->width, pixel, crop->flip};
    const shown_axis down = {geometry.y, params->height, pixel * params->width, false};

    plan->to += plan_axis(&plan->x, format->width, fwr_chroma_columns(format),
                          (quarters >= 2) != mirror, quarters % 2 ? down : across, plan->bicubic);
    plan->to +=
        plan_axis(&plan->y, format->height, fwr_chroma_rows(format), quarters == 1 || quarters == 2,
                  quarters % 2 ? across : down, plan->bicubic);
    plan->channel_step =
        params->layout == FWR_HWC ? plan->element_bytes : down.step * params->height;
}

static void plan_values(const fwr_tensor_params *params, const fwr_format *format,
                        fwr_tensor_plan *plan) {
    const fwr_format rgb = {format->width, format->height, FWR_RGBF32, {.range = FWR_RANGE_FULL}};
    fwr_convert_plan conversion;

    fwr_convert_plan_make(format, &rgb, &conversion);
    for (int c = 0; c < 3; c++) {
        const float std = params->std[c] != 0 ? params->std[c] : 1;

        memcpy(plan->matrix[c], conversion.matrix[params->bgr ? 2 - c : c], sizeof plan->matrix[c]);
        plan->gain[c] = 1 / std;
        plan->bias[c] = 0 - params->mean[c] / std;
        plan->fill[c] = (float)params->fill[c] / 255;
    }
}

void fwr_tensor_plan_make(const fwr_tensor_params *params, const fwr_tensor_source *source,
                          const fwr_tensor_crop *crop, void *to, fwr_tensor_plan *plan) {
    memset(plan, 0, sizeof *plan);
    for (int i = 0; i < FWR_FILTER_PLANES; i++) {
        plan->from.data[i] = source->image->data[i];
        plan->from.stride[i] = source->image->stride[i];
    }
    plan->layout = fwr_sample_layout_of(source->format->pixel);
    if (fwr_is_gray(source->format->pixel))
        plan->layout.channel[1] = plan->layout.channel[2] = plan->layout.channel[0];

    plan->bicubic = params->interpolation == FWR_INTERPOLATION_CUBIC;
    plan->to = to;
    plan->element_bytes = fwr_dtype_bytes(params->dtype);
    plan_geometry(params, source, crop, plan);
    plan_values(params, source->format, plan);
}
