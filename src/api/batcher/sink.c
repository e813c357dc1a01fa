/* The sink that hands a pipeline's tensors to a batcher. */
#include "api/batcher/batcher.h"
#include "api/graph.h"
#include "api/tensor/tensor.h"
#include "base/arith.h"
#include "base/params.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    LIVE_QUEUE = 2,
    MAX_QUEUE = FWR_MAX_SLOTS / 4
};

typedef struct batcher_sink {
    fwr_stage stage;
    fwr_batcher_source source;
    fwr_batched_frame info; /* what all its frames have in common */
    fwr_queued_frame frames[];
} batcher_sink;

static fwr_status sink_run(fwr_stage *stage, const fwr_step *step) {
    batcher_sink *sink = (batcher_sink *)stage;
    fwr_batched_frame info = sink->info;

    info.tag = step->inputs[0]->image.tag;
    info.pts = step->inputs[0]->image.pts;
    info.index = step->number;
    return fwr_batcher_offer(&sink->source, step->inputs[0], &info);
}

static fwr_status sink_finish(fwr_stage *stage, bool complete) {
    (void)complete;
    fwr_batcher_drain(&((batcher_sink *)stage)->source);
    return FWR_OK;
}

static void sink_interrupt(fwr_stage *stage) {
    fwr_batcher_interrupt(&((batcher_sink *)stage)->source);
}

static void sink_explain(const fwr_stage *stage, char *text, size_t size) {
    (void)stage;
    snprintf(text, size, "fwr_batcher_pull() to take its last frames");
}

static void sink_destroy(fwr_stage *stage) {
    fwr_batcher_detach(&((batcher_sink *)stage)->source);
    free(stage);
}

static const fwr_stage_ops sink_ops = {
    .run = sink_run,
    .finish = sink_finish,
    .interrupt = sink_interrupt,
    .explain = sink_explain,
    .destroy = sink_destroy,
};

static bool has_live_decoder(const fwr_pipeline *p) {
    const fwr_stage *stage;

    for (int i = 0; (stage = fwr_graph_stage(p, i)); i++) {
        if (stage->live)
            return true;
    }
    return false;
}

static fwr_status read_params(const fwr_pipeline *p, fwr_batcher_source_params *params,
                              const fwr_batcher_source_params *given) {
    FWR_TRY(FWR_READ_PARAMS(params, given));
    FWR_TRY(FWR_CHECK_RESERVED(params->reserved));
    if (!params->batcher || fwr_batcher_device(params->batcher) != fwr_graph_device(p))
        return fwr_fail(FWR_ERR_USAGE, "set .batcher to a batcher on the pipeline's own device");
    if (params->queue < 0 || params->queue > MAX_QUEUE)
        return fwr_fail(FWR_ERR_USAGE, "a source's queue has 1 to %d frames, not %d", MAX_QUEUE,
                        params->queue);

    const int batch = fwr_batcher_params_of(params->batcher)->batch;
    params->live |= has_live_decoder(p);
    if (!params->queue)
        params->queue = params->live ? LIVE_QUEUE : FWR_MIN(batch, MAX_QUEUE);
    return FWR_OK;
}

static fwr_status add_sink(fwr_pipeline *p, fwr_port **port,
                           const fwr_batcher_source_params *given) {
    fwr_batcher_source_params params;
    fwr_batched_frame info = {0};

    FWR_TRY(fwr_graph_check(p, port, 1));
    FWR_TRY(read_params(p, &params, given));

    fwr_tensor_params tensor = *fwr_batcher_params_of(params.batcher)->tensor;
    if (params.crop)
        tensor.crop = *params.crop;
    FWR_TRY(fwr_graph_add_tensor(p, port, &tensor, &info.width, &info.height));
    info.source = params.tag;
    info.time_base = fwr_port_video(*port)->time_base;

    batcher_sink *sink =
        calloc(1, sizeof *sink + (size_t)(params.queue + 1) * sizeof *sink->frames);
    if (!sink)
        return fwr_out_of_memory();

    /* The scheduler gives a sink one frame more than it keeps, which a live one drops again. */
    sink->stage = (fwr_stage){.ops = &sink_ops,
                              .kind = FWR_STAGE_HOST,
                              .name = "batcher",
                              .device = fwr_graph_device(p),
                              .sink = true,
                              .video = *fwr_port_video(*port),
                              .memory = FWR_MEMORY_DEVICE,
                              .keeps = params.live ? params.queue : FWR_MAX(params.queue - 1, 1)};
    sink->source = (fwr_batcher_source){
        .queue = {.frames = sink->frames, .limit = params.queue, .drops = params.live},
        .batcher = params.batcher,
        .pipeline = p};
    sink->info = info;
    fwr_batcher_attach(&sink->source);
    return fwr_graph_add(p, &sink->stage, (fwr_port *[]){*port}, 1, port);
}

fwr_port *fwr_add_to_batcher(fwr_pipeline *p, fwr_port *source,
                             const fwr_batcher_source_params *params) {
    return fwr_graph_record_error(p, add_sink(p, &source, params)) ? source : NULL;
}
