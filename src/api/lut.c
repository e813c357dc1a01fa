/* Adds lookup tables to a pipeline: the caller's own, tone mapping, and ICC profiles. */
#include "api/lut.h"

#include "api/graph.h"
#include "base/error.h"
#include "base/log.h"
#include "base/params.h"
#include "media/decode/stage.h"
#include "media/ffmpeg/source_info.h"
#include "stages/filter/filter.h"
#include "stages/lut/cube.h"
#include "stages/lut/icc.h"
#include "stages/lut/lut.h"
#include "stages/lut/tone_map.h"

#include <frameweir/filters.h>

#include <math.h>
#include <stdio.h>
#include <string.h>

static const fwr_format *format_of(const fwr_port *port) {
    return &fwr_port_video(port)->format;
}

/* Gives the stage its input: on the device, and planar if it is packed 4:2:2. */
static fwr_status adapt_source(fwr_pipeline *p, fwr_port **port) {
    fwr_format format = *format_of(*port);

    if (fwr_is_packed_422(format.pixel))
        format.pixel = FWR_I422;
    return fwr_graph_adapt(p, port, &format, FWR_MEMORY_DEVICE);
}

static fwr_status add_stage(fwr_pipeline *p, fwr_port **port, const fwr_lut *lut,
                            const fwr_format *to, const char *name) {
    fwr_stage *stage;

    FWR_TRY(fwr_lut_create(fwr_graph_device(p), fwr_port_video(*port), to, lut, &stage));
    snprintf(stage->name, sizeof stage->name, "%s", name);
    return fwr_graph_add(p, stage, (fwr_port *[]){*port}, 1, port);
}

/* The stage of that name that makes `format` from `source`, or NULL. */
static fwr_port *added_after(const fwr_port *source, const char *name, const fwr_format *format) {
    fwr_port *port;

    for (int i = 0; (port = fwr_graph_port(source->pipeline, i)); i++) {
        if (!strcmp(port->stage->name, name) && port->inputs[0] == source &&
            fwr_format_equal(format_of(port), format))
            return port;
    }
    return NULL;
}

fwr_status fwr_graph_tone_map(fwr_pipeline *p, fwr_port **port, int peak,
                              const fwr_format *wanted) {
    fwr_lut lut = {0};
    char name[48];

    FWR_TRY(adapt_source(p, port));

    const fwr_format from = *format_of(*port);
    const fwr_format to = fwr_format_sdr(&from);
    fwr_format result = fwr_lut_supports(&from, wanted) ? *wanted : to;
    result.color.primaries = to.color.primaries;
    result.color.transfer = to.color.transfer;

    snprintf(name, sizeof name, "tone map from %d nits", peak);
    fwr_port *existing = added_after(*port, name, &result);
    if (existing) {
        *port = existing;
        return FWR_OK;
    }

    fwr_status status = fwr_tone_map_lut(&from.color, peak, &lut);
    if (status == FWR_OK)
        status = add_stage(p, port, &lut, &result, name);
    fwr_lut_free(&lut);
    return status;
}

fwr_status fwr_graph_tone_map_for(fwr_pipeline *p, fwr_port **port, fwr_pixel_format pixel,
                                  const fwr_color *color) {
    const fwr_video *video = fwr_port_video(*port);
    const int depth = video->depth ? video->depth : fwr_layout_of(video->format.pixel)->bits;
    fwr_format wanted;

    if (!fwr_is_hdr(&video->format) || depth <= 8)
        return FWR_OK;

    const fwr_format sdr = fwr_format_sdr(&video->format);
    FWR_TRY(fwr_format_derive(&sdr, pixel, color, &wanted));
    if (fwr_layout_of(wanted.pixel)->bits > 8 || fwr_is_hdr(&wanted))
        return FWR_OK;

    fwr_notice(fwr_graph_log(p), "tone-mapping HDR to SDR for the 8-bit format %s",
               fwr_format_name(wanted.pixel));
    return fwr_graph_tone_map(p, port, fwr_tone_map_peak(video), &wanted);
}

static fwr_status add_to_srgb(fwr_pipeline *p, fwr_port **port, const fwr_lut *lut) {
    FWR_TRY(adapt_source(p, port));

    fwr_format to = *format_of(*port);
    to.color.primaries = FWR_PRIMARIES_BT709;
    to.color.transfer = FWR_TRANSFER_SRGB;
    return add_stage(p, port, lut, &to, "ICC profile to sRGB");
}

static bool keep_profile(fwr_port *port) {
    if (fwr_stage_source_info(port->stage))
        fwr_decoder_keep_profile(port->stage);
    return !fwr_port_video(port)->recoloured;
}

fwr_status fwr_graph_apply_icc(fwr_pipeline *p, fwr_port **port) {
    const fwr_video *video = fwr_port_video(*port);
    const fwr_source_info *source = video->source_info;
    fwr_lut lut = {0};

    /* The profile of an HDR still is a substitute for viewers that do not know its tags. */
    if (!source || video->recoloured || fwr_is_hdr(&video->format))
        return FWR_OK;

    fwr_graph_visit_upstream(*port, keep_profile);
    if (!source->icc_size)
        return FWR_OK;

    fwr_status status = fwr_icc_lut(source->icc_profile, source->icc_size, &lut);
    if (status == FWR_ERR_INPUT) {
        fwr_warn(fwr_graph_log(p), "taking %s as sRGB, since its ICC profile cannot be applied: %s",
                 source->name, fwr_last_error());
        status = FWR_OK;
    } else if (status == FWR_OK && lut.cube.size) {
        status = add_to_srgb(p, port, &lut);
    }
    fwr_lut_free(&lut);
    return status;
}

static fwr_status copy_table(const fwr_lut_params *params, fwr_lut *lut) {
    if (params->size < 2 || params->size > FWR_LUT_MAX_3D)
        return fwr_fail(FWR_ERR_USAGE, "a LUT cannot have a size of %d; give one from 2 to %d",
                        params->size, FWR_LUT_MAX_3D);
    FWR_TRY(fwr_lut_identity(params->size, &lut->cube));

    for (size_t i = 0; i < 3 * fwr_lut_cube_entries(params->size); i++) {
        if (!isfinite(params->table[i]))
            return fwr_fail(FWR_ERR_USAGE, "entry %zu of the LUT is not finite; give numbers",
                            i / 3);
        lut->cube.rgb[i] = params->table[i];
    }
    return FWR_OK;
}

/* A table may tint grey, and one for HDR or wide-gamut footage nearly always leads to BT.709. */
static fwr_status output_format(const fwr_format *from, const fwr_lut_params *params,
                                fwr_format *to) {
    const bool wide = fwr_is_hdr(from) || from->color.matrix == FWR_BT2020 ||
                      from->color.primaries == FWR_PRIMARIES_BT2020;
    const fwr_format assumed = wide ? fwr_format_sdr(from) : *from;
    const fwr_pixel_format colour = from->pixel == FWR_GRAY16 ? FWR_RGB48 : FWR_RGB24;
    const fwr_color color = {.matrix = params->primaries == FWR_PRIMARIES_BT2020 ? FWR_BT2020
                                                                                 : FWR_MATRIX_AUTO,
                             .primaries = params->primaries,
                             .transfer = params->transfer};

    return fwr_format_derive(&assumed, fwr_is_gray(from->pixel) ? colour : from->pixel, &color, to);
}

static fwr_status add_table(fwr_pipeline *p, fwr_port **port, const fwr_lut_params *params,
                            const fwr_lut *lut) {
    fwr_format result, written;

    FWR_TRY(output_format(format_of(*port), params, &result));
    FWR_TRY(adapt_source(p, port));
    FWR_TRY(output_format(format_of(*port), params, &written));
    FWR_TRY(add_stage(p, port, lut, &written, "lut"));
    return fwr_graph_adapt(p, port, &result, FWR_MEMORY_DEVICE);
}

static fwr_status add_lut(fwr_pipeline *p, fwr_port **port, const fwr_lut_params *given) {
    fwr_lut_params params;
    fwr_lut lut = {0};

    FWR_TRY(fwr_graph_check(p, port, 1));
    FWR_TRY(FWR_READ_PARAMS(&params, given));
    FWR_TRY(FWR_CHECK_RESERVED(params.reserved));
    if (!params.file == !params.table)
        return fwr_fail(FWR_ERR_USAGE, "a LUT comes from a file or a table; set one of the two");

    fwr_status status = params.file ? fwr_cube_read(params.file, &lut) : copy_table(&params, &lut);
    if (status == FWR_OK)
        status = add_table(p, port, &params, &lut);
    fwr_lut_free(&lut);
    return status;
}

fwr_port *fwr_add_lut(fwr_pipeline *p, fwr_port *source, const fwr_lut_params *params) {
    return fwr_graph_record_error(p, add_lut(p, &source, params)) ? source : NULL;
}
