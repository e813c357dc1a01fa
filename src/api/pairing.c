/* Finds the sources of a stage's inputs, and synchronises the decoders among them. */
#include "api/pairing.h"

#include "api/graph.h"
#include "media/decode/stage.h"

typedef struct source_list {
    bool seen[FWR_MAX_PORTS];
    fwr_stage *decoders[FWR_MAX_PORTS]; /* of files and pipes, in the order of the inputs */
    int count;
    bool has_others; /* pushed frames, a live stream or a generator, whose times are not known */
} source_list;

static void collect(const fwr_port *port, source_list *list) {
    fwr_stage *stage = port->stage;

    if (list->seen[port->index])
        return;
    list->seen[port->index] = true;
    for (int i = 0; i < port->input_count; i++)
        collect(port->inputs[i], list);
    if (port->input_count || stage->kind == FWR_STAGE_LINK)
        return;

    if (fwr_stage_source_info(stage) &&
        fwr_decoder_input_of(fwr_decoder_reference(stage)) != FWR_DECODES_STREAM &&
        fwr_decoder_input_of(stage) != FWR_DECODES_STREAM)
        list->decoders[list->count++] = stage;
    else
        list->has_others = true;
}

static bool is_still(const fwr_stage *decoder) {
    return fwr_decoder_input_of(decoder) == FWR_DECODES_STILL;
}

fwr_stage *fwr_graph_timing_source(const fwr_port *port) {
    while (port->input_count)
        port = port->inputs[0];
    return port->stage;
}

/* Passes a decoder's new timing on to the stages that were added after it. */
static fwr_status update_ports(fwr_pipeline *pipeline, const fwr_stage *decoder) {
    const fwr_video *timing = &decoder->video;
    const fwr_port *port;

    for (int i = 0; (port = fwr_graph_port(pipeline, i)); i++) {
        fwr_stage *stage = port->stage;
        fwr_video *video = &stage->video;

        if (fwr_graph_timing_source(port) != decoder)
            continue;
        video->frame_count = timing->frame_count;
        if ((int64_t)video->frame_rate.num * timing->frame_rate.den ==
            (int64_t)timing->frame_rate.num * video->frame_rate.den)
            continue;
        if (stage->kind == FWR_STAGE_ENCODE)
            return fwr_fail(FWR_ERR_USAGE,
                            "%s meets an input of another frame rate, but %s has taken its own "
                            "already; set that decoder's .follow, or add the encoder later",
                            decoder->name, stage->name);
        video->frame_rate = timing->frame_rate;
        video->time_base = timing->time_base;
    }
    return FWR_OK;
}

static fwr_status follow(fwr_pipeline *pipeline, fwr_stage *decoder, fwr_stage *reference) {
    fwr_stage *stage;

    /* One that is paced or on demand cannot take its frames' times from one that is not. */
    if (decoder == reference || (decoder->live && !reference->live) ||
        (decoder->on_demand != reference->on_demand && !is_still(decoder)))
        return FWR_OK;

    FWR_TRY(fwr_decoder_follow(decoder, reference));
    for (int i = 0; (stage = fwr_graph_stage(pipeline, i)); i++) {
        if (stage != reference && fwr_stage_source_info(stage) &&
            fwr_decoder_reference(stage) == reference)
            FWR_TRY(update_ports(pipeline, stage));
    }
    return FWR_OK;
}

fwr_status fwr_graph_pair_inputs(fwr_pipeline *pipeline, fwr_port *const *inputs, int count) {
    source_list list = {0};
    fwr_stage *reference = NULL;

    if (count < 2)
        return FWR_OK;
    for (int i = 0; i < count; i++)
        collect(inputs[i], &list);
    for (int i = 0; i < list.count && !reference; i++) {
        if (!is_still(fwr_decoder_reference(list.decoders[i])))
            reference = fwr_decoder_reference(list.decoders[i]);
    }

    for (int i = 0; i < list.count; i++) {
        fwr_stage *decoder = fwr_decoder_reference(list.decoders[i]);

        if (reference) {
            FWR_TRY(follow(pipeline, decoder, reference));
        } else if (list.has_others) {
            fwr_decoder_repeat_still(decoder);
            FWR_TRY(update_ports(pipeline, decoder));
        }
    }
    return FWR_OK;
}
