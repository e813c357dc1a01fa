/* Adds the built-in filters to a pipeline. */
#include "api/filters.h"

#include "api/deinterlace.h"
#include "api/graph.h"
#include "api/lut.h"
#include "base/arith.h"
#include "base/error.h"
#include "base/params.h"
#include "stages/convert/convert.h"
#include "stages/crop_rotate/crop_rotate.h"
#include "stages/filter/filter.h"
#include "stages/scale/scale.h"

#include <frameweir/decoder.h>
#include <frameweir/filters.h>

#include <math.h>
#include <stddef.h>

static fwr_status add_convert(fwr_pipeline *p, fwr_port **port, const fwr_convert_params *given) {
    fwr_convert_params params;
    fwr_format to;
    fwr_stage *stage;

    FWR_TRY(fwr_graph_check(p, port, 1));
    FWR_TRY(FWR_READ_PARAMS(&params, given));
    FWR_TRY(fwr_graph_tone_map_for(p, port, params.format, &params.color));

    const fwr_format *from = &fwr_port_video(*port)->format;
    FWR_TRY(fwr_format_derive(from, params.format, &params.color, &to));
    if (fwr_format_equal(from, &to) && from->color.primaries == to.color.primaries &&
        from->color.transfer == to.color.transfer)
        return FWR_OK;

    /* Resampling chroma vertically would mix the fields. */
    if (fwr_layout_of(from->pixel)->chroma_shift_y != fwr_layout_of(to.pixel)->chroma_shift_y)
        FWR_TRY(fwr_graph_deinterlace(p, port));
    FWR_TRY(fwr_graph_adapt(p, port, NULL, FWR_MEMORY_DEVICE));
    FWR_TRY(fwr_convert_create(fwr_graph_device(p), fwr_port_video(*port), &to, &stage));
    if (to.pixel != from->pixel)
        stage->video.depth = 0; /* a format that is asked for is used in full */
    return fwr_graph_add(p, stage, (fwr_port *[]){*port}, 1, port);
}

fwr_port *fwr_add_convert(fwr_pipeline *p, fwr_port *source, const fwr_convert_params *params) {
    return fwr_graph_record_error(p, add_convert(p, &source, params)) ? source : NULL;
}

/* Some filters need a 4:2:2 format in planar form. This converts to that, and back. */
static fwr_status adapt_pixel(fwr_pipeline *p, fwr_port **port, fwr_pixel_format pixel,
                              fwr_color color) {
    fwr_format format;

    FWR_TRY(fwr_format_derive(&fwr_port_video(*port)->format, pixel, &color, &format));
    return fwr_graph_adapt(p, port, &format, FWR_MEMORY_DEVICE);
}

static fwr_crop_rotate whole_picture(const fwr_port *port, const char *name) {
    const fwr_format *format = &fwr_port_video(port)->format;

    return (fwr_crop_rotate){.name = name, .width = format->width, .height = format->height};
}

static fwr_status add_crop_rotate(fwr_pipeline *p, fwr_port **port,
                                  const fwr_crop_rotate *transform) {
    const fwr_format from = fwr_port_video(*port)->format;
    fwr_stage *stage;

    if (transform->width == from.width && transform->height == from.height &&
        !transform->mirror_x && !transform->mirror_y && !transform->transpose)
        return FWR_OK;

    FWR_TRY(fwr_graph_deinterlace(p, port));
    FWR_TRY(adapt_pixel(p, port, fwr_crop_rotate_format(transform, from.pixel), from.color));
    FWR_TRY(fwr_crop_rotate_create(fwr_graph_device(p), fwr_port_video(*port), transform, &stage));

    fwr_video *video = &stage->video;
    video->rows_reversed ^= video->rows_transposed ? transform->mirror_x : transform->mirror_y;
    video->rows_transposed ^= transform->transpose;
    FWR_TRY(fwr_graph_add(p, stage, (fwr_port *[]){*port}, 1, port));
    return adapt_pixel(p, port, from.pixel, from.color);
}

static fwr_status flip(fwr_pipeline *p, fwr_port **port, fwr_flip direction) {
    fwr_crop_rotate transform = whole_picture(*port, "flip");

    transform.mirror_x = direction != FWR_FLIP_VERTICAL;
    transform.mirror_y = direction != FWR_FLIP_HORIZONTAL;
    return add_crop_rotate(p, port, &transform);
}

static fwr_status rotate(fwr_pipeline *p, fwr_port **port, int degrees) {
    const int quarters = (degrees / 90 % 4 + 4) % 4;
    fwr_crop_rotate transform = whole_picture(*port, "rotate");

    transform.mirror_x = quarters == 2 || quarters == 3;
    transform.mirror_y = quarters == 1 || quarters == 2;
    transform.transpose = quarters % 2;
    return add_crop_rotate(p, port, &transform);
}

fwr_status fwr_graph_autorotate(fwr_pipeline *p, const fwr_container *container, fwr_port **port) {
    FWR_TRY(fwr_graph_check(p, port, 1));

    const fwr_orientation orientation = fwr_container_orientation(container, fwr_port_video(*port));
    if (orientation.mirror)
        FWR_TRY(flip(p, port, FWR_FLIP_HORIZONTAL));
    FWR_TRY(rotate(p, port, orientation.degrees));

    /* Keeps an encoder from applying the matrix again. */
    if (orientation.mirror || orientation.degrees)
        (*port)->stage->video.upright = true;
    return FWR_OK;
}

static fwr_status make_upright(fwr_pipeline *p, fwr_port **port) {
    return fwr_graph_autorotate(p, &(fwr_container){0}, port);
}

fwr_port *fwr_add_upright(fwr_pipeline *p, fwr_port *source) {
    return fwr_graph_record_error(p, make_upright(p, &source)) ? source : NULL;
}

/* A program that was built before the params had `as_stored` counts on the stored picture. */
#define WANTS_UPRIGHT(params, type) \
    (!(params).as_stored &&         \
     (!(params).struct_size || (params).struct_size > offsetof(type, as_stored)))

/* The side that keeps the aspect ratio when the other goes from `old_other` to `other`. */
static int64_t keep_aspect_ratio(int old, int old_other, int other, int chroma_shift) {
    const int64_t units = llround((double)old * other / old_other / (1 << chroma_shift));

    return other == old_other ? old : FWR_MAX(units, 1) << chroma_shift;
}

static fwr_status complete_size(const fwr_format *from, fwr_scale_params *params) {
    const fwr_pixel_layout *layout = fwr_layout_of(from->pixel);
    int64_t width = params->width, height = params->height;

    if (width < 0 || height < 0 || (!width && !height))
        return fwr_fail(FWR_ERR_USAGE,
                        "cannot scale to %dx%d; give a positive width and height, or 0 for one of "
                        "them to keep the aspect ratio",
                        params->width, params->height);
    if (!width)
        width =
            keep_aspect_ratio(from->width, from->height, params->height, layout->chroma_shift_x);
    if (!height)
        height =
            keep_aspect_ratio(from->height, from->width, params->width, layout->chroma_shift_y);
    if (width > FWR_MAX_SIDE || height > FWR_MAX_SIDE)
        return fwr_fail(FWR_ERR_USAGE, "cannot scale %dx%d to %lldx%lld; each side must be 1 to %d",
                        from->width, from->height, (long long)width, (long long)height,
                        FWR_MAX_SIDE);

    params->width = (int)width;
    params->height = (int)height;
    return FWR_OK;
}

static fwr_status add_scale(fwr_pipeline *p, fwr_port **port, const fwr_scale_params *given) {
    fwr_scale_params params;
    fwr_stage *stage;

    FWR_TRY(fwr_graph_check(p, port, 1));
    FWR_TRY(FWR_READ_PARAMS(&params, given));
    FWR_TRY(FWR_CHECK_RESERVED(params.reserved));
    if (WANTS_UPRIGHT(params, fwr_scale_params))
        FWR_TRY(make_upright(p, port));

    const fwr_format from = fwr_port_video(*port)->format;
    const bool aspect_kept = !params.width || !params.height;
    FWR_TRY(complete_size(&from, &params));
    if (params.width == from.width && params.height == from.height)
        return FWR_OK;

    FWR_TRY(fwr_graph_deinterlace(p, port));
    FWR_TRY(
        adapt_pixel(p, port, fwr_is_packed_422(from.pixel) ? FWR_I422 : from.pixel, from.color));
    FWR_TRY(fwr_scale_create(fwr_graph_device(p), fwr_port_video(*port), params.width,
                             params.height, &stage));

    /* Rounding the other side must not change the pixel aspect ratio. */
    if (aspect_kept)
        stage->video.pixel_aspect = fwr_port_video(*port)->pixel_aspect;
    FWR_TRY(fwr_graph_add(p, stage, (fwr_port *[]){*port}, 1, port));
    return adapt_pixel(p, port, from.pixel, from.color);
}

fwr_port *fwr_add_scale(fwr_pipeline *p, fwr_port *source, const fwr_scale_params *params) {
    return fwr_graph_record_error(p, add_scale(p, &source, params)) ? source : NULL;
}

static bool lies_within(int start, int length, int limit) {
    return start >= 0 && start < limit && length >= 0 && length <= limit - start;
}

static fwr_status add_crop(fwr_pipeline *p, fwr_port **port, const fwr_crop_params *given) {
    fwr_crop_params params;

    FWR_TRY(fwr_graph_check(p, port, 1));
    FWR_TRY(FWR_READ_PARAMS(&params, given));
    FWR_TRY(FWR_CHECK_RESERVED(params.reserved));
    if (WANTS_UPRIGHT(params, fwr_crop_params))
        FWR_TRY(make_upright(p, port));

    fwr_crop_rotate transform = whole_picture(*port, "crop");
    if (!lies_within(params.x, params.width, transform.width) ||
        !lies_within(params.y, params.height, transform.height))
        return fwr_fail(
            FWR_ERR_USAGE,
            "cannot crop %dx%d at %d,%d from a picture of %dx%d; choose a rectangle inside it",
            params.width, params.height, params.x, params.y, transform.width, transform.height);

    transform.x = params.x;
    transform.y = params.y;
    transform.width = params.width ? params.width : transform.width - params.x;
    transform.height = params.height ? params.height : transform.height - params.y;
    return add_crop_rotate(p, port, &transform);
}

fwr_port *fwr_add_crop(fwr_pipeline *p, fwr_port *source, const fwr_crop_params *params) {
    return fwr_graph_record_error(p, add_crop(p, &source, params)) ? source : NULL;
}

static fwr_status add_flip(fwr_pipeline *p, fwr_port **port, const fwr_flip_params *given) {
    fwr_flip_params params;

    FWR_TRY(fwr_graph_check(p, port, 1));
    FWR_TRY(FWR_READ_PARAMS(&params, given));
    FWR_TRY(FWR_CHECK_RESERVED(params.reserved));
    FWR_TRY(FWR_CHECK_RESERVED(params.reserved_2));
    if ((unsigned)params.direction > FWR_FLIP_BOTH)
        return fwr_fail(FWR_ERR_USAGE,
                        "%d is no direction to flip in; use FWR_FLIP_HORIZONTAL, FWR_FLIP_VERTICAL "
                        "or FWR_FLIP_BOTH",
                        (int)params.direction);

    if (WANTS_UPRIGHT(params, fwr_flip_params))
        FWR_TRY(make_upright(p, port));
    return flip(p, port, params.direction);
}

fwr_port *fwr_add_flip(fwr_pipeline *p, fwr_port *source, const fwr_flip_params *params) {
    return fwr_graph_record_error(p, add_flip(p, &source, params)) ? source : NULL;
}

static fwr_status add_rotate(fwr_pipeline *p, fwr_port **port, const fwr_rotate_params *given) {
    fwr_rotate_params params;

    FWR_TRY(fwr_graph_check(p, port, 1));
    FWR_TRY(FWR_READ_PARAMS(&params, given));
    FWR_TRY(FWR_CHECK_RESERVED(params.reserved));
    FWR_TRY(FWR_CHECK_RESERVED(params.reserved_2));
    if (params.degrees % 90)
        return fwr_fail(FWR_ERR_USAGE, "cannot rotate by %d degrees; use a multiple of 90",
                        params.degrees);

    if (WANTS_UPRIGHT(params, fwr_rotate_params))
        FWR_TRY(make_upright(p, port));
    return rotate(p, port, params.degrees);
}

fwr_port *fwr_add_rotate(fwr_pipeline *p, fwr_port *source, const fwr_rotate_params *params) {
    return fwr_graph_record_error(p, add_rotate(p, &source, params)) ? source : NULL;
}

/* Fields are rows of the stored picture, so one that was rotated is rotated back meanwhile. */
static fwr_status deinterlace_stored_rows(fwr_pipeline *p, fwr_port **port) {
    const fwr_video *video = fwr_port_video(*port);
    const bool transposed = video->rows_transposed && !video->stitched;
    const bool reversed = video->rows_reversed && !video->stitched;
    fwr_crop_rotate transform = whole_picture(*port, "rotate");

    transform.transpose = transposed;
    transform.mirror_x = reversed && transposed;
    transform.mirror_y = reversed && !transposed;
    FWR_TRY(add_crop_rotate(p, port, &transform));
    FWR_TRY(fwr_graph_deinterlace_all(p, port));

    transform = whole_picture(*port, "rotate");
    transform.transpose = transposed;
    transform.mirror_y = reversed;
    return add_crop_rotate(p, port, &transform);
}

static fwr_status add_deinterlace(fwr_pipeline *p, fwr_port **port,
                                  const fwr_deinterlace_params *given) {
    fwr_deinterlace_params params;

    FWR_TRY(fwr_graph_check(p, port, 1));
    FWR_TRY(FWR_READ_PARAMS(&params, given));
    FWR_TRY(FWR_CHECK_RESERVED(params.reserved));
    if (params.only_tagged || fwr_port_video(*port)->deinterlaced)
        return fwr_graph_deinterlace(p, port);
    return deinterlace_stored_rows(p, port);
}

fwr_port *fwr_add_deinterlace(fwr_pipeline *p, fwr_port *source,
                              const fwr_deinterlace_params *params) {
    return fwr_graph_record_error(p, add_deinterlace(p, &source, params)) ? source : NULL;
}
