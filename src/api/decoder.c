/* The public functions of <frameweir/decoder.h>. */
#include "api/decoder.h"

#include "api/graph.h"
#include "api/sampling/sampling.h"
#include "api/telemetry/gps.h"
#include "base/error.h"
#include "base/params.h"
#include "media/audio/offset.h"
#include "media/decode/probe.h"
#include "media/decode/stage.h"
#include "media/encode/stage.h"
#include "media/ffmpeg/source_info.h"
#include "pipeline/graph.h"
#include "stages/deinterlace/deinterlace.h"

static bool is_interrupted(void *pipeline) {
    return fwr_graph_interrupted(pipeline);
}

fwr_status fwr_graph_add_decoder(fwr_pipeline *pipeline, const fwr_decoder_params *given,
                                 fwr_port **port) {
    fwr_decoder_params params;
    fwr_stage *stage;

    FWR_TRY(fwr_graph_check(pipeline, NULL, 0));
    FWR_TRY(FWR_READ_PARAMS(&params, given));
    FWR_TRY(FWR_CHECK_RESERVED(params.reserved_1));
    FWR_TRY(FWR_CHECK_RESERVED(params.reserved_2));
    FWR_TRY(FWR_CHECK_RESERVED(params.reserved_3));
    FWR_TRY(FWR_CHECK_RESERVED(params.reserved_4));
    if (params.follow) {
        FWR_TRY(fwr_graph_check(pipeline, &params.follow, 1));
        if (!fwr_stage_source_info(params.follow->stage))
            return fwr_fail(FWR_ERR_USAGE, "a decoder can follow only another decoder; give it the "
                                           "port that fwr_add_decoder() returned");
    }
    FWR_TRY(fwr_decoder_create_deferred(
        fwr_graph_device(pipeline), &params, params.follow ? params.follow->stage : NULL,
        fwr_graph_log(pipeline), (fwr_interrupt_cb){is_interrupted, pipeline}, &stage));
    fwr_decoder_set_deinterlacer(stage, fwr_deinterlace_image);
    return fwr_graph_add(pipeline, stage, NULL, 0, port);
}

static fwr_status add_decoder(fwr_pipeline *pipeline, const fwr_decoder_params *given,
                              fwr_port **port) {
    fwr_decoder_params params;

    FWR_TRY(FWR_READ_PARAMS(&params, given));
    if (params.follow && params.gpx)
        return fwr_fail(FWR_ERR_USAGE,
                        "a decoder that follows another takes no .gpx; set it there");
    FWR_TRY(fwr_check_sampling(&params));
    FWR_TRY(fwr_graph_add_decoder(pipeline, given, port));
    FWR_TRY(fwr_decoders_complete(&(*port)->stage, 1));
    if (params.gpx)
        FWR_TRY(fwr_graph_read_gps(pipeline, port, 1, &params, NULL));
    return fwr_graph_sample(pipeline, *port, &params);
}

fwr_port *fwr_add_decoder(fwr_pipeline *pipeline, const fwr_decoder_params *params) {
    fwr_port *port = NULL;

    return fwr_graph_record_error(pipeline, add_decoder(pipeline, params, &port)) ? port : NULL;
}

fwr_status fwr_decoder_frame_at(const fwr_port *decoder, double seconds, int64_t *index) {
    if (!decoder || !fwr_stage_source_info(decoder->stage) || !index)
        return fwr_fail(FWR_ERR_USAGE, "finding a frame needs the port that fwr_add_decoder() "
                                       "returned, and a pointer for the number");
    return fwr_decoder_find_frame(decoder->stage, seconds, index);
}

fwr_status fwr_decoder_peek(fwr_pipeline *pipeline, fwr_port *decoder, fwr_image *image) {
    FWR_TRY(fwr_graph_check(pipeline, &decoder, 1));
    if (!fwr_stage_source_info(decoder->stage) || !image)
        return fwr_fail(FWR_ERR_USAGE, "peeking at the first frame needs the port that "
                                       "fwr_add_decoder() returned, and an image to fill");
    return fwr_decoder_copy_first(decoder->stage, image);
}

fwr_status fwr_pipeline_input_status(const fwr_pipeline *pipeline) {
    const fwr_stage *stage;

    if (!pipeline)
        return fwr_fail(FWR_ERR_USAGE, "asking for the inputs' status needs a pipeline");
    for (int i = 0; (stage = fwr_graph_stage(pipeline, i)); i++) {
        if (fwr_stage_source_info(stage))
            FWR_TRY(fwr_decoder_input_status(stage));
        FWR_TRY(fwr_encode_earlier_input_status(stage));
    }
    return FWR_OK;
}

fwr_status fwr_file_find_offset(const char *first, const char *other, double *offset) {
    if (!first || !other || !offset)
        return fwr_fail(FWR_ERR_USAGE, "finding an offset needs two files, and a pointer for it");
    return fwr_find_audio_offset(first, other, offset);
}

fwr_status fwr_file_describe(const char *url, fwr_file_info *info) {
    fwr_file_info ours = {.struct_size = sizeof ours};

    FWR_TRY(fwr_describe_file(url, &ours));
    return fwr_params_write(info, &ours, sizeof ours);
}

fwr_status fwr_decoder_describe(const fwr_port *decoder, fwr_file_info *info) {
    fwr_file_info ours = {.struct_size = sizeof ours};

    if (!decoder || !fwr_stage_source_info(decoder->stage))
        return fwr_fail(FWR_ERR_USAGE, "describing an input needs the port that fwr_add_decoder() "
                                       "returned");
    fwr_describe_decoder(decoder->stage, &ours);
    return fwr_params_write(info, &ours, sizeof ours);
}

fwr_status fwr_decoder_probe(fwr_device *device, int index, fwr_decoder_support *support) {
    fwr_decoder_support ours = {.struct_size = sizeof ours};

    if (!device || index < 0)
        return fwr_fail(FWR_ERR_USAGE, "probing a decoder needs a device, and an index from 0");
    FWR_TRY(fwr_device_check_process(device));
    FWR_TRY(fwr_probe_decoder(device, index, &ours));
    return fwr_params_write(support, &ours, sizeof ours);
}
