/* Adds an encoder, with the rotation, crop and conversion that its output needs. */
#include "api/encoder.h"

#include "api/deinterlace.h"
#include "api/filters.h"
#include "api/graph.h"
#include "api/lut.h"
#include "api/telemetry/gps.h"
#include "base/error.h"
#include "base/params.h"
#include "media/encode/gpx_stage.h"
#include "media/encode/presets.h"
#include "media/encode/select.h"
#include "media/encode/stage.h"
#include "media/ffmpeg/log.h"
#include "pipeline/graph.h"
#include "stages/lut/tone_map.h"

#include <frameweir/filters.h>

static fwr_stage *stage_at(void *pipeline, int index) {
    return fwr_graph_stage(pipeline, index);
}

static bool stopped(void *pipeline) {
    return fwr_graph_stopped(pipeline);
}

/* Stops decoding the rest of a long file, unless another stage needs frames or the caller pushes
 * them. */
static void stop_if_alone(void *pipeline, const fwr_stage *done) {
    const fwr_stage *stage;

    for (int i = 0; (stage = fwr_graph_stage(pipeline, i)); i++) {
        if (stage != done && !stage->first_frame_only &&
            (stage->sink || stage->kind == FWR_STAGE_INPUT || stage->kind == FWR_STAGE_HOST))
            return;
    }
    fwr_pipeline_stop(pipeline);
}

static fwr_status adapt_source(fwr_pipeline *pipeline, const fwr_stage *stage, fwr_port **source) {
    if (stage->video.field_order == FWR_PROGRESSIVE)
        FWR_TRY(fwr_graph_deinterlace(pipeline, source));

    const fwr_format *from = &fwr_port_video(*source)->format, *to = &stage->video.format;

    if (to->width != from->width || to->height != from->height) {
        *source = fwr_add_crop(
            pipeline, *source,
            fwr_crop_params(.width = to->width, .height = to->height, .as_stored = true));
        FWR_TRY(fwr_graph_check(pipeline, source, 1));
    }
    if (fwr_is_hdr(from) && !fwr_is_hdr(to))
        FWR_TRY(
            fwr_graph_tone_map(pipeline, source, fwr_tone_map_peak(fwr_port_video(*source)), to));
    return fwr_graph_adapt(pipeline, source, to, stage->memory);
}

/* A JPEG is always written in colour, which a grey profile does not describe. */
static bool holds_icc_profile(const fwr_container *container, const fwr_port *source) {
    const bool gray = fwr_is_gray(fwr_port_video(source)->format.pixel);

    return container->still && ((container->video_codec == AV_CODEC_ID_MJPEG && !gray) ||
                                container->video_codec == AV_CODEC_ID_PNG);
}

static fwr_status add_gpx(fwr_pipeline *pipeline, fwr_port *source, fwr_encode_request *request,
                          fwr_port **port) {
    fwr_stage *stage;

    request->source = fwr_port_video(source);
    FWR_TRY(fwr_gpx_stage_create(request, source->stage->memory, &stage));
    return fwr_graph_add(pipeline, stage, &source, 1, port);
}

/* Gives an output to a callback a name for messages, if it has none. */
static fwr_status complete_callback(fwr_encoder_params *params, bool part) {
    if (!params->url || !params->url[0]) {
        if (!params->format || !params->format[0])
            return fwr_fail(FWR_ERR_USAGE, "a .write function needs a .format, such as \"mp4\"");
        params->url = "the output";
    }
    if (part || fwr_is_gpx_output(params->url, params->format))
        return fwr_fail(FWR_ERR_USAGE, "a part or a GPX track is a file; leave out .write");
    return FWR_OK;
}

fwr_status fwr_graph_add_encoder(fwr_pipeline *pipeline, fwr_port *source,
                                 const fwr_encoder_params *given, const fwr_part_params *part,
                                 const fwr_bytes *rig, fwr_port **port) {
    fwr_encoder_params params;
    fwr_container container;
    fwr_stage *stage;

    FWR_TRY(fwr_graph_check(pipeline, &source, 1));
    FWR_TRY(FWR_READ_PARAMS(&params, given));
    if (params.write)
        FWR_TRY(complete_callback(&params, part != NULL));
    if (params.omit_location && params.send_location)
        return fwr_fail(FWR_ERR_USAGE, "set either .omit_location or .send_location");
    if (!params.omit_location)
        FWR_TRY(fwr_graph_need_gps(pipeline, fwr_port_video(source)));

    fwr_encode_request request = {
        .device = fwr_graph_device(pipeline),
        .params = &params,
        .graph = {pipeline, fwr_graph_log(pipeline), stage_at, stop_if_alone, stopped},
        .part = part,
        .rig = rig};
    if (fwr_is_gpx_output(params.url, params.format))
        return add_gpx(pipeline, source, &request, port);

    FWR_TRY(fwr_container_find(params.url, params.format, params.live, &container));
    FWR_TRY(fwr_graph_autorotate(pipeline, &container, &source));
    if (!holds_icc_profile(&container, source))
        FWR_TRY(fwr_graph_apply_icc(pipeline, &source));

    request.source = fwr_port_video(source);
    request.container = &container;
    FWR_TRY(fwr_encode_create(&request, &stage));

    const fwr_status status = adapt_source(pipeline, stage, &source);
    if (status != FWR_OK) {
        stage->ops->destroy(stage);
        return status;
    }
    return fwr_graph_add(pipeline, stage, &source, 1, port);
}

fwr_port *fwr_add_encoder(fwr_pipeline *pipeline, fwr_port *source,
                          const fwr_encoder_params *params) {
    fwr_port *port = NULL;
    const fwr_status status = fwr_graph_add_encoder(pipeline, source, params, NULL, NULL, &port);

    return fwr_graph_record_error(pipeline, status) ? port : NULL;
}

fwr_status fwr_encoder_status(const fwr_port *port) {
    if (!port)
        return fwr_fail(FWR_ERR_USAGE, "the port is NULL; fwr_pipeline_error() says why");
    FWR_TRY(fwr_device_check_process(port->stage->device));
    return fwr_encode_status(port->stage);
}

const char *fwr_encoder_name(int index) {
    const fwr_preset *preset;

    for (int i = 0; (preset = fwr_preset_at(i)); i++) {
        if (preset->listed && index-- == 0)
            return preset->encoder;
    }
    return NULL;
}

fwr_status fwr_encoder_probe(fwr_device *device, const char *name) {
    if (!device || !name)
        return fwr_fail(FWR_ERR_USAGE, "fwr_encoder_probe() needs a device and an encoder's name");
    FWR_TRY(fwr_device_check_process(device));

    const fwr_log *outer = fwr_av_enter(NULL);
    const fwr_status status = fwr_video_encoder_probe(device, name);
    fwr_av_leave(outer);
    return status;
}
