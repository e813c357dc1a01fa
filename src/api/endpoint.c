/* The public functions that add inputs and outputs. */
#include "api/graph.h"
#include "api/lut.h"
#include "api/pairing.h"
#include "base/arith.h"
#include "base/error.h"
#include "base/params.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    HELD_AT_INPUT = 4,
    HELD_AT_OUTPUT = 2,
    MAX_HELD = FWR_MAX_SLOTS / 4,
};

static void endpoint_destroy(fwr_stage *stage) {
    free(stage);
}

static const fwr_stage_ops endpoint_ops = {.destroy = endpoint_destroy};

static fwr_status check(fwr_memory memory, int max_held, int queue) {
    if (memory != FWR_MEMORY_HOST && memory != FWR_MEMORY_DEVICE)
        return fwr_fail(FWR_ERR_USAGE, "%d is no kind of memory", (int)memory);
    if (max_held < 0 || max_held > MAX_HELD || queue < 0 || queue > MAX_HELD)
        return fwr_fail(FWR_ERR_USAGE, "max_held and queue are 0 to %d", MAX_HELD);
    return FWR_OK;
}

static fwr_status add_endpoint(fwr_pipeline *p, const fwr_endpoint *model, fwr_port *const *sources,
                               int count, fwr_port **port) {
    const int before = fwr_graph_count(p, model->stage.kind);
    const char *name = count ? "output" : "input";
    fwr_endpoint *endpoint = malloc(sizeof *endpoint);

    if (!endpoint)
        return fwr_out_of_memory();
    *endpoint = *model;
    endpoint->stage.ops = &endpoint_ops;
    snprintf(endpoint->stage.name, sizeof endpoint->stage.name, before ? "%s %d" : "%s", name,
             before + 1);
    return fwr_graph_add(p, &endpoint->stage, sources, count, port);
}

static fwr_status add_input(fwr_pipeline *p, const fwr_input_params *given, fwr_port **port) {
    fwr_input_params params;

    FWR_TRY(fwr_graph_check(p, NULL, 0));
    FWR_TRY(FWR_READ_PARAMS(&params, given));
    FWR_TRY(FWR_CHECK_RESERVED(params.reserved));
    FWR_TRY(check(params.memory, params.max_held, params.queue));

    /* A camera's driver takes all of the caller's buffers at once. */
    const int held =
        params.buffers ? (int)FWR_MIN(params.buffer_count, FWR_MAX_SLOTS) : HELD_AT_INPUT;
    fwr_endpoint input = {
        .stage = {.kind = FWR_STAGE_INPUT,
                  .video = {.format = {params.width, params.height, params.format, params.color},
                            .frame_rate = params.frame_rate,
                            .time_base = params.time_base},
                  .memory = params.memory},
        .max_held = params.max_held ? params.max_held : held,
        .min_held = params.buffers ? 1 : FWR_MAX(params.max_held, 1),
        .queue = params.queue,
        .timestamped = params.time_base.num != 0,
    };
    FWR_TRY(fwr_video_complete(&input.stage.video));
    FWR_TRY(add_endpoint(p, &input, NULL, 0, port));
    return fwr_port_set_buffers(*port, params.buffers, params.buffer_count);
}

fwr_port *fwr_add_input(fwr_pipeline *p, const fwr_input_params *params) {
    fwr_port *port = NULL;

    return fwr_graph_record_error(p, add_input(p, params, &port)) ? port : NULL;
}

/* Side data is copied under the scheduler's lock, hence its limit. */
static fwr_status adapt_side_data(fwr_pipeline *p, const fwr_output_params *params,
                                  fwr_port **ports) {
    size_t bytes = 0;

    if (params->side_data_count >= FWR_MAX_INPUTS || !params->side_data != !params->side_data_count)
        return fwr_fail(FWR_ERR_USAGE,
                        "set both .side_data and a .side_data_count below %d, or neither",
                        FWR_MAX_INPUTS);
    FWR_TRY(fwr_graph_check_any(p, params->side_data, (int)params->side_data_count));

    for (size_t i = 0; i < params->side_data_count; i++) {
        const fwr_stage *stage = params->side_data[i]->stage;

        bytes += fwr_frame_bytes(&stage->video.format);
        if (!fwr_is_tensor(stage->video.format.pixel))
            return fwr_fail(
                FWR_ERR_USAGE,
                "%s gives pictures, which are no side data; give it the format FWR_BYTES",
                stage->name);
        if (bytes > FWR_MAX_SIDE_DATA)
            return fwr_fail(FWR_ERR_USAGE,
                            "side data is at most %d bytes a frame; give %s an output of its own",
                            FWR_MAX_SIDE_DATA, stage->name);
        ports[i] = params->side_data[i];
        FWR_TRY(fwr_graph_adapt(p, &ports[i], NULL, FWR_MEMORY_HOST));
    }
    return FWR_OK;
}

static fwr_status add_output(fwr_pipeline *p, fwr_port *source, const fwr_output_params *given,
                             fwr_port **port) {
    fwr_output_params params;
    fwr_format format;

    FWR_TRY(fwr_graph_check_any(p, &source, 1));
    FWR_TRY(FWR_READ_PARAMS(&params, given));
    FWR_TRY(FWR_CHECK_RESERVED(params.reserved));
    FWR_TRY(check(params.memory, params.max_held, 0));
    FWR_TRY(fwr_graph_tone_map_for(p, &source, params.format, &params.color));
    FWR_TRY(fwr_format_derive(&source->stage->video.format, params.format, &params.color, &format));

    if (params.buffers || params.buffer_count) {
        FWR_TRY(fwr_graph_adapt(p, &source, &format, FWR_MEMORY_DEVICE));
        FWR_TRY(
            fwr_graph_copy(p, source, params.memory, params.buffers, params.buffer_count, &source));
    } else {
        FWR_TRY(fwr_graph_adapt(p, &source, &format, params.memory));
    }

    const int held =
        params.buffers ? FWR_CLAMP(source->buffer_count - 1, 1, HELD_AT_OUTPUT) : HELD_AT_OUTPUT;
    fwr_endpoint output = {
        .stage = {.kind = FWR_STAGE_OUTPUT,
                  .sink = true,
                  .video = source->stage->video,
                  .memory = params.memory,
                  .pure = params.any_order},
        .max_held = params.max_held ? params.max_held : held,
    };
    output.stage.video.format = format;

    fwr_port *sources[FWR_MAX_INPUTS] = {source};
    FWR_TRY(adapt_side_data(p, &params, sources + 1));

    const int count = 1 + (int)params.side_data_count;
    FWR_TRY(fwr_graph_pair_inputs(p, sources, count));
    return add_endpoint(p, &output, sources, count, port);
}

fwr_port *fwr_add_output(fwr_pipeline *p, fwr_port *source, const fwr_output_params *params) {
    fwr_port *port = NULL;

    return fwr_graph_record_error(p, add_output(p, source, params, &port)) ? port : NULL;
}
